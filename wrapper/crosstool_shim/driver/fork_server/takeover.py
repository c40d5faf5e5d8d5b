"""Makes a fork what a new Python would be if the launcher had started it."""

from __future__ import annotations

import _signal  # `signal` makes an enum of each answer, which is slow.
import codecs
import fcntl
import locale
import os
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable, Sequence

from crosstool_shim.util import environment, launcher, own_code, process_table, signals, surroundings

#: As fork_server.h has it.
_MAX_PASSED = 200
_SETTABLE = [int(number) for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}]
#: With one of these, the caller has a library in each process, or a shim above it watches its descendants.
_NEEDING_THE_CALLERS_CHILD = ("LD_PRELOAD", "LD_AUDIT", environment.OBSERVER, "SHIM_GENERATING")


class Differs(Exception):
    """A new Python must answer."""


class Takeover:
    def __init__(self) -> None:
        """In the server. Raises Differs if no fork of it could stand for another process."""
        _require(os.readlink("/proc/self") == str(os.getpid()) and not _has_foreign_library())
        self._script = sys.argv[0]
        own_code.fingerprint()
        self._surroundings = surroundings.of(os.getpid())
        _require(b"TracerPid:\t0" in self._surroundings)

    def of(
        self, connection: socket.socket, kept: socket.socket, is_compile: Callable[[], bool]
    ) -> tuple[socket.socket, socket.socket]:
        """Returns both sockets under other numbers, once the launcher has said to go on. Any error means no."""
        pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        data, passed, flags, _ = socket.recv_fds(connection, _MAX_PASSED * 4, _MAX_PASSED)
        sys.argv[:] = map(os.fsdecode, _texts(connection))
        _take_variables(_texts(connection))
        _require(not flags & socket.MSG_CTRUNC and sys.argv[0] == self._script and is_compile())
        _require(not (_has_foreign_library() or environment.compilers_in(os.environ.get(environment.ACTIVE, ""))))
        _require(surroundings.of(pid) == self._surroundings and _has_our_encoding())
        _require(own_code.is_unchanged())
        # This fails in another session.
        os.setpgid(0, os.getpgid(pid))
        os.chdir(f"/proc/{pid}/cwd")
        _take_masks(surroundings.masks(pid))
        caller = process_table.status(pid)
        launcher.parent = caller.parent if caller else 0
        numbers = struct.unpack(f"{_MAX_PASSED}i", data)[1 : len(passed)]
        lifeline, *ours = _take_descriptors(passed[1:], numbers, [passed[0], connection.detach(), kept.detach()])
        _die_with(lifeline)
        connection, kept = (socket.socket(fileno=number) for number in ours)
        connection.sendall(struct.pack("i", os.getpid()))
        _require(bool(connection.recv(1)))
        return connection, kept


def _require(holds: bool) -> None:
    if not holds:
        raise Differs


def _texts(connection: socket.socket) -> list[bytes]:
    (size,) = struct.unpack("Q", connection.recv(8, socket.MSG_WAITALL))
    _require(len(data := connection.recv(size, socket.MSG_WAITALL)) == size)
    return data.split(b"\0")[:-1]


def _take_variables(assignments: Sequence[bytes]) -> None:
    given: dict[bytes, bytes] = {}
    for name, equals, value in (each.partition(b"=") for each in assignments):
        if equals:
            given.setdefault(name, value)
    for name in os.environb.keys() - given.keys():
        del os.environb[name]
    os.environb.update(given.items() - os.environb.items())
    time.tzset()


def _has_foreign_library() -> bool:
    return any(map(os.environ.get, _NEEDING_THE_CALLERS_CHILD))


def _has_our_encoding() -> bool:
    """By Python's own rule, which takes the C locale for UTF-8."""
    try:
        is_plain = locale.setlocale(locale.LC_CTYPE, "") in ("C", "POSIX")
    except locale.Error:
        is_plain = True
    return (
        codecs.lookup("utf-8" if is_plain else locale.nl_langinfo(locale.CODESET)).name == sys.getfilesystemencoding()
    )


def _take_masks(masks: dict[str, str]) -> None:
    os.umask(int(masks["Umask"], 8))
    blocked, ignored = int(masks["SigBlk"], 16), int(masks["SigIgn"], 16)
    _signal.pthread_sigmask(signal.SIG_SETMASK, [number for number in _SETTABLE if blocked >> number - 1 & 1])
    for number in _SETTABLE:
        is_ignored = ignored >> number - 1 & 1 or number in signals.IGNORED_BY_PYTHON
        _signal.signal(number, _signal.SIG_IGN if is_ignored else _signal.SIG_DFL)


def _take_descriptors(passed: Sequence[int], numbers: Sequence[int], ours: Sequence[int]) -> list[int]:
    """Each of `passed` gets its number. Returns the new numbers of `ours`, which no tool inherits."""
    highest = max([2, *passed, *numbers, *ours])
    aside = [fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, highest + 1) for each in (*passed, *ours)]
    os.closerange(0, highest + 1)
    for descriptor, number in zip(aside, numbers, strict=False):
        os.dup2(descriptor, number)
    moved = [fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, 3) for each in aside[len(passed) :]]
    for descriptor in aside:
        os.close(descriptor)
    return moved


def _die_with(lifeline: int) -> None:
    """The kernel kills us when the launcher is gone, whatever we are waiting for."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
