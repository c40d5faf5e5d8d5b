"""`shim cache clear`, `trim`, `verify` and `push`."""

from __future__ import annotations

import functools
import os
from argparse import Namespace

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.eviction import Ledger
from crosstool_shim.cache.local.store import Store, open_store
from crosstool_shim.cache.remote.shared_cache import SharedCache
from crosstool_shim.cli import moments, output
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import settings as model
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import locks, units
from crosstool_shim.util.errors import UserError

_RESULTS = (layout.INDEX, layout.STAGE)
_PUSHED_AT_ONCE = 16


def run(options: Namespace) -> int:
    settings = load_settings()
    store = open_store(settings)
    size = options.size
    if size and options.action != "trim":
        raise UserError(f"`shim cache {options.action}` takes no size.", status=2)
    if options.since is not None and options.action not in ("trim", "push"):
        raise UserError(f"`shim cache {options.action}` takes no --since.", status=2)
    since = 0 if options.since is None else moments.parse(options.since)
    try:
        limit = 0 if options.action == "clear" or size == "0" else model.parse_size(size) if size else store.limit
    except ValueError as error:
        raise UserError(f"{error}.", status=2) from None
    if not os.path.isdir(store.folder):
        print(f"There is no cache at {store.top or 'all'} yet.")
        return 0
    try:
        store.prepare()
        if not os.access(store.folder, os.W_OK):
            raise PermissionError(0, "it is read-only")
        if options.action == "push":
            return _push(store, settings, since)
        return _verify(store) if options.action == "verify" else _trim(store, limit, since)
    except OSError as error:
        raise UserError(
            f"cannot change the cache at {store.top}: {error.strerror}. Check its owner and permissions."
        ) from None


def _trim(store: Store, limit: int, since: float) -> int:
    count, freed = Ledger(store.folder, store.limit, store.file_mode).trim(
        limit, functools.partial(output.progress, "trimming"), since
    )
    locks.sweep(store.lock_folder)
    if not limit:
        store.mark(layout.FRESH)
    print(f"Removed {count} files, {units.size(freed)}, from {store.top}.")
    return 0


def _verify(store: Store) -> int:
    """The cache is sound afterwards, so finding damage is no failure."""
    shards = output.progress("verifying", range(layout.SHARDS))
    checked = [store.is_sound(item.name) for shard in shards for item in layout.items_in(store.folder, shard)]
    removed = " and removed" if store.damaged else ""
    print(f"Checked {len(checked)} files in {store.top}: {store.damaged} damaged{removed}.")
    return 0


def _push(store: Store, settings: Settings, since: float) -> int:
    if not settings.text("remote.cache"):
        raise UserError("there is no shared cache to push to. Set SHIM_REMOTE_CACHE, or remote.cache in shim.yaml.")
    if settings.switch("remote.read_only"):
        origin = settings.origin("remote.read_only")
        raise UserError(f"the shared cache is read-only, by {origin}. Set SHIM_REMOTE_READ_ONLY=0 to push.")
    items = (item for shard in range(layout.SHARDS) for item in layout.items_in(store.folder, shard))
    # The newest go last, for a server that evicts the oldest.
    names = [item.name for item in sorted(items) if item.name.endswith(_RESULTS) and item.used >= since * 1e9]
    shared = SharedCache(settings, store)
    server = shared.server
    for health in server.health.values():
        health.worked()
    try:
        for start in output.progress("pushing", range(0, len(names), _PUSHED_AT_ONCE)):
            if not shared.send(names[start : start + _PUSHED_AT_ONCE]):
                error = next(iter(server.failures.values()))
                raise UserError(
                    f"{server.address.shown} failed after {start} of {len(names)} results: {error}.\n"
                    "Run this again when `shim doctor` finds it well."
                )
        sent = f"{server.traffic['stored']} compiles and their stages, {units.size(server.traffic['bytes_sent'])}"
        print(f"Sent {sent}, to {server.address.shown}.")
    finally:
        server.close()
    return 0
