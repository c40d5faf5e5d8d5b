"""Shows that the holder of a lock is at work, so that no one waits for a process that is stopped or waits itself.

A holder touches its lock files while its tools compute. One that has not been touched for a while has lapsed.
"""

from __future__ import annotations

import os
import time
from _weakref import ref

from crosstool_shim.util import process_table
from crosstool_shim.util.startup.hints import Protocol

LAPSE_SECONDS = 3.0
_INTERVAL_SECONDS = 0.4


class Held(Protocol):
    descriptor: int  # negative once it is closed


_held: list[ref[Held]] = []  # A lock that its owner has dropped must close.
_last_beat, _last_ticks = 0.0, 0


def keep_alive(lock: Held) -> None:
    _held[:] = [*(ref(each) for each in _open_locks()), ref(lock)]
    _touch(lock)


def beat(*, is_busy: bool = False) -> None:
    """For each round of a loop that waits. `is_busy` is for work that is done outside our own descendants."""
    global _last_beat, _last_ticks
    if not _held or time.monotonic() - _last_beat < _INTERVAL_SECONDS:
        return
    tools = [] if is_busy else process_table.descendants(os.getpid())
    ticks = sum(each.ticks for each in tools)
    if is_busy or ticks != _last_ticks or any(each.state in "RD" for each in tools):
        for lock in _open_locks():
            _touch(lock)
    _last_beat, _last_ticks = time.monotonic(), ticks


def has_lapsed(path: str) -> bool:
    try:
        return abs(time.time() - os.stat(path).st_mtime) > LAPSE_SECONDS
    except OSError:
        return False


def _open_locks() -> list[Held]:
    return [lock for each in _held if (lock := each()) and lock.descriptor >= 0]


def _touch(lock: Held) -> None:
    try:
        if lock.descriptor >= 0:
            os.utime(lock.descriptor)
    except OSError:
        pass  # Others then go on without waiting.
