"""The one way to lock a file. The kernel releases a lock when its process dies, and anyone may then remove the file."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator

from crosstool_shim.util import files
from crosstool_shim.util.startup.hints import Any

FOREVER = float("inf")


def line_of(data: Any) -> str:
    return json.dumps(data) + "\n"


class LockFile:
    """Lines of JSON: what it was created with, then what has been added."""

    def __init__(self, path: str, descriptor: int) -> None:
        self.path = path
        self.descriptor = descriptor

    def add(self, data: Any) -> None:
        files.write_all(self.descriptor, line_of(data).encode())

    def lines(self) -> list[Any]:
        text = os.pread(self.descriptor, os.fstat(self.descriptor).st_size, 0)
        try:
            return [json.loads(line) for line in text.split(b"\n")[:-1]]
        except ValueError:
            return []

    def is_held(self) -> bool:
        """For one that another process created."""
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        return False

    def remove_if_free(self) -> bool:
        """For one that another process created. Whoever is about to lock it makes a new one."""
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if is_there := bool(os.fstat(self.descriptor).st_nlink):
                files.remove(self.path)
            fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        except OSError:
            return False
        return is_there

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    __del__ = close

    def remove(self) -> None:
        files.remove(self.path)
        self.close()


def take(path: str, mode: int | None = None, seconds: float = 0) -> LockFile:
    """Raises BlockingIOError if another still holds it after `seconds`, and OSError where there are no locks."""
    deadline = time.monotonic() + seconds
    while True:
        lock = opened(path, mode)
        try:
            fcntl.flock(lock.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.002)
        else:
            # Its last holder may have removed it after we opened it.
            if os.fstat(lock.descriptor).st_nlink:
                return lock


def opened(path: str, mode: int | None = None) -> LockFile:
    """Not yet locked. Without `mode`, the umask decides."""
    lock = LockFile(path, os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, mode or 0o666))
    if mode and (status := os.fstat(lock.descriptor)).st_mode & 0o777 != mode and status.st_uid == os.geteuid():
        os.fchmod(lock.descriptor, mode)
    return lock


def find(path: str) -> LockFile | None:
    """Another process's, to be read."""
    try:
        return LockFile(path, os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return None


def all_in(folder: str, start: str = "") -> Iterator[LockFile]:
    return filter(None, (find(f"{folder}/{name}") for name in files.listing(folder) if name.startswith(start)))


def sweep(folder: str) -> list[LockFile]:
    """Removes the files of holders that were killed. They can still be read."""
    return [lock for lock in all_in(folder) if lock.remove_if_free()]
