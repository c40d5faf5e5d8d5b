"""A small JSON file that many processes update in place."""

from __future__ import annotations

import json
import os
import time

from crosstool_shim.cache.local import layout
from crosstool_shim.util import files, locks
from crosstool_shim.util.startup.hints import Any

_MAX_BYTES = 1 << 20
_READ_ATTEMPTS = 50


class Tally:
    """Locked while open. A damaged file reads as empty. Raises OSError if the lock can't be had in time."""

    def __init__(self, path: str, mode: int, timeout: float) -> None:
        self._name, self._lock_folder = os.path.basename(path), ""
        try:
            self._file = locks.take(path, mode, timeout)
        except BlockingIOError:
            raise
        except OSError:
            self._file, self._lock_folder = locks.opened(path, mode), _lock_by_folder(f"{path}.lock", timeout)

    def __enter__(self) -> dict[str, Any]:
        self._data = _decode(self._name, os.pread(self._file.descriptor, _MAX_BYTES, 0)) or {}
        return self._data

    def __exit__(self, *_: object) -> None:
        try:
            sealed = layout.seal(self._name, json.dumps(self._data, separators=(",", ":")).encode())
            os.pwrite(self._file.descriptor, sealed, 0)
            os.ftruncate(self._file.descriptor, len(sealed))
        finally:
            self._file.close()  # Before the folder goes, since NFS shows the data to others only then.
            if self._lock_folder:
                files.remove_file_or_empty_folder(self._lock_folder)


def read(path: str) -> dict[str, Any]:
    """Takes no lock, since the cache may be read-only. The seal shows a file that is half written."""
    for _ in range(_READ_ATTEMPTS):
        data = files.head(path, _MAX_BYTES)
        if (counters := _decode(os.path.basename(path), data)) is not None or not data:
            return counters or {}
        time.sleep(0.002)
    return {}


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


def _decode(name: str, data: bytes) -> dict[str, Any] | None:
    payload = layout.unseal(name, data)
    return dict(json.loads(payload)) if payload else None
