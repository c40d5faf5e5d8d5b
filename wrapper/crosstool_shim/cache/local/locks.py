"""Makes identical compiles at the same time run once."""

from __future__ import annotations

import os
import time

import filelock

from crosstool_shim.cache.local.store import Store
from crosstool_shim.util import files

#: The holder may be stopped rather than dead. After this long, a waiter compiles for itself.
MAX_WAIT_SECONDS = 900
_ABANDONED_SECONDS = 86400


class KeyLock:
    """The kernel releases it when its holder dies. Failing to get it only costs a second compile."""

    def __init__(self, store: Store, key: str) -> None:
        self._lock: filelock.BaseFileLock | None = None
        try:
            store.prepare()
            store.make_folder(folder := f"{store.folder}/locks")
            _remove_abandoned(folder)
            lock = filelock.UnixFileLock(f"{folder}/{key}", mode=store.file_mode, fallback_to_soft=False)
            lock.acquire(timeout=MAX_WAIT_SECONDS, poll_interval=0.02)
            self._lock = lock
        except (OSError, NotImplementedError):
            pass

    def release(self) -> None:
        if self._lock:
            files.remove(self._lock.lock_file)
            try:
                self._lock.release()
            except OSError:
                pass  # The lock is released when this process ends.
            self._lock = None


def _remove_abandoned(folder: str) -> None:
    """Killed holders leave their files."""
    names = files.listing(folder)
    for path in (f"{folder}/{name}" for name in names if len(names) > 100):
        try:
            if time.time() - os.path.getmtime(path) > _ABANDONED_SECONDS:
                os.unlink(path)
        except OSError:
            continue
