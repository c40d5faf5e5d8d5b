"""The folder of lock files through which one user's compiles and generators say what they are doing.

A lock lapses when its process dies. Each side creates its own file and then reads the other's, so of two that start
together at least one sees the other. The folder is apart from the cache, which may be off, and from the outputs,
whose folder a generator may delete.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator

from crosstool_shim.util import files, locks
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.hints import Any

#: Leaves room for the rest of a file's name.
_MAX_SCOPE_BYTES = 200


class Topic(StrEnum):
    """The subfolders."""

    COMPILES = "compiles"  # that are running
    GENERATORS = "generators"  # that are running, or were killed
    HOLDERS = "holders"  # the shim processes that run those
    WAITS = "waits"  # of one generator for another
    NAMES = "names"  # plain locks
    SCRATCH = "scratch"  # the temporary folders in use
    STEPS = "steps"  # what each is doing, for `shim status`
    CORES = "cores"
    MEMORY = "memory"
    FARM = "farm"  # places for stages that are away
    WARM = "warm"  # parked compilers


class LockDir:
    def __init__(self, folder: str) -> None:
        """Raises OSError if there is no place for it."""
        self.folder = folder or _default_folder()

    def path(self, topic: Topic, name: str = "") -> str:
        return os.path.join(self.folder, topic, *filter(None, [name]))

    def create(self, topic: Topic, data: Any) -> LockFile:
        lock_file = self.hold(topic, os.urandom(8).hex())
        lock_file.add(data)
        return lock_file

    def hold(self, topic: Topic, name: str, *, wait: bool = True) -> LockFile:
        """Raises BlockingIOError where it would have to wait."""
        path, seconds = self.path(topic, name), locks.FOREVER if wait else 0
        try:
            return locks.take(path, seconds=seconds)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            return locks.take(path, seconds=seconds)

    def names(self, topic: Topic) -> list[str]:
        return files.listing(self.path(topic))

    def live(self, topic: Topic, start: str = "") -> Iterator[tuple[LockFile, Any]]:
        """Those whose names have that start, each with its first line. What killed processes left is removed."""
        for lock_file in locks.all_in(self.path(topic), start):
            if not lock_file.is_held():
                lock_file.remove_if_free()
            elif lines := lock_file.lines():
                yield lock_file, lines[0]


def scope_of(path: str) -> str:
    """A real path, as part of a file's name. Two paths may overlap if one's scope starts with the other's."""
    return os.fsdecode(os.fsencode(f"{path.rstrip('/')}/".replace("/", "|"))[:_MAX_SCOPE_BYTES])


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
