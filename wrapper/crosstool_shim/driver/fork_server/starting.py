"""`shim run`'s side."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import socket
from collections.abc import Iterator

from crosstool_shim.driver import fork_server


@contextlib.contextmanager
def serving(program: str, journal: str) -> Iterator[None]:
    """`program` is the launcher. The build needs no server, so a failure to start one is passed over."""
    with contextlib.ExitStack() as at_end:
        with contextlib.suppress(OSError):
            _start(program, journal + fork_server.SOCKET_SUFFIX, at_end)
        yield


def _start(program: str, path: str, at_end: contextlib.ExitStack) -> None:
    with contextlib.ExitStack() as opened:

        def held(descriptor: int) -> int:
            opened.callback(os.close, descriptor)
            return descriptor

        # A socket's address must be short.
        folder = held(os.open(os.path.dirname(path), os.O_PATH))
        listener = opened.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
        listener.listen(socket.SOMAXCONN)
        reader, writer = os.pipe()
        at_end.callback(os.close, writer)
        passed = {fork_server.LISTENER: listener.fileno(), fork_server.RUN: held(reader)}
        actions: list[tuple[object, ...]] = [
            (os.POSIX_SPAWN_DUP2, held(fcntl.fcntl(ours, fcntl.F_DUPFD_CLOEXEC, max(passed) + 1)), number)
            for number, ours in passed.items()
        ]
        actions += [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        server = os.posix_spawn(program, [program, fork_server.WORD], os.environ, file_actions=actions)
    at_end.callback(os.waitpid, server, 0)
    at_end.callback(os.kill, server, signal.SIGKILL)
