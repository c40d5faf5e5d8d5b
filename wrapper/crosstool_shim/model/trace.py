"""The record of what was decided for one call, and why."""

from __future__ import annotations

from crosstool_shim.model.changes import ChangeClass
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.tuples import NamedTuple


class Change(NamedTuple):
    rule: str
    source: str  # file:line
    reason: str
    before: list[str]
    after: list[str]
    kind: ChangeClass
    error: str = ""  # of one that waits: the failure that it waits for
    spells_a_rule: bool = False  # it only puts a rule's own words as the compiler takes them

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
        #: Those that would follow if the command failed. They are known only where the trace is wanted.
        self.waiting: list[Change] = []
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

    def undone(self) -> Undoing:
        """For a plan that is only tried. On leaving it, the trace is as it was."""
        return Undoing(self)


class Undoing:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def __enter__(self) -> Trace:
        """The result gets what is noted from now on."""
        self._before = vars(self._trace).copy()
        vars(self._trace).update(vars(Trace(wanted=False)))
        self._noted = Trace()
        return self._noted

    def __exit__(self, *_: object) -> None:
        vars(self._noted).update(vars(self._trace))
        vars(self._trace).update(self._before)
