"""Makes identical compiles at the same time run once."""

from __future__ import annotations

import fcntl
import os
import time

from crosstool_shim.cache.local.store import Store
from crosstool_shim.util import files, heartbeat
from crosstool_shim.util.lock_dir import LockFile

_ABANDONED_SECONDS = 86400


class KeyLock:
    """The kernel releases it when its holder dies. Failing to get it only costs a second compile."""

    def __init__(self, store: Store, key: str) -> None:
        """Waits for as long as another holder is at work."""
        self._path = f"{store.folder}/locks/{key}"
        self._held: LockFile | None = None
        try:
            store.prepare()
            store.make_folder(folder := os.path.dirname(self._path))
            _remove_abandoned(folder)
            while not self._take(store.file_mode) and not heartbeat.has_lapsed(self._path):
                time.sleep(0.02)
        except OSError:
            pass

    def _take(self, mode: int) -> bool:
        lock = LockFile(self._path, os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode))
        try:
            fcntl.flock(lock.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        status = os.fstat(lock.descriptor)
        if not status.st_nlink:
            return False  # Its last holder has just removed it.
        if status.st_uid == os.geteuid():
            os.fchmod(lock.descriptor, mode)
        heartbeat.keep_alive(lock)
        self._held = lock
        return True

    def release(self) -> None:
        if self._held:
            self._held.remove()
            self._held = None


def _remove_abandoned(folder: str) -> None:
    """Killed holders leave their files."""
    names = files.listing(folder)
    for path in (f"{folder}/{name}" for name in names if len(names) > 100):
        try:
            if time.time() - os.path.getmtime(path) > _ABANDONED_SECONDS:
                os.unlink(path)
        except OSError:
            continue
