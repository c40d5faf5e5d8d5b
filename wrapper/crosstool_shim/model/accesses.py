"""What a step turned out to depend on, and what it wrote."""

from __future__ import annotations

from collections.abc import Iterable

from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import files
from crosstool_shim.util.startup.tuples import NamedTuple

#: A larger file that a tool reads is a precompiled header, or data.
_MAX_TEXT_BYTES = 32 << 20


class ProgramRun(NamedTuple):
    """One program of a step."""

    words: list[str]
    reads: list[str]


class Accesses:
    """Paths are as the tools spelled them."""

    def __init__(self) -> None:
        #: (kind, subject) pairs, in a dict to keep their order.
        self.dependencies: dict[tuple[Dependency, str], None] = {}
        #: For each folder, the paths in it that were missing. `names` serves `dependencies.ANY_NAME`.
        self.missing: dict[str, set[str]] = {}
        self.names: set[str] = set()
        #: Each file's stamp when it was first used, and its Adler-32 where a stamp is too coarse to show a change.
        self.stamps: dict[str, str] = {}
        self.checksums: dict[str, int] = {}
        #: What was written and is still there, with its folder resolved.
        self.written: set[str] = set()
        #: The files of our own folders that one tool only read, and those that it wrote.
        self.intermediates: set[str] = set()
        self.intermediates_written: set[str] = set()
        self.runs: list[ProgramRun] = []
        #: The first reason why this record may be incomplete.
        self.trouble: Uncacheable | None = None

    def add(self, kind: Dependency, *subjects: str) -> None:
        for subject in subjects:
            self.dependencies[kind, subject] = None

    def subjects(self, *kinds: Dependency) -> list[str]:
        return list(dict.fromkeys(subject for kind, subject in self.dependencies if kind in kinds))

    def refuse(self, reason: Refusal, detail: str = "") -> None:
        self.trouble = self.trouble or Uncacheable(reason, detail)

    def add_missing(self, folder: str, paths: Iterable[str]) -> None:
        self.missing.setdefault(folder, set()).update(paths)

    def update(self, later: Accesses) -> None:
        self.dependencies.update(later.dependencies)
        for folder, paths in later.missing.items():
            self.add_missing(folder, paths)
        self.names |= later.names
        self.stamps = {**later.stamps, **self.stamps}
        self.checksums = {**later.checksums, **self.checksums}
        self.written |= later.written
        self.runs += later.runs
        self.trouble = self.trouble or later.trouble

    @property
    def words(self) -> set[str]:
        return {word for run in self.runs for word in run.words}

    def texts_read(self) -> dict[str, bytes]:
        """The files that were read, and the scripts that were run."""
        scripts = (path for path in self.subjects(Dependency.TOOL) if files.head(path, 4) != b"\x7fELF")
        paths = dict.fromkeys([*(path for run in self.runs for path in run.reads), *scripts])
        return {path: files.head(path, _MAX_TEXT_BYTES) for path in paths}
