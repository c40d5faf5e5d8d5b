"""Which uncached steps the launcher may run without Python next time."""

from __future__ import annotations

import time

from crosstool_shim.cache import history
from crosstool_shim.context import Context
from crosstool_shim.errors import Uncacheable
from crosstool_shim.plan import Step
from crosstool_shim.replay_records import recorder
from crosstool_shim.storage import stats
from crosstool_shim.system.process import Result

#: A trial that fails is run again, and beside a longer step Python's start does not matter.
MAX_TRIAL_SECONDS = 1.0


def leave_hand_over(step: Step, context: Context) -> None:
    try:
        if context.caching:
            recorder.current.write_hand_over(context.store, step.commands[0])
    except OSError:
        pass  # Python answers next time too.
    recorder.current.give_up()


def leave_trial(step: Step, result: Result, context: Context) -> None:
    """After the step has run."""
    if recorder.current.is_on and context.caching and step.can_run_twice and isinstance(step.caching, Uncacheable):
        quick = time.time() - context.activity.began < MAX_TRIAL_SECONDS
        guarded = step.shared_names or (step.reach and (step.reach.depfile or context.settings.generators))
        if result.status or result.stderr or not quick or guarded:
            recorder.current.forget()
        else:
            output = next(iter(step.outputs.values()), "")
            try:
                recorder.current.write_trial(
                    context.store, step, step.caching.counter, output and history.name_for(output)
                )
            except OSError:
                pass
            if evicted := context.store.settle():
                stats.add(context.store, {stats.EVICTED: evicted})
    recorder.current.give_up()
