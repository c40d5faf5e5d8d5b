"""Named, compressed, checksummed files in a local folder."""

from __future__ import annotations

import errno
import json
import os
import stat
import time
from collections.abc import Callable, Collection, Iterator

from crosstool_shim.cache.local import layout
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import files, heartbeat, locks
from crosstool_shim.util.startup import zstd
from crosstool_shim.util.startup.hints import Any


class Store:
    def __init__(self, top: str, limit: int, shared: bool) -> None:
        self.top = top
        self.folder = f"{top}/{layout.FORMAT}" if top else ""
        self.lock_folder = f"{self.folder}/locks" if top else os.devnull
        self.limit = limit
        self.shared = shared
        self.file_mode = 0o660 if shared else 0o600
        self.damaged = 0
        self._growth: dict[int, int] = {}
        self._ready = False

    def path(self, name: str) -> str:
        return f"{self.folder}/{name[:2]}/{name}"

    def get(self, name: str) -> bytes | None:
        """None if absent, unreadable or damaged."""
        payload = self._payload(name)
        if payload is None:
            return None
        self._touch(name)
        return zstd.decompress(payload)

    def put(self, name: str, data: bytes) -> None:
        """Raises OSError."""
        self.prepare()
        if name.endswith(layout.BLOB) and self._payload(name) is not None:
            return self._touch(name)
        return self.put_sealed(name, self.sealed(name, data))

    def get_sealed(self, name: str) -> bytes | None:
        payload = self._payload(name)
        return None if payload is None else layout.seal(name, payload)

    def put_sealed(self, name: str, sealed: bytes) -> None:
        self.prepare()
        if len(sealed) > self.limit:
            raise OSError(errno.EFBIG, "larger than cache.max_size")
        path = self.path(name)
        self.make_folder(os.path.dirname(path))
        replaced = os.path.getsize(path) if os.path.isfile(path) else 0
        files.write_atomically(path, sealed, self.file_mode)
        self._touch(name)
        shard = int(name[:2], 16)
        self._growth[shard] = self._growth.get(shard, 0) + len(sealed) - replaced

    def remove(self, name: str) -> None:
        if os.path.isfile(path := self.path(name)):
            shard = int(name[:2], 16)
            self._growth[shard] = self._growth.get(shard, 0) - os.path.getsize(path)
            files.remove(path)

    def sealed(self, name: str, data: bytes) -> bytes:
        # The launcher has no BLAKE3, and relies on the frame's own checksum.
        return layout.seal(name, zstd.compress(data, 3 if name.endswith(layout.BLOB) else 1))

    def is_sound(self, name: str) -> bool:
        """A damaged file is removed."""
        return self._payload(name) is not None

    def settle(self) -> int:
        """Account for what was written, and evict to the limit. Returns how many files went."""
        growth, self._growth = self._growth, {}
        if not any(growth.values()):
            return 0
        from crosstool_shim.cache.local.eviction import Ledger

        try:
            return Ledger(self.folder, self.limit, self.file_mode).account(growth)
        except OSError:
            return 0

    def prepare(self) -> None:
        """Make the folder, and raise OSError unless we may write to it."""
        if self._ready:
            return
        if not self.folder:
            raise OSError(errno.ENOENT, "there is no HOME; set SHIM_CACHE_DIR")
        if not os.path.isdir(self.folder):
            os.makedirs(os.path.dirname(self.top), exist_ok=True)
            self.make_folder(self.top)
            self.make_folder(self.folder)
            # Backup tools skip a folder with this tag.
            tag = b"Signature: 8a477f597d28d172789f06886806bc55\n"
            files.write_atomically(f"{self.folder}/CACHEDIR.TAG", tag, self.file_mode)
            self.mark(layout.FRESH)
        if not self.shared and os.stat(self.folder).st_uid != os.geteuid():
            raise OSError(errno.EACCES, "it belongs to another user, and cache.shared is not set")
        self._ready = True

    def take_turn(self, key: str, while_waiting: Callable[[], None] = lambda: None) -> locks.LockFile | None:
        """So that identical work at the same time is done once. Going on without the lock only repeats it."""
        path = f"{self.lock_folder}/{key}"
        while True:
            try:
                self.make_folder(self.lock_folder)
                heartbeat.keep_alive(lock := locks.take(path, self.file_mode))
            except BlockingIOError:
                if heartbeat.has_lapsed(path):
                    return None
                while_waiting()
                time.sleep(0.02)
            except OSError:
                return None
            else:
                return lock

    def mark(self, name: str) -> None:
        files.write_atomically(f"{self.folder}/{name}", b"", self.file_mode)

    def lacks_mark(self, name: str) -> bool:
        return not os.path.exists(f"{self.folder}/{name}") and os.path.isdir(self.folder)

    def make_folder(self, path: str) -> None:
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            return
        if self.shared:
            os.chmod(path, 0o2770)

    def _payload(self, name: str) -> bytes | None:
        if not self.folder:
            return None
        try:
            with open(os.open(self.path(name), os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                if not self.shared and status.st_uid != os.geteuid():
                    return None
                payload = layout.unseal(name, file.readall()) if stat.S_ISREG(status.st_mode) else None
        except OSError:
            return None
        if payload is None:
            self.damaged += 1
            files.remove(self.path(name))
        return payload

    def _touch(self, name: str) -> None:
        # The kernel's own stamp moves in ticks, too coarse to order uses. Only an owner may give a time.
        now = time.time_ns()
        try:
            try:
                os.utime(self.path(name), ns=(now, now))
            except PermissionError:
                os.utime(self.path(name))
        except OSError:
            pass


def get_json(store: Store, name: str) -> Any:
    data = store.get(name)
    return None if data is None else json.loads(data)


def entries_in(store: Store, slot: str, first: str = "", skipped: Collection[str] = ()) -> Iterator[tuple[str, Entry]]:
    """With their names. A slot is an index of entries, the newest first, or else a single entry."""
    names = get_json(store, slot) or [] if layout.kind_of(slot) == layout.INDEX else [slot]
    for name in sorted(names, key=lambda name: name != first):
        if name not in skipped and (kept := get_json(store, name)):
            yield name, Entry.from_json(kept)


def encode_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def open_store(settings: Settings) -> Store:
    return Store(settings.text("cache.dir"), settings.number("cache.max_size"), settings.switch("cache.shared"))
