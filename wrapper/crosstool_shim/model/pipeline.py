"""What a back end expands a compile into."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Command
from crosstool_shim.model.warm import WarmOffer
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.tuples import NamedTuple

FOLDER_DESCRIPTOR = 199
#: The stages' files have the same names in every process, so no temporary name can make two results differ.
FOLDER = f"/proc/self/fd/{FOLDER_DESCRIPTOR}"


class StageInputs(NamedTuple):
    """What is known of a stage's inputs before it runs. The observer shows the rest."""

    words: Sequence[str]
    texts: Sequence[bytes] = ()  # a checkout's path in a line marker does not count
    portable: bool = True  # False where a path may get into the result unseen


class RemoteCommand(NamedTuple):
    """A stage in a form that gives the same bytes on any machine that gets its programs."""

    commands: Sequence[Sequence[str]]
    reads: Sequence[str]  # all under FOLDER
    folders: Mapping[str, str] = {}  # a variable, and the folder of the tool's own data that it names
    env: Mapping[str, str] = {}
    #: Given what it printed and made there, whether it would have done the same here.
    is_exact: Callable[[Result, Sequence[bytes]], bool] = lambda result, outputs: True
    found: Accesses | None = None  # what its commands follow from, beside the files that are sent


class LateInput(NamedTuple):
    """A file that a tool opens only after much of its work. So it can start early, and the observer holds it there."""

    path: str  # the stage's `prepare` must put it in place in one step
    writer: Stage  # the tool starts beside this one
    settling: Stage  # the one in the stage's `after` that it need not wait for


class Stage:
    def __init__(self, name: str, argv: Sequence[str] = (), after: Sequence[Stage] = ()) -> None:
        self.name = name
        #: For `shim report`.
        self.tool, self.arch = name, ""
        self.argv = list(argv)
        self.after = list(after)
        self.outputs: list[str] = []
        #: The intermediate files that its key covers, and that its command does not name.
        self.also_reads: list[str] = []
        self.is_stored = True
        self.cwd = ""
        #: Variables that only make its tool quicker. They are no part of its key.
        self.tuning: Mapping[str, str] = {}
        #: Runs in process once all before it is done. If it returns False, there is no tool to run.
        self.prepare: Callable[[], bool] = lambda: bool(self.argv)
        self.inputs: Callable[[], StageInputs] | None = None
        #: Given what it read and its outputs, whether those hold no path that a search would miss.
        self.is_portable: Callable[[Accesses, Sequence[bytes]], bool] = lambda found, outputs: True
        #: For a stage that is worth sending away. It gives None for one that must stay.
        self.remote_command: Callable[[], RemoteCommand | None] | None = None
        #: For a stage that can skip headers which were parsed before.
        self.warm: WarmOffer | None = None
        self.late_input: LateInput | None = None
        #: Set once it is over.
        self.result = Result(0)
        #: Applied to what it prints.
        self.shown: Callable[[bytes], bytes] = bytes
        #: Those with the most work behind them start first.
        self.urgency = 0
        #: Whether one of its inputs is a guess that has not been confirmed yet.
        self.is_guessing = False
        #: A guess at its peak memory, until one has been measured.
        self.likely_bytes: Callable[[], int] = lambda: 0


class WrongGuess(Exception):
    """From a stage's `prepare`: these later stages had a wrong input. They run again, with all that follows."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        super().__init__()
        self.stages = stages


class Pipeline(NamedTuple):
    stages: list[Stage]  # in the driver's order, which is that of the diagnostics
    env: Mapping[str, str]
    prelude: bytes  # the driver's own warnings
    #: Whether a failed stage's message is all that the driver would say. If not, the plain command runs.
    is_final: Callable[[bytes], bool]
    #: The plain command with the same ids, for comparison. None if those can't be made the same.
    reference: Callable[[], Command | None]
    needs_own_tmpdir: bool = False
