"""Holds a precompiled header open after its name is gone, so that none is ever left on a disk."""

from __future__ import annotations

import os
import sys

from crosstool_shim.execution.warm.pool import IDLE_SECONDS, Holder
from crosstool_shim.util import files
from crosstool_shim.util.lock_dir import LockFile

#: The header is its standard input, and its record is its standard output.
_PROGRAM = f"""
import os, time
os.chdir("/")
os.closerange(3, 1 + max(map(int, os.listdir("/proc/self/fd"))))
if process := os.fork():
    os.write(1, b"%d\\n" % process)
    os._exit(0)
while (record := os.fstat(1)).st_nlink and abs(time.time() - record.st_mtime) < {IDLE_SECONDS}:
    time.sleep(0.1)
"""


def start(header: str, record: LockFile) -> None:
    """Adds its id to the record."""
    actions = [
        (os.POSIX_SPAWN_DUP2, record.descriptor, 1),
        (os.POSIX_SPAWN_OPEN, 0, header, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    argv = [sys.executable, "-IS", "-c", _PROGRAM, "shim-warm"]
    os.waitpid(os.posix_spawn(argv[0], argv, loader, file_actions=actions, setsid=True), 0)


def borrow(holder: Holder, header: str) -> LockFile:
    """Makes the path `header` lead to it, until the result is closed. Raises OSError."""
    borrowed = LockFile(header, os.open(f"/proc/{holder.process}/fd/0", os.O_RDONLY | os.O_NONBLOCK))
    # While the record is locked, that id is the keeper's.
    if not holder.record.is_held():
        raise ProcessLookupError
    os.makedirs(os.path.dirname(header), exist_ok=True)
    files.remove(header)
    os.symlink(f"/proc/{os.getpid()}/fd/{borrowed.descriptor}", header)
    return borrowed
