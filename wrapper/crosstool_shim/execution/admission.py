"""Under `shim run`, a step that is not split waits for a core and for memory, as stages do."""

from __future__ import annotations

import os
from collections.abc import Callable

from crosstool_shim.config import project
from crosstool_shim.config.context import Context
from crosstool_shim.execution.generators.guard import open_lock_dir
from crosstool_shim.execution.stages.budget import Budget
from crosstool_shim.execution.stages.peaks import Peaks
from crosstool_shim.model.plan import Step
from crosstool_shim.util import cgroup, environment
from crosstool_shim.util.errors import say
from crosstool_shim.util.process import HeldErrors, Result

#: More than any machine has, so whoever asks for it runs alone.
_ALL_MEMORY = 1 << 50
#: A file that was edited, or built with other flags, may need more than it did.
_MARGIN = 1.15


def run(step: Step, context: Context, work: Callable[[], Result]) -> Result:
    """`work` runs a second time, and alone, if it fails while the kernel is killing for want of memory."""
    peaks = Peaks(context.store)
    paths = step.possible_inputs.sources if step.possible_inputs else [step.name]
    name = " ".join([project.name_of(context.settings), *map(context.base_dirs.project_path, paths)])
    # A file that was never measured is likely to need what others of its kind have needed in this build.
    kind = f"{os.environ.get(environment.RUN_JOURNAL)} {step.likely_bytes}"
    budget = Budget(open_lock_dir(context), context.settings, is_strict=True)

    def attempt(wanted: Callable[[], int]) -> tuple[Result, bool]:
        grant = budget.wait_for(wanted)
        kills = cgroup.kills()
        try:
            result = work()
        finally:
            budget.release(grant)
        return result, bool(result.status) and cgroup.kills() > kills

    measured = peaks.of(name)
    result, was_killed = attempt(lambda: int(measured * _MARGIN) or max(step.likely_bytes, peaks.of(kind)))
    if was_killed:
        peaks.remember(kind, max(peaks.of(kind), 2 * step.likely_bytes, result.peak_bytes))
        if HeldErrors.current:
            HeldErrors.current.release()
        say(f"memory ran out, so this runs again, alone: {step.title}")
        result, _ = attempt(lambda: _ALL_MEMORY)
    if peak := context.activity.fields.get("peak", 0):
        peaks.remember(name, peak)
        if peak > max(step.likely_bytes, peaks.of(kind)):
            peaks.remember(kind, peak)
    return result
