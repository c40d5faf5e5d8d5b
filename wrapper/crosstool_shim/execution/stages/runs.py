"""Running a stage: one tool after another, while the scheduler waits for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Mapping

from crosstool_shim.config.context import Context
from crosstool_shim.execution.observer.observation import Observation
from crosstool_shim.execution.stages.executor import Observed
from crosstool_shim.model.pipeline import Pipeline
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util.process import Background, Result
from crosstool_shim.util.startup.tuples import NamedTuple

#: Yields each tool that it starts, and is sent that tool's result. Returns the stage's, and what it rests on.
Tools = Generator[Background, Result, Observed]


class Compile(NamedTuple):
    """What the stages of one compile share."""

    source: str  # tells its stages from another compile's
    pipeline: Pipeline
    observation: Observation
    context: Context
    counts: Counter[str]


def observed(
    observation: Observation, program: str, env: Mapping[str, str], start: Callable[[Mapping[str, str]], Background]
) -> Tools:
    """`start` is given `env` with the observer's own variables."""
    watch = observation.watch(program, env)
    result = yield start(watch.env)
    watch.without_refusals(result.stderr)
    found = observation.read(watch)
    if watch.was_refused:
        raise Unsplittable(Unsplit.STAGE_FAILED)
    return result, found
