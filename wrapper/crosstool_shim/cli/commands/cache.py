"""`shim cache clear`, `trim` and `verify`."""

from __future__ import annotations

import functools
import os
from argparse import Namespace

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.eviction import Ledger
from crosstool_shim.cache.local.store import Store, open_store
from crosstool_shim.cli import output
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import settings as model
from crosstool_shim.util import units
from crosstool_shim.util.errors import UserError


def run(options: Namespace) -> int:
    store = open_store(load_settings())
    size = options.size or options.max_size
    if size and options.action != "trim":
        raise UserError(f"`shim cache {options.action}` takes no size.", status=2)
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
        return _verify(store) if options.action == "verify" else _trim(store, limit)
    except OSError as error:
        raise UserError(
            f"cannot change the cache at {store.top}: {error.strerror}. Check its owner and permissions."
        ) from None


def _trim(store: Store, limit: int) -> int:
    count, freed = Ledger(store.folder, store.limit, store.file_mode).trim(
        limit, functools.partial(output.progress, "trimming")
    )
    print(f"Removed {count} files, {units.size(freed)}, from {store.top}.")
    return 0


def _verify(store: Store) -> int:
    """The cache is sound afterwards, so finding damage is no failure."""
    shards = output.progress("verifying", range(layout.SHARDS))
    checked = [store.is_sound(item.name) for shard in shards for item in layout.items_in(store.folder, shard)]
    removed = " and removed" if store.damaged else ""
    print(f"Checked {len(checked)} files in {store.top}: {store.damaged} damaged{removed}.")
    return 0
