"""What a back end expands a compile into."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Mapping, Sequence

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Command
from crosstool_shim.model.warm import WarmOffer
from crosstool_shim.util.process import Background, Result
from crosstool_shim.util.startup.hints import TYPE_CHECKING, Protocol
from crosstool_shim.util.startup.tuples import NamedTuple

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from crosstool_shim.model.ties import IsSearchable

FOLDER_DESCRIPTOR = 199
#: The stages' files have the same names in every process, so no temporary name can make two results differ.
FOLDER = f"/proc/self/fd/{FOLDER_DESCRIPTOR}"
#: An output with this suffix is only evidence for a later compile. No path in it can reach an object.
EVIDENCE = ".evidence"

#: An action's result, and what that rests on.
Observed = tuple[Result, Accesses]
#: Yields each tool that it starts, and is sent that tool's result.
Tools = Generator[Background, Result, Observed]


class PathWord(NamedTuple):
    """A word that names a file, and so moves with its checkout. Any other word is text, which does not."""

    option: str
    path: str


def typed(argv: Sequence[str], path_options: Collection[str], paths: Collection[str] = ()) -> list[str | PathWord]:
    """The program is a path. So are `paths`, and the values of `path_options`."""
    words: list[str | PathWord] = []
    for before, word in zip([None, *argv], argv, strict=False):
        start, slash, rest = word.partition("/")
        if before is None or before in path_options or word in paths:
            words.append(PathWord("", word))
        elif slash and (start in path_options or start.removesuffix("=") in path_options):
            words.append(PathWord(start, slash + rest))
        else:
            words.append(word)
    return words


class StageInputs(NamedTuple):
    """What is known of a stage's inputs before it runs. The observer shows the rest."""

    words: Sequence[str | PathWord]
    texts: Sequence[bytes] = ()  # a checkout's path in a line marker does not count
    is_searchable: IsSearchable | None = None  # without it, no other checkout gets the result


class RemoteCommand(NamedTuple):
    """A stage in a form that gives the same bytes on any machine that gets its programs."""

    commands: Sequence[Sequence[str]]
    reads: Sequence[str]  # all under FOLDER
    folders: Mapping[str, str] = {}  # a variable, and the folder of the tool's own data that it names
    env: Mapping[str, str] = {}
    #: Given what it printed and made there, whether it would have done the same here.
    is_exact: Callable[[Result, Sequence[bytes]], bool] = lambda result, outputs: True
    found: Accesses | None = None  # what its commands follow from, beside the files that are sent
    #: Files from outside FOLDER, by their places in it, and the folder that the commands run in.
    copies: Mapping[str, str] = {}
    cwd: str = "/"
    #: Where those differ from the action's: one for each of its outputs, and then any that only `is_exact` reads.
    outputs: Sequence[str] = ()


class Guess(NamedTuple):
    """Few edits change some small files, so their readers may start on the copy from the last compile."""

    #: What tells this compile's file from another's. None if a guess is not worth its risk.
    question: Callable[[], Sequence[str] | None]
    #: The files that must be there before the question is asked.
    needs: Sequence[str] = ()
    #: Its readers open it only after much of their work. With no guess they start all the same, and are held there.
    is_opened_late: bool = False
    #: Gives the file as its writer has it so far, once that is likely to be all of it.
    draft: Callable[[], bytes | None] = lambda: None


class Pause(NamedTuple):
    """A point at which a tool waits, with all that it has written so far in its files."""

    after_closing: str  # the end of a file's name
    #: Given the result so far. If it says no, the tool ends there, and that is its result.
    goes_on: Callable[[Result], bool]


class Workshop(Protocol):
    """What a strategy can ask for. Its tools run on this machine, one at a time, on its action's core."""

    def run(self, action: Action, pause: Pause | None = None) -> Tools: ...

    def restore(self, action: Action) -> Observed | None:
        """Writes its outputs, if they are in the cache."""

    def save(self, action: Action, found: Accesses) -> None: ...

    def idle_cores(self, most: int) -> AbstractContextManager[int]:
        """Holds as many further cores as the budget has free."""

    def count(self, name: str) -> None: ...


class Action(NamedTuple):
    """A compile or a link, or one part of a compile. It has one of `argv`, `work`, `expand` and `guess`.

    It waits for each earlier action that writes a file which it reads.
    """

    name: str
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    #: A tool to run.
    argv: Sequence[str] = ()
    #: Or something to do in this process.
    work: Callable[[], None] | None = None
    #: Or the actions that take its place, once they can be known. It is given the result of each read file's writer.
    #: Beside `argv` and `inputs`, it is used if the cache lacks that tool's result.
    expand: Callable[[Mapping[str, Result]], Sequence[Action]] | None = None
    #: Or a copy of the one file that it reads, which the scheduler may guess.
    guess: Guess | None = None

    #: For `shim report`.
    tool: str = ""
    arch: str = ""
    cwd: str = ""
    #: Variables that only make its tool quicker. They are no part of its key.
    tuning: Mapping[str, str] = {}
    #: Applied to what it prints.
    shown: Callable[[bytes], bytes] = bytes
    #: Its usual time, as a multiple of a preprocessor's. The longest chain of actions starts first.
    cost: float = 0
    #: A guess at its peak memory, until one has been measured. None for one that must never wait for the budget.
    likely_bytes: Callable[[], int | None] = lambda: 0
    #: For one whose result is cached. It covers every file of `reads`.
    inputs: Callable[[], StageInputs] | None = None
    #: For one that is worth sending away. It gives None if it must stay.
    remote_command: Callable[[], RemoteCommand | None] | None = None
    #: For one that can skip headers which were parsed before.
    warm: WarmOffer | None = None
    #: For one that may get its tool's result in a quicker way than by running `argv`.
    strategy: Callable[[Workshop], Tools] | None = None


class Pipeline(NamedTuple):
    actions: Sequence[Action]  # in the driver's order, which is that of the diagnostics
    env: Mapping[str, str]
    prelude: bytes  # the driver's own warnings
    #: Whether a failed stage's message is all that the driver would say. If not, the plain command runs.
    is_final: Callable[[bytes], bool]
    #: The plain command with the same ids, for comparison. None if those can't be made the same.
    reference: Callable[[], Command | None]
    needs_own_tmpdir: bool = False
