"""Runs a step that is not split, as a graph of one action."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence

from crosstool_shim.config import project
from crosstool_shim.config.context import Context
from crosstool_shim.execution.stages.budget import Budget
from crosstool_shim.execution.stages.peaks import Peaks
from crosstool_shim.execution.stages.scheduler import Scheduler
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import Action, Observed
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import StageOutcome
from crosstool_shim.util import environment
from crosstool_shim.util.process import Result


class Foreground:
    """An executor, and its one run. The tool has the caller's streams, so nothing else runs beside it."""

    outcome, is_our_descendant, descriptors = StageOutcome.RAN, True, ()

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self.observed: Observed | None = None

    def has_room(self) -> bool:
        return True

    def start(self, action: Action) -> Foreground:
        return self

    def step(self, readable: Collection[int]) -> bool:
        self.observed = self._work(), Accesses()
        return True

    def end(self, signal_number: int) -> bool:
        return True


def run(step: Step, argv: Sequence[str], work: Callable[[], Result], context: Context) -> Result:
    """Only under `shim run` does it wait for a core and for memory. distcc and icecc compile elsewhere."""
    waits = step.likely_bytes and context.system.is_under_run() and os.path.basename(argv[0]) not in ("distcc", "icecc")
    paths = step.possible_inputs.sources if step.possible_inputs else [step.name]
    unit = " ".join([project.name_of(context.settings), *map(context.base_dirs.project_path, paths)]) if waits else ""
    peaks = Peaks(context.store, unit, group=f"{os.environ.get(environment.RUN_JOURNAL)} {step.likely_bytes}")
    action = Action(step.title, argv=argv, likely_bytes=lambda: step.likely_bytes if waits else None)
    budget, activity = Budget(context.lock_dir, context.settings), context.activity

    def note(action: Action, observed: Observed, how: StageOutcome, began: float) -> None:
        activity.add_tool_time(began)

    return Scheduler([action], [Foreground(work)], budget, peaks, note, show=activity.show).run()
