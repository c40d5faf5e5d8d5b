"""The folder of lock files through which one user's compiles and generators say what they are doing.

A lock lapses when its process dies. Each side creates its own file and then reads the other's, so of two that start
together at least one sees the other. The folder is apart from the cache, which may be off, and from the outputs,
whose folder a generator may delete.
"""

from __future__ import annotations

import fcntl
import json
import os
import stat

from crosstool_shim.util import files
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.hints import Any


class Topic(StrEnum):
    """The subfolders."""

    COMPILES = "compiles"  # that are running
    GENERATORS = "generators"  # that are running, or were killed
    HOLDERS = "holders"  # the shim processes that run those
    WAITS = "waits"  # of one generator for another
    NAMES = "names"  # plain locks
    CORES = "cores"
    MEMORY = "memory"
    WARM = "warm"  # parked compilers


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

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    __del__ = close

    def remove(self) -> None:
        files.remove(self.path)
        self.close()


class LockDir:
    def __init__(self, folder: str) -> None:
        """Raises OSError if there is no place for it."""
        self.folder = folder or _default_folder()

    def path(self, topic: Topic, name: str) -> str:
        return f"{self.folder}/{topic}/{name}"

    def create(self, topic: Topic, data: Any) -> LockFile:
        lock_file = self.hold(topic, os.urandom(8).hex())
        lock_file.add(data)
        return lock_file

    def hold(self, topic: Topic, name: str, *, wait: bool = True) -> LockFile:
        """Raises BlockingIOError where it would have to wait."""
        path, flags = self.path(topic, name), os.O_RDWR | os.O_CREAT | os.O_APPEND
        try:
            descriptor = os.open(path, flags, 0o666)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, flags, 0o666)
        lock_file = LockFile(path, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        return lock_file

    def names(self, topic: Topic) -> list[str]:
        return files.listing(f"{self.folder}/{topic}")

    def find(self, topic: Topic, name: str) -> LockFile | None:
        path = self.path(topic, name)
        try:
            return LockFile(path, os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            return None


def _default_folder() -> str:
    """Not TMPDIR, which differs between the processes of one build. Bazel's sandboxes share /dev/shm."""
    for top in ("/dev/shm", "/tmp"):
        # A lock file may hold a command that we would run.
        if is_own_folder(folder := f"{top}/shim-locks-{os.geteuid()}"):
            return folder
    raise PermissionError(0, "neither /dev/shm nor /tmp can be written")


def is_own_folder(folder: str) -> bool:
    """Makes it, for this user alone, if it is not there."""
    try:
        if not os.access(folder, os.W_OK):
            os.makedirs(folder, 0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and os.access(folder, os.W_OK)
