"""The job that a warm compiler belongs to, and ends with.

It is the outermost process above the compile that can't be waiting for a warm compiler to end. In a terminal that is
the person's shell. Under a sandbox or a CI runner it is the command that those started.
"""

from __future__ import annotations

import functools
import os
import time
from typing import BinaryIO

from crosstool_shim.cache.local.journal import BUILD_TOOLS
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.util import process_table
from crosstool_shim.util.process_table import ProcessStatus

#: Even as a container's first process, these wait only for what they have started themselves.
_NEVER_WAITING = ("sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "csh", "tcsh", *BUILD_TOOLS)


def identity() -> str:
    """Raises RunsCold if the job is this one compile."""
    if not (leader := _leader()):
        raise RunsCold(Cold.SANDBOX)
    return f"{leader.pid} {leader.started}"


def opened() -> BinaryIO:
    """A file that can be read while the job lasts. Unlike an id, it never comes to mean another process."""
    leader = _leader()
    assert leader
    return open(f"/proc/{leader.pid}/stat", "rb")


@functools.cache
def _leader() -> ProcessStatus | None:
    reaper, leader = _reaper(), None
    session, group = os.getsid(0), process_table.read(os.getpid(), "cgroup")
    for ancestor in process_table.ancestors():
        if ancestor.session != session or process_table.read(ancestor.pid, "cgroup") != group:
            break
        # A runner sets this variable for its steps, and lacks it itself.
        if "CI" in os.environ and not any(each.startswith(b"CI=") for each in process_table.variables(ancestor.pid)):
            break
        if ancestor.pid == reaper:
            return ancestor if ancestor.name in _NEVER_WAITING else leader
        leader = ancestor
    return leader


def _reaper() -> int:
    """The process that adopts our orphans, and so may wait for them. Only an orphan can tell."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            parent = os.getpid()
            if not os.fork():
                while os.getppid() == parent:
                    time.sleep(0.0005)
                os.write(writer, b"%d" % os.getppid())
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    try:
        return int(os.read(reader, 32) or os.getppid())
    finally:
        os.close(reader)
