"""What a back end hands to the runner."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from crosstool_shim.errors import Uncacheable
from crosstool_shim.found import Discovery
from crosstool_shim.reach import Reach
from crosstool_shim.system.process import Result
from crosstool_shim.system.scratch import Scratch
from crosstool_shim.tuples import NamedTuple

if TYPE_CHECKING:
    from crosstool_shim.cache.entry import Entry
    from crosstool_shim.discovery.observation import Observation
    from crosstool_shim.pipeline import Pipeline

#: The roles of outputs. BESIDE starts that of a file which is named after the main one, and its name's end follows.
DEPFILE, BESIDE = "depfile", "beside "
BESIDE_ENDING = r"[._-][^/\0]*"


class Command(NamedTuple):
    argv: list[str]
    env: Mapping[str, str] = {}
    files: Mapping[str, str] = {}  # written first: path to text
    copies: Mapping[str, str] = {}  # made first: path to original
    called: str = ""  # the name that the tool sees, where that is not its path
    needs_own_tmpdir: bool = False  # it names its temporary files by its process id

    def env_in(self, scratch: Scratch) -> dict[str, str]:
        return {**scratch.lend(), **self.env} if self.needs_own_tmpdir else dict(self.env)

    def prepare(self) -> None:
        for path, text in self.files.items():
            with open(path, "wb") as file:
                file.write(os.fsencode(text))
        for path, original in self.copies.items():
            import shutil

            shutil.copyfile(original, path)


class Depfile(NamedTuple):
    path: str
    target: str  # as it is written in the file
    styles: Sequence[str] = ()  # how its lines may be broken, the likeliest first


class Recipe(Protocol):
    """How to cache a step. Any method may raise `Uncacheable`."""

    epoch: int

    def key_fields(self) -> dict[str, str]:
        """All that is known before the step runs, labelled so that `shim why` can name what changed."""

    def unit(self) -> str:
        """What tells this step from the same step in another project."""

    def watched(self, commands: Sequence[Command]) -> Sequence[Command]:
        """The commands, with what they need to leave evidence for `complete`."""

    def complete(self, found: Discovery, outputs: Mapping[str, bytes], messages: str) -> None:
        """Adds the conditions that watching can't show."""

    def confirm(self, entry: Entry, outputs: Mapping[str, bytes]) -> Discovery:
        """The conditions that an entry of the first epoch lacks."""


class Expansion(Protocol):
    """How a step that has missed becomes its stages."""

    folder: str  # where their files go

    def pipeline(self, observation: Observation) -> Pipeline:
        """Raises `Unsplittable`."""

    def abandon(self) -> None:
        """The plain command is about to run."""


class Step(NamedTuple):
    title: str
    commands: Sequence[Command]
    caching: Recipe | Uncacheable
    outputs: Mapping[str, str] = {}  # role to path; the first is the main one
    depfile: Depfile | None = None
    finish: Callable[[Discovery | None], None] | None = None  # done in process, after the commands succeed
    advise: Callable[[Result], list[str]] | None = None
    after_failure: bool = False  # runs even if an earlier step failed, as gcc's next source does
    expand: Callable[[], Expansion] | None = None
    reach: Reach | None = None  # what it may read, which generators must leave alone
    shared_names: Sequence[str] = ()  # of intermediate files, which another step may write too
    hands_over: bool = False  # nothing is left for us to do, so the tool may replace our process
    stands_alone: bool = False  # one command, which needs no file, variable or temporary folder of ours

    @property
    def paths_by_role(self) -> dict[str, str]:
        return {**self.outputs, **({DEPFILE: self.depfile.path} if self.depfile else {})}
