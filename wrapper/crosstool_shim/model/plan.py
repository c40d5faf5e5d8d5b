"""What a back end hands to the runner."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.key_fields import Field, Fields
from crosstool_shim.model.pipeline import Pipeline
from crosstool_shim.model.possible_inputs import PossibleInputs
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util.depfiles import Style
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import Protocol
from crosstool_shim.util.startup.tuples import NamedTuple

#: The roles of outputs. BESIDE starts that of a file which is named after the main one, and its name's end follows.
DEPFILE, BESIDE = "depfile", "beside "
BESIDE_ENDING = r"[._-][^/\0]*"


#: The path of a depfile that is printed, as under -M.
STANDARD_OUTPUT = "-"


class Depfile(NamedTuple):
    path: str
    target: str  # as it is written in the file
    styles: Sequence[Style] = ()  # how its lines may be broken, the likeliest first
    copy: str = ""  # for a printed one that `Step.finish` prints: the file that holds it


class Recipe(ABC):
    """How to cache a step. Any method may raise `Uncacheable`."""

    epoch: int

    @abstractmethod
    def key_fields(self) -> Fields:
        """All that is known before the step runs."""

    def released_key_fields(self) -> Fields:
        """As the first epoch had them."""
        return self.key_fields()

    def mappable_fields(self) -> Sequence[Field]:
        """Those that `cache.map_paths` would make the same in every checkout."""
        return ()

    def unit(self) -> str:
        """What tells this step from the same step in another project."""
        return ""

    def holds_times(self) -> bool:
        """Whether the outputs hold the times of the project's files."""
        return False

    def before_miss(self, commands: Sequence[Command]) -> Sequence[Command]:
        """The commands, with what they need to leave evidence for `complete`."""
        return commands

    def complete(self, found: Accesses, outputs: Mapping[str, bytes], messages: str) -> None:
        """Adds the dependencies that watching can't show."""
        return

    def confirm(self, entry: Entry, outputs: Mapping[str, bytes], ask: Ask) -> Accesses:
        """The dependencies that an entry of the first epoch lacks."""
        raise Uncacheable(Refusal.UNCONFIRMED)


class Expansion(Protocol):
    """How a step that has missed becomes its stages."""

    folder: str  # where their files go

    def pipeline(self, ask: Ask) -> Pipeline:
        """Raises `Unsplittable`."""

    def abandon(self) -> None:
        """The plain command is about to run."""


class Step(NamedTuple):
    title: str
    commands: Sequence[Command]
    caching: Recipe | Uncacheable
    outputs: Mapping[str, str] = {}  # role to path; the first is the main one
    depfile: Depfile | None = None
    finish: Callable[[Accesses | None], None] | None = None  # done in process, after the commands succeed
    advise: Callable[[Result], list[str]] | None = None
    repair: Callable[[Result], Repair | None] | None = None  # for a failure with these messages
    #: For one that is not cached: what a failure that can be repaired rests on, so that it need not be seen again.
    evidence: Callable[[], Accesses] | None = None
    holds_output: bool = False  # it prints its result and may be repaired, so nothing is shown until it has ended
    #: Asked when its turn comes, for the steps that take its place. They could not be planned without earlier outputs.
    replan: Callable[[], Sequence[Step]] | None = None
    after_failure: bool = False  # runs even if an earlier step failed, as gcc's next source does
    expand: Callable[[], Expansion] | None = None
    possible_inputs: PossibleInputs | None = None  # what it may read, which generators must leave alone
    shared_names: Sequence[str] = ()  # of intermediate files, which another step may write too
    hands_over: bool = False  # nothing is left for us to do, so the tool may replace our process
    stands_alone: bool = False  # one command, which needs no file, variable or temporary folder of ours
    may_fail: bool = False  # once it has worked, a failure is the answer to a question, and needs no advice
    is_probe: bool = False  # a build system's test of the compiler, which may well fail
    known_as: str = ""  # its name for `shim why`, where it has no lasting output
    parts: Sequence[str] = ()  # of a link: those names of the steps that compiled its sources
    likely_bytes: int = 0  # a guess at its peak memory; 0 for one that must never wait for memory

    @property
    def name(self) -> str:
        return self.known_as or next(iter(self.paths_by_role.values()), "")

    @property
    def paths_by_role(self) -> dict[str, str]:
        return {**self.outputs, **({DEPFILE: self.depfile.path} if self.depfile else {})}


class Repair(NamedTuple):
    steps: Sequence[Step]  # to run in place of one that has failed
    told: str  # what was changed, and why
