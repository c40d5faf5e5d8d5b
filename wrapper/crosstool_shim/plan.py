"""What a back end hands to the runner."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from crosstool_shim.errors import Uncacheable
from crosstool_shim.reach import Reach
from crosstool_shim.system.process import Result
from crosstool_shim.tuples import NamedTuple

if TYPE_CHECKING:
    from crosstool_shim.pipeline import Pipeline


class Command(NamedTuple):
    argv: list[str]
    env: Mapping[str, str] = {}
    files: Mapping[str, str] = {}  # written first: path to text
    copies: Mapping[str, str] = {}  # made first: path to original
    called: str = ""  # the name that the tool sees, where that is not its path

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


class Discovery:
    """What a step turned out to depend on. `conditions` lists the kinds."""

    def __init__(self) -> None:
        #: (kind, subject) pairs, in a dict to keep their order.
        self.conditions: dict[tuple[str, str], None] = {}
        #: The header names that were searched for, and for each folder the paths in it that were missing.
        self.names: set[str] = set()
        self.missing: dict[str, set[str]] = {}

    def add(self, kind: str, *subjects: str) -> None:
        for subject in subjects:
            self.conditions[kind, subject] = None


class Recipe(Protocol):
    """How to cache a step. Any method may raise `Uncacheable`."""

    def key_fields(self) -> dict[str, str]:
        """All that is known before the step runs, labelled so that `shim why` can name what changed."""

    def watched(self, commands: Sequence[Command]) -> Sequence[Command]:
        """The commands, with what they need to leave evidence for `discover`."""

    def discover(self) -> Discovery:
        """After a successful run of the watched commands."""

    def files_seen(self) -> list[str]:
        """What the watched commands read, as far as that is known after a failure too."""

    def preprocessed_digest(self) -> str:
        """For the rare step whose lookups can't be listed, and must be confirmed on each hit."""


class Expansion(Protocol):
    """How a step that has missed becomes its stages."""

    folder: str  # where their files go

    def pipeline(self) -> Pipeline:
        """Raises `Unsplittable`."""

    def abandon(self) -> None:
        """The plain command is about to run."""


class Step(NamedTuple):
    title: str
    commands: Sequence[Command]
    caching: Recipe | Uncacheable
    outputs: Mapping[str, str] = {}  # role to path; the first is the main one
    depfile: Depfile | None = None
    finish: Callable[[], None] | None = None  # done in process, after the commands succeed
    advise: Callable[[Result], list[str]] | None = None
    after_failure: bool = False  # runs even if an earlier step failed, as gcc's next source does
    expand: Callable[[], Expansion] | None = None
    reach: Reach | None = None  # what it may read, which generators must leave alone
    shared_names: Sequence[str] = ()  # of intermediate files, which another step may write too
    hands_over: bool = False  # nothing is left for us to do, so the tool may replace our process
    stands_alone: bool = False  # one command, which needs no file, variable or temporary folder of ours
