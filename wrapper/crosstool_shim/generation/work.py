"""A generator's notice on the board."""

from __future__ import annotations

import os
import time
from typing import Any

from crosstool_shim.settings.generator import Generator
from crosstool_shim.system import file_clock, files
from crosstool_shim.system.board import GENERATORS, Board, Notice

_HOLDERS = "holders"
_FORGOTTEN_SECONDS = 30 * 86400
#: Processes that one signal kills end within this of each other.
_TOGETHER_SECONDS = 0.2


class Claim:
    """Our own. The generator does not inherit the lock, since a daemon that it starts would keep it for good."""

    def __init__(self, board: Board, generator: Generator, unfinished_since: int) -> None:
        name = os.urandom(8).hex()
        self._holder = board.hold(_HOLDERS, name)
        self._notice = board.hold(GENERATORS, name)
        self._generator = generator
        self._notice.add({"generator": generator._asdict(), "since": unfinished_since})

    @property
    def lock(self) -> int:
        """A descriptor. While it is open, the generator counts as being at work."""
        return self._notice.descriptor

    def begin(self) -> None:
        base, glob = self._generator.outputs[0]
        mark = file_clock.new_file_in(base if glob else os.path.dirname(base)) or file_clock.new_file_in(
            self._generator.folder
        )
        self._notice.add({"began": mark.st_ctime_ns if mark else 1})

    def end(self, failure: str = "") -> None:
        self._notice.add({"ended": failure})
        self._notice.withdraw()
        self._holder.withdraw()


class Work:
    """Another process's, at work or left unfinished."""

    def __init__(self, board: Board, notice: Notice, posted: dict[str, Any]) -> None:
        self._board = board
        self._notice = notice
        self.generator = Generator(**posted["generator"])
        self._holder = board.find(_HOLDERS, os.path.basename(notice.path))
        self._had_failed = bool(self._fields().get("ended"))
        self._holder_seen: float | None = None
        self._outlived_holder = False

    def _fields(self) -> dict[str, Any]:
        return {name: value for line in self._notice.lines() for name, value in line.items()}

    @property
    def is_live(self) -> bool:
        return self._notice.is_held() and self._fields().get("ended") != ""

    @property
    def unfinished_since(self) -> int:
        """When its outputs began to be in doubt, or 0."""
        fields = self._fields()
        gone = not os.fstat(self._notice.descriptor).st_nlink
        return 0 if gone or fields.get("ended") == "" else int(fields["since"] or fields.get("began", 0))

    def is_over(self) -> bool:
        """For a waiter to ask again and again."""
        if self._holder and self._holder.is_held():
            self._holder_seen = time.monotonic()
        if not self.is_live or self.failure:
            return True
        self._outlived_holder = time.monotonic() - (self._holder_seen or 0) > _TOGETHER_SECONDS
        return False

    @property
    def failure(self) -> str:
        """What happened while we waited. Where only the shim was killed, there is none: the generator runs again."""
        fields = self._fields()
        if (
            "ended" not in fields
            and "began" in fields
            and self._holder_seen
            and not (self._outlived_holder or self.is_live)
        ):
            return f"{self.generator.title} was killed. The next build runs it again."
        return "" if self._had_failed else str(fields.get("ended", ""))

    def forget(self) -> None:
        for notice in filter(None, (self._notice, self._holder)):
            files.remove(notice.path)


def posted(board: Board) -> list[Work]:
    found = []
    for notice in filter(None, (board.find(GENERATORS, name) for name in board.names(GENERATORS))):
        if lines := notice.lines():
            work = Work(board, notice, lines[0])
            old = time.time() - os.fstat(notice.descriptor).st_mtime > _FORGOTTEN_SECONDS
            if work.is_live or (work.unfinished_since and not old and os.path.isdir(work.generator.folder)):
                found.append(work)
            else:
                work.forget()
    return found
