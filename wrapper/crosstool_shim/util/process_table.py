"""What /proc says of processes. The watchdog imports this with only the standard library at hand."""

from __future__ import annotations

import os
from collections.abc import Iterator

from crosstool_shim.util import launcher
from crosstool_shim.util.startup.tuples import NamedTuple

_MAX_ANCESTORS = 64


class ProcessStatus(NamedTuple):
    pid: int
    name: str
    state: str  # as `ps` shows it: R running, S asleep, D waiting for a disk, T stopped, Z ended
    parent: int
    session: int
    ticks: int  # of CPU time, with that of the children that have ended
    started: int  # together with the id, this never repeats


def status(pid: int) -> ProcessStatus | None:
    """None if it is gone, or there is no /proc."""
    start, _, rest = os.fsdecode(read(pid, "stat")).rpartition(")")
    if len(fields := rest.split()) < 20:
        return None
    name, ticks = start.partition("(")[2], sum(map(int, fields[11:15]))
    return ProcessStatus(pid, name, fields[0], int(fields[1]), int(fields[3]), ticks, int(fields[19]))


def ancestors() -> Iterator[ProcessStatus]:
    """Our parent first."""
    pid = launcher.parent or os.getppid()
    for _ in range(_MAX_ANCESTORS):
        if not (ancestor := status(pid)):
            return
        yield ancestor
        pid = ancestor.parent


def children(pid: int) -> list[ProcessStatus]:
    if os.path.exists(f"/proc/{pid}/task/{pid}/children"):
        candidates = set(map(int, read(pid, f"task/{pid}/children").split()))
    else:
        candidates = pids()  # The kernel was built without that list.
    return [each for each in map(status, candidates) if each and each.parent == pid]


def descendants(pid: int) -> list[ProcessStatus]:
    return [each for child in children(pid) for each in (child, *descendants(child.pid))]


def pids() -> set[int]:
    try:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}
    except OSError:
        return set()


def is_running(pid: int) -> bool:
    return bool((found := status(pid)) and found.state not in "ZX")


def variables(pid: int) -> list[bytes]:
    """As NAME=VALUE, from when it started. None of another user's process."""
    return read(pid, "environ").split(b"\0")


def stream(pid: int, descriptor: int) -> str:
    """What it leads to, such as `pipe:[1234]`. Empty if it can't be seen."""
    try:
        return os.readlink(f"/proc/{pid}/fd/{descriptor}")
    except OSError:
        return ""


def read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def started_with(assignment: str, before: set[int]) -> list[int]:
    """The processes that are newer than `before`, and inherited a variable with a value that only we gave out."""
    return [pid for pid in pids() - before if os.fsencode(assignment) in variables(pid)]
