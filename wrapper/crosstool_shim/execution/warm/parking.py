"""Starts a tool that parks, and resumes a parked one. parking.h, in the observer, is the other side."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import struct
from collections.abc import Mapping

from crosstool_shim.execution.warm.pool import Holder
from crosstool_shim.model.pipeline import FOLDER_DESCRIPTOR
from crosstool_shim.util import files
from crosstool_shim.util.process import Background

VARIABLE = "SHIM_PARK"
NEVER = -1
#: The numbers that a tool which is to park expects for its socket, its record, and the status of its job.
LISTENER, RECORD, JOB = 197, 198, 196
_CREDENTIALS = struct.Struct("=iII")
_OUTCOME = struct.Struct("=qqq")
#: A parked process that was stopped accepts nothing. One that is well answers at once, or has ended.
_ANSWER_SECONDS = 5


def listening(address: str) -> socket.socket:
    """An abstract socket leaves no file behind. Each end checks the other's user."""
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(f"\0{address}")
    listener.listen(socket.SOMAXCONN)
    return listener


def resident_bytes(process: int) -> int:
    return int(files.read(f"/proc/{process}/statm").split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Resumed(Background):
    """A copy of a parked tool. It is no child of ours, and ends when its connection is closed."""

    def __init__(self, holder: Holder, env: Mapping[str, str], cwd: str, passed: Mapping[int, int]) -> None:
        """`env` is all of the tool's environment. Raises OSError."""
        self._connection = connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        connection.settimeout(_ANSWER_SECONDS)
        connection.connect(f"\0{holder.address}")
        _, user, _ = _CREDENTIALS.unpack(
            connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        )
        if user != os.geteuid() or not connection.recv(1):
            raise ConnectionRefusedError

        def start(streams: dict[int, int]) -> None:
            with contextlib.ExitStack() as closing:
                closing.callback(os.close, folder := os.open(cwd or ".", os.O_PATH))
                closing.callback(os.close, variables := os.memfd_create("variables"))
                files.write_all(variables, os.fsencode("".join(f"{name}={value}\0" for name, value in env.items())))
                request = [streams[1], streams[2], FOLDER_DESCRIPTOR, folder, variables, *passed.values()]
                socket.send_fds(connection, [b"."], request)

        super().__init__(start)
        connection.settimeout(None)

    def end(self, signal_number: int) -> bool:
        with self._connection:
            self._connection.shutdown(socket.SHUT_WR)
            return bool(select.select([self._connection], [], [], _ANSWER_SECONDS)[0])

    def _has_ended(self) -> bool:
        return bool(select.select([self._connection], [], [], 0)[0])

    def _reap(self) -> tuple[int, int, float]:
        try:
            with self._connection:
                status, peak, microseconds = _OUTCOME.unpack(self._connection.recv(_OUTCOME.size))
        except (OSError, struct.error):
            return signal.SIGKILL, 0, 0  # Its supervisor died, and took it along.
        return status, peak, microseconds / 1e6
