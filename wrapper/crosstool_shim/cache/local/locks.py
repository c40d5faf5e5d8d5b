"""Makes identical compiles at the same time run once."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Callable

from crosstool_shim.cache.local.store import Store
from crosstool_shim.util import files

#: The holder may be stopped rather than dead. After this long, a waiter compiles for itself.
MAX_WAIT_SECONDS = 900
_ABANDONED_SECONDS = 86400


class KeyLock:
    """The kernel releases it when its holder dies. Failing to get it only costs a second compile."""

    def __init__(self, store: Store, key: str) -> None:
        self._path = f"{store.folder}/locks/{key}"
        self._unlock: Callable[[], None] | None = None
        try:
            store.prepare()
            store.make_folder(folder := os.path.dirname(self._path))
            _remove_abandoned(folder)
            self._unlock = self._take_new(store.file_mode) or self._wait(store.file_mode)
        except (OSError, NotImplementedError):
            pass

    def _take_new(self, mode: int) -> Callable[[], None] | None:
        """With no rival there is no need for filelock, which is slow to import."""
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        except FileExistsError:
            return None
        try:
            os.fchmod(descriptor, mode)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            return None
        return lambda: os.close(descriptor)

    def _wait(self, mode: int) -> Callable[[], None]:
        import filelock

        lock = filelock.UnixFileLock(self._path, mode=mode, fallback_to_soft=False)
        lock.acquire(timeout=MAX_WAIT_SECONDS, poll_interval=0.02)
        return lock.release

    def release(self) -> None:
        if self._unlock:
            files.remove(self._path)
            try:
                self._unlock()
            except OSError:
                pass  # The lock is released when this process ends.
            self._unlock = None


def _remove_abandoned(folder: str) -> None:
    """Killed holders leave their files."""
    names = files.listing(folder)
    for path in (f"{folder}/{name}" for name in names if len(names) > 100):
        try:
            if time.time() - os.path.getmtime(path) > _ABANDONED_SECONDS:
                os.unlink(path)
        except OSError:
            continue
