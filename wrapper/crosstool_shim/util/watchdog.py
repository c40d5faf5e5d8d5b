"""Outlives the shim if that alone is killed, to deal with the tool that it was running.

While the shim lives this is a shell that waits on a pipe, which costs far less than a second Python.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Sequence

from crosstool_shim.util import process_table, signals

#: The tool is stopped at once, so that it starts nothing while Python does.
_SCRIPT = 'read tool; read _; [ "$1" = end ] && kill -STOP "$tool"; shift; exec "$@" "$tool"'
_PROGRAM = (
    "import sys; sys.path.append(sys.argv[1]); from crosstool_shim.util.watchdog import main; main(*sys.argv[2:])"
)
#: The outputs of the step that is running, each with its mtime from before. One that differs is only partly written.
outputs: dict[str, int] = {}


class Watchdog:
    def __init__(self, errors: int | None, locks: Sequence[int] = ()) -> None:
        """It ends the tool and all below it. With `locks` it holds those instead, until the tool has ended.

        It starts before the tool, since we may be killed before we can name that. The tool is then found by its
        standard error, which is our descriptor `errors`.
        """
        self._process = self._pipe = 0
        top = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
        task = "wait" if locks else "end"
        stream = "" if errors is None else process_table.stream(os.getpid(), errors)
        written = [word for path, modified in outputs.items() for word in (path, str(modified))]
        python = [sys.executable, "-IS", "-c", _PROGRAM, top, task, stream, *written]
        argv = ["sh", "-c", _SCRIPT, "shim-watchdog", task, *python]
        try:
            reader, self._pipe = os.pipe()
        except OSError:
            return  # The tool runs without one.
        actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_DUP2, reader, 0)]
        actions += [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
        actions += [
            (os.POSIX_SPAWN_DUP2, lock, max(reader, self._pipe, *locks) + 1 + n) for n, lock in enumerate(locks)
        ]
        try:
            loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
            self._process = os.posix_spawn("/bin/sh", argv, loader, file_actions=actions)
        except OSError:
            pass
        finally:
            os.close(reader)

    def watch(self, tool: int) -> None:
        try:
            if self._process:
                os.write(self._pipe, b"%d\n" % tool)
        except OSError:
            pass  # Someone has ended it.

    def dismiss(self) -> None:
        if self._process:
            os.kill(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)
        if self._pipe:
            os.close(self._pipe)
        self._process = self._pipe = 0


def modified_at(path: str) -> int:
    """0 for what is no regular file."""
    return os.lstat(path).st_mtime_ns if os.path.isfile(path) and not os.path.islink(path) else 0


def main(action: str, stream: str, *words: str) -> None:
    *written, named = words
    tool = int(named) if named else _first_to_write_to(stream)
    if tool and action == "end":
        signals.frozen_tree(tool)
        for path, before in zip(written[::2], written[1::2], strict=True):
            if modified_at(path) not in (0, int(before)):
                os.unlink(path)
        signals.end_tree(tool, signal.SIGKILL)
    while tool and process_table.is_running(tool):
        time.sleep(0.02)


def _first_to_write_to(stream: str) -> int:
    """0 if there is none."""
    writers = [pid for pid in process_table.pids() if stream and process_table.stream(pid, 2) == stream]
    statuses = filter(None, map(process_table.status, writers))
    return next((each.pid for each in statuses if each.parent not in writers), 0)
