"""A small JSON file that many processes update in place."""

from __future__ import annotations

import fcntl
import json
import os
import time

from crosstool_shim.cache.local import layout
from crosstool_shim.util.startup.hints import Any

_MAX_BYTES = 1 << 20


class Tally:
    """Locked while open. A damaged file reads as empty. Raises OSError if the lock can't be had in time."""

    def __init__(self, path: str, mode: int, timeout: float) -> None:
        self._name = os.path.basename(path)
        self._descriptor = _open(path, mode)
        self._lock_folder = ""
        try:
            self._lock_folder = _lock(path, self._descriptor, fcntl.LOCK_EX, timeout)
            self.data = _decode(self._name, os.pread(self._descriptor, _MAX_BYTES, 0))
        except BaseException:
            _unlock(self._descriptor, self._lock_folder)
            raise

    def __enter__(self) -> dict[str, Any]:
        return self.data

    def __exit__(self, *_: object) -> None:
        try:
            sealed = layout.seal(self._name, json.dumps(self.data, separators=(",", ":")).encode())
            os.pwrite(self._descriptor, sealed, 0)
            os.ftruncate(self._descriptor, len(sealed))
        finally:
            _unlock(self._descriptor, self._lock_folder)


def read(path: str) -> dict[str, Any]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return {}
    lock_folder = ""
    try:
        lock_folder = _lock(path, descriptor, fcntl.LOCK_SH, 1.0)
        return _decode(os.path.basename(path), os.pread(descriptor, _MAX_BYTES, 0))
    except OSError:
        return {}
    finally:
        _unlock(descriptor, lock_folder)


def _open(path: str, mode: int) -> int:
    flags = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        return os.open(path, flags)
    except FileNotFoundError:
        descriptor = os.open(path, flags | os.O_CREAT, mode)
        if os.fstat(descriptor).st_uid == os.geteuid():
            os.fchmod(descriptor, mode)
        return descriptor


def _lock(path: str, descriptor: int, kind: int, timeout: float) -> str:
    """Never blocks for good: the holder may have been stopped. Returns the folder that is the lock, if one is."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return ""
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.002)
        except OSError:
            return _lock_by_folder(f"{path}.lock", timeout)


def _lock_by_folder(folder: str, timeout: float) -> str:
    """For a file system without flock, such as Lustre by default. The launcher does the same.

    Nothing removes it when its holder is killed, so whoever waits in vain takes it over.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            os.mkdir(folder)
            return folder
        except FileExistsError:
            if not timeout:
                raise BlockingIOError from None
            if time.monotonic() >= deadline:
                return folder
            time.sleep(0.002)
        except OSError:
            return ""  # The cache is read-only, so there is no writer to exclude.


def _unlock(descriptor: int, folder: str) -> None:
    os.close(descriptor)  # Closed before the lock goes, since NFS shows the data to others only then.
    try:
        if folder:
            os.rmdir(folder)
    except OSError:
        pass


def _decode(name: str, data: bytes) -> dict[str, Any]:
    payload = layout.unseal(name, data)
    return dict(json.loads(payload)) if payload else {}
