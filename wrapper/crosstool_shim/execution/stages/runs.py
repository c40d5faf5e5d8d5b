"""Running a stage: one tool after another, while the scheduler waits for each."""

from __future__ import annotations

import os
import signal
from collections import Counter
from collections.abc import Callable, Generator, Mapping

from crosstool_shim.config.context import Context
from crosstool_shim.execution.observer.observation import Observation
from crosstool_shim.model.pipeline import FOLDER, Pause, Pipeline, Tools
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files
from crosstool_shim.util.process import Background, Result
from crosstool_shim.util.startup.tuples import NamedTuple

#: The observer's pause.h reads it.
_PAUSE = "SHIM_PAUSE"


class Compile(NamedTuple):
    """What the stages of one compile share."""

    source: str  # tells its stages from another compile's
    pipeline: Pipeline
    observation: Observation
    context: Context
    counts: Counter[str]


def observed(
    observation: Observation,
    program: str,
    env: Mapping[str, str],
    start: Callable[[Mapping[str, str]], Background],
    pause: Pause | None = None,
) -> Tools:
    """`start` is given `env` with the observer's own variables."""
    verdict = f"{FOLDER}/verdict-{os.urandom(4).hex()}"
    watch = observation.watch(program, {**env, _PAUSE: f"{pause.after_closing} {verdict}"} if pause else env)
    tool = start(watch.env)
    result = yield from _with_pause(tool, pause, verdict) if pause else _to_its_end(tool)
    watch.without_refusals(result.stderr)
    found = observation.read(watch)
    if watch.was_refused:
        raise Unsplittable(Unsplit.STAGE_FAILED)
    return result, found


def _to_its_end(tool: Background) -> Generator[Background, Result, Result]:
    return (yield tool)


def _with_pause(tool: Background, pause: Pause, verdict: str) -> Generator[Background, Result, Result]:
    tool.awaits_pause = True
    result = yield tool
    if tool.awaits_pause:
        return result  # It ended before it got there.
    try:
        files.write_atomically(verdict, b"go on" if pause.goes_on(result) else b"")
    except BaseException:
        tool.end(signal.SIGKILL)
        raise
    return (yield tool)
