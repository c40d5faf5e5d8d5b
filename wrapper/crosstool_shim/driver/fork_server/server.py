"""The server's loop. It loads what its forks have needed, so that the next ones find it there."""

from __future__ import annotations

import contextlib
import importlib
import marshal
import os
import re
import select
import signal
import socket
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from crosstool_shim.driver import fork_server
from crosstool_shim.driver.fork_server.takeover import Takeover
from crosstool_shim.util import launcher
from crosstool_shim.util.startup import zstd

#: Every call needs these.
_FIRST = ("crosstool_shim.driver.call", "crosstool_shim.driver.invocation")
#: gRPC does not survive a fork, and the libraries for TLS and AWS read variables as they load.
_NEVER_LOADED = r".*\.(reapi|farm\.(operation|packing)|transports\.action_cache|aws_sessions)\b"
_MAX_NEWS_BYTES = 1 << 17


def serve(is_compile: Callable[[], bool]) -> None:
    """Returns in each fork, which then has the words, the variables and all else of one call."""
    os.closerange(max(fork_server.LISTENER, fork_server.RUN) + 1, os.sysconf("SC_OPEN_MAX"))
    signal.signal(signal.SIGCHLD, _reap)
    listener, takeover = socket.socket(fileno=fork_server.LISTENER), Takeover()
    news, forks_news = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    seen = Counter[tuple[str | bytes, int]]()
    sources = [fork_server.LISTENER, fork_server.RUN, news.fileno()]
    for name in _FIRST:
        importlib.import_module(name)
    zstd.library()
    while fork_server.RUN not in (ready := select.select(sources, [], [])[0]):
        if news.fileno() in ready:
            modules, patterns = marshal.loads(news.recv(_MAX_NEWS_BYTES))
            _load(modules, patterns, seen)
            continue
        connection = listener.accept()[0]
        if not os.fork():
            break
        connection.close()
    else:
        os._exit(0)
    listener.close()
    news.close()
    os.close(fork_server.RUN)
    known_modules, known_patterns = len(sys.modules), _patterns()
    try:
        connection, forks_news = takeover.of(connection, forks_news, is_compile)
    except BaseException:
        os._exit(0)

    def reply(data: bytes) -> None:
        connection.sendall(data)
        loaded = [name for name in list(sys.modules)[known_modules:] if name.startswith("crosstool_shim.")]
        if (compiled := _patterns() - known_patterns) or loaded:
            forks_news.send(marshal.dumps((loaded, compiled)), socket.MSG_DONTWAIT)

    def after_fault(*fault: Any) -> None:
        sys.__excepthook__(*fault)
        launcher.tell_to_exit(1)

    launcher.reply, sys.excepthook = reply, after_fault


def _load(modules: list[str], patterns: set[tuple[str | bytes, int]], seen: Counter[tuple[str | bytes, int]]) -> None:
    for name in modules:
        if not re.match(_NEVER_LOADED, name):
            importlib.import_module(name)
    seen.update(patterns)
    # One that a single call has used may hold that call's paths.
    for pattern, flags in patterns:
        if seen[pattern, flags] > 1:
            re.compile(pattern, flags)


def _patterns() -> set[tuple[str | bytes, int]]:
    return {key[1:] for key in getattr(re, "_cache", ())}


def _reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
