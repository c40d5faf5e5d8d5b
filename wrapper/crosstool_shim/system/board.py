"""Where one user's compiles and generators say what they are doing.

A notice is a locked file, so it lapses when its process dies. Each side posts its own and then reads the
other's, so of two that start together at least one sees the other. The board is apart from the cache, which may
be off, and from the outputs, whose folder a generator may delete.
"""

from __future__ import annotations

import fcntl
import json
import os
import stat
from typing import Any

from crosstool_shim.system import files

COMPILES, GENERATORS, WAITS, NAMES = "compiles", "generators", "waits", "names"


def line_of(data: Any) -> str:
    return json.dumps(data) + "\n"


class Notice:
    """Lines of JSON: what was posted, then what has been added."""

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
        """For one that another process posted."""
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        return False

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    __del__ = close

    def withdraw(self) -> None:
        files.remove(self.path)
        self.close()


class Board:
    def __init__(self, folder: str) -> None:
        """Raises OSError if there is no place for it."""
        self.folder = folder or _default_folder()

    def post(self, kind: str, data: Any) -> Notice:
        notice = self.hold(kind, os.urandom(8).hex())
        notice.add(data)
        return notice

    def hold(self, kind: str, name: str, *, wait: bool = True) -> Notice:
        """Raises BlockingIOError where it would have to wait."""
        path, flags = f"{self.folder}/{kind}/{name}", os.O_RDWR | os.O_CREAT | os.O_APPEND
        try:
            descriptor = os.open(path, flags, 0o666)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, flags, 0o666)
        notice = Notice(path, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        return notice

    def names(self, kind: str) -> list[str]:
        return files.listing(f"{self.folder}/{kind}")

    def find(self, kind: str, name: str) -> Notice | None:
        path = f"{self.folder}/{kind}/{name}"
        try:
            return Notice(path, os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            return None


def _default_folder() -> str:
    """Not TMPDIR, which differs between the processes of one build. Bazel's sandboxes share /dev/shm."""
    for top in ("/dev/shm", "/tmp"):
        folder = f"{top}/shim-locks-{os.geteuid()}"
        try:
            if not os.access(folder, os.W_OK):
                os.makedirs(folder, 0o700, exist_ok=True)
            status = os.lstat(folder)
        except OSError:
            continue
        # A notice holds a command that we may run.
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and os.access(folder, os.W_OK):
            return folder
    raise PermissionError(0, "neither /dev/shm nor /tmp can be written")
