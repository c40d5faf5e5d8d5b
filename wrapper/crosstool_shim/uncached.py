"""Which uncached steps the launcher may run without Python next time."""

from __future__ import annotations

import contextlib
import time

from crosstool_shim.cache import history
from crosstool_shim.context import Context
from crosstool_shim.errors import Uncacheable
from crosstool_shim.plan import Step
from crosstool_shim.storage import stats
from crosstool_shim.system.process import Result

#: Beside a longer step Python's start does not matter, and its core and its memory are worth counting.
MAX_SECONDS = 1.0


def leave_hand_over(step: Step, context: Context) -> None:
    try:
        if context.caching:
            context.recorder.write_hand_over(context.store, [context.system], step.commands[0])
    except OSError:
        pass  # Python answers next time too.
    context.recorder.give_up()


def leave_run(step: Step, result: Result, context: Context) -> None:
    """After the step has run."""
    is_quick = not result.status and time.time() - context.activity.began < MAX_SECONDS
    # Python gives a tool a terminal of its own, waits for shared names, and reads a depfile afterwards.
    needs_python = (
        context.system.terminal_columns() is not None or step.shared_names or (step.reach and step.reach.depfile)
    )
    wanted = context.recorder.is_on and context.caching and step.stands_alone
    if wanted and isinstance(step.caching, Uncacheable) and is_quick and not needs_python:
        output = next(iter(step.outputs.values()), "")
        with contextlib.suppress(OSError):
            context.recorder.write_run(
                context.store, [context.system], step, step.caching.counter, output and history.name_for(output)
            )
        if evicted := context.store.settle():
            stats.add(context.store, {stats.EVICTED: evicted})
    context.recorder.give_up()
