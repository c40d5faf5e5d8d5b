"""The record of what was decided for one call, and why."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from crosstool_shim.model.arguments import Arg, words_of
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.tuples import NamedTuple


class Change(NamedTuple):
    rule: str
    source: str  # file:line
    reason: str
    before: list[str]
    after: list[str]

    def __str__(self) -> str:
        import shlex

        before, after = shlex.join(self.before), shlex.join(self.after)
        return f"replace {before} by {after}" if before and after else f"add {after}" if after else f"remove {before}"


class Role(StrEnum):
    """What a compiler was chosen for."""

    NAMED = "compiler"
    HOST = "host compiler"
    CUDA = "CUDA compiler"
    HIP = "HIP compiler"
    SYCL = "SYCL compiler"


class Choice(NamedTuple):
    role: Role
    path: str
    version: str
    why: str


class Verdict(NamedTuple):
    """What became of one rule for one compiler."""

    rule: str
    compiler: str
    fired: bool
    why: str


class Trace:
    def __init__(self, *, wanted: bool = False) -> None:
        #: Whether anyone will read it, so that facts are worth probing just to be shown.
        self.wanted = wanted
        self.changes: list[Change] = []
        self.choices: list[Choice] = []
        self.verdicts: list[Verdict] = []
        self.warnings: list[str] = []
        self.show_commands = False

    def chose(self, choice: Choice) -> None:
        if choice not in self.choices:
            self.choices.append(choice)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def translated(self, name: str, reason: str, before: Iterable[Arg], after: Iterable[str]) -> None:
        """A change that a back end makes. Its source is the line that made it."""
        old, new = words_of(before), list(after)
        if old != new:
            caller = sys._getframe(1)
            self.changes.append(Change(name, f"{caller.f_code.co_filename}:{caller.f_lineno}", reason, old, new))
