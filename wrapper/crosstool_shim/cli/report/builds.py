"""Reads the journal, and finds the last build in it."""

from __future__ import annotations

import functools
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from crosstool_shim.cache.local import journal, shapes
from crosstool_shim.cache.local.store import Store
from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util import files
from crosstool_shim.util.startup.tuples import NamedTuple

#: Where no make or ninja names the build, this long with no step at work ends it.
IDLE_SECONDS = 30
_LATEST_TIME = 10**10


class StageRun(NamedTuple):
    tool: str
    arch: str
    how: str
    start_ms: int  # after its step began
    ms: int
    peak: int


class StepRecord(NamedTuple):
    at: float = 0.0
    ms: int = 0
    build: str = ""
    cwd: str = ""
    root: str = ""
    title: str = ""
    source: str = ""
    output: str = ""
    outcome: str = ""
    reason: str = ""
    avoidable_by: str = ""
    headers: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    peak: int = 0
    saved_ms: int = 0
    tool_ms: int = 0
    wait_ms: int = 0
    warm_stages: int = 0
    warm_ms: int = 0
    stages: tuple[StageRun, ...] = ()

    @property
    def end(self) -> float:
        return self.at + self.ms / 1000

    @property
    def work_ms(self) -> int:
        """Its tools' own time, or for a hit the call's."""
        return self.tool_ms or self.ms - self.wait_ms

    @property
    def project(self) -> str:
        """Bazel notes in each output base which workspace it is for."""
        base, is_bazels, _ = (self.root or self.cwd).rpartition("/execroot/")
        return (is_bazels and _workspace_of(base)) or self.root

    def shown(self, path: str) -> str:
        absolute = os.path.normpath(os.path.join(self.cwd, path))
        top = self.root or self.cwd
        return printable(absolute[len(top) + 1 :] if is_within(absolute, top) and top != "/" else absolute)

    @property
    def name(self) -> str:
        if self.source:
            return self.shown(self.source)
        return printable(self.title.partition(" ")[0]) + (f" {self.shown(self.output)}" if self.output else "")


_SHAPES: dict[str, Any] = {name: type(default) for name, default in StepRecord._field_defaults.items()}
_SHAPES.update(headers=[str], rules=[str], stages=[(str, str, str, int, int, int)])


@functools.cache
def _workspace_of(output_base: str) -> str:
    return files.read_text(f"{output_base}/DO_NOT_BUILD_HERE").strip()


def project_of(calls: Sequence[StepRecord]) -> str:
    """A link or a configure probe may run where no source shows the project, so the compiles decide."""
    compiles = [call for call in calls if call.source and call.reason != Refusal.CONFIGURE_PROBE] or calls
    for root, _ in Counter(filter(None, (call.project for call in compiles))).most_common(1):
        return root
    folders = [
        os.path.dirname(os.path.normpath(os.path.join(call.cwd, call.source or ".")))
        for call in compiles
        if call.source
    ]
    shared = os.path.commonpath(folders) if folders and all(map(os.path.isabs, folders)) else "/"
    return compiles[-1].cwd if shared == "/" else shared


def printable(text: str) -> str:
    """A file's name may hold control characters, or bytes that are not UTF-8."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def parse(line: bytes) -> StepRecord | None:
    """None for a line that a kill or a full disk cut short."""
    try:
        fields = {name: value for name, value in dict(json.loads(line)).items() if name in _SHAPES}
    except (ValueError, TypeError, RecursionError):
        return None
    if not all(shapes.fits(value, _SHAPES[name]) for name, value in fields.items()):
        return None
    call = StepRecord(**fields)
    call = call._replace(stages=tuple(map(StageRun._make, call.stages)))
    amounts = [
        call.ms,
        call.peak,
        call.saved_ms,
        call.tool_ms,
        call.wait_ms,
        call.warm_stages,
        call.warm_ms,
        *(amount for stage in call.stages for amount in stage[3:]),
    ]
    return call if 0 < call.at < _LATEST_TIME and all(0 <= each < 1 << 50 for each in amounts) else None


def read(store: Store) -> list[StepRecord]:
    present = (path for path in journal.paths(store) if store.folder and os.path.isfile(path))
    lines = (line for path in present for line in files.head(path, 4 * journal.MAX_BYTES).split(b"\n"))
    return sorted(filter(None, map(parse, lines)), key=lambda call: call.end)


def near(calls: list[StepRecord], folder: str, *, or_all: bool = True) -> list[StepRecord]:
    """Those of the project that `folder` is in or above."""
    folders = {(call.project, call.cwd) for call in calls}
    ours = {pair for pair in folders if any(is_within(folder, top) or is_within(top, folder) for top in pair if top)}
    return [call for call in calls if (call.project, call.cwd) in ours] or (calls if or_all else [])


def last_compiles(calls: Sequence[StepRecord]) -> list[StepRecord]:
    """One for each output."""
    compiles = (call for call in calls if call.source and call.title.startswith("compile"))
    return list({(call.cwd, call.output): call for call in compiles}.values())


def last_build(calls: list[StepRecord], of_project: list[StepRecord]) -> list[StepRecord]:
    if build := of_project[-1].build:
        return [call for call in calls if call.build == build]
    return list(_back_to_a_break([call for call in of_project if not call.build]))[::-1]


def _back_to_a_break(calls: list[StepRecord]) -> Iterator[StepRecord]:
    """A build makes no output twice."""
    outputs = set()
    start = calls[-1].at
    for call in reversed(calls):
        output = os.path.join(call.cwd, call.output)
        if call.end < start - IDLE_SECONDS or (call.output and output in outputs):
            return
        outputs.add(output)
        start = min(start, call.at)
        yield call
