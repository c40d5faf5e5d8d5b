"""Which uncached steps the launcher may run without Python next time."""

from __future__ import annotations

import time

from crosstool_shim.cache import history
from crosstool_shim.cache.local import stats
from crosstool_shim.config.context import Context
from crosstool_shim.model.command import Command
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util.process import Result

#: Beside a longer step Python's start does not matter, and its core and its memory are worth counting.
MAX_SECONDS = 1.0


def leave_hand_over(command: Command, context: Context) -> None:
    try:
        if context.caching:
            context.recorder.write_hand_over(context.store, [context.system], command)
    except OSError:
        pass  # With no record, the next call starts Python too.
    context.recorder.give_up()


def leave_run(step: Step, result: Result, context: Context) -> None:
    """After the step has run."""
    is_quick = not result.status and time.time() - context.activity.began < MAX_SECONDS
    # Python gives a tool a terminal of its own, waits for shared names, and reads a depfile afterwards.
    needs_python = (
        context.system.terminal_columns() is not None
        or step.shared_names
        or step.holds_output
        or (step.possible_inputs and step.possible_inputs.depfile)
    )
    wanted = context.recorder.is_on and context.caching and step.stands_alone
    if wanted and isinstance(step.caching, Uncacheable) and is_quick and not needs_python:
        output = next(iter(step.outputs.values()), "")
        try:
            context.recorder.write_run(
                context.store, [context.system], step, step.caching.reason, output and history.name_for(output)
            )
        except OSError:
            pass
        if evicted := context.store.settle():
            stats.add(context.store, {stats.EVICTED: evicted})
    context.recorder.give_up()
