"""Decides whether the launcher may repeat a call without Python. The answer is no, but for these three kinds."""

from __future__ import annotations

import time

from crosstool_shim.cache import history
from crosstool_shim.cache.launcher import replays
from crosstool_shim.cache.launcher.replays import Locks, Replay
from crosstool_shim.cache.steps import StepResult
from crosstool_shim.config.context import Context
from crosstool_shim.model.command import Command
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import environment

#: Beside a longer step Python's start does not matter, and its core and its memory are worth counting.
MAX_SECONDS = 1.0


def after_step(step: Step, outcome: StepResult, locks: Locks, context: Context) -> Replay | None:
    """A result that is in the cache, or a quick command that needs nothing of ours."""
    # The next hit must start Python, which tries the upload again.
    is_unsent = context.cache.shared and context.cache.shared.is_behind
    if outcome.result.status or is_unsent or not (context.recorder.is_on and context.caching):
        return None
    if outcome.stored:
        return replays.of_hit(outcome.stored, locks, context.activity.about_step, context.store)
    if not (isinstance(step.caching, Uncacheable) and step.stands_alone):
        return None
    # Python gives a tool a terminal of its own, waits for the budget and for shared names, and reads a depfile.
    needs_python = (
        context.system.terminal_columns() is not None
        or (step.likely_bytes and context.system.is_under_run())
        or step.shared_names
        or step.holds_output
        or (step.possible_inputs and step.possible_inputs.depfile)
        or environment.assigned
    )
    if needs_python or time.time() - context.activity.began >= MAX_SECONDS:
        return None
    noted = history.name_for(next(iter(step.outputs.values()))) if step.outputs else ""
    return replays.of_run(step, step.caching.reason, noted, locks, context.activity.about_step, context.store)


def before_hand_over(command: Command, context: Context) -> Replay | None:
    """A command that replaces our process. A record holds no value of the caller's."""
    is_ours = not command.env or (
        command.compilers and not environment.others_preloaded(command.env.get("LD_PRELOAD", ""))
    )
    is_wanted = context.recorder.is_on and context.caching and is_ours and not environment.assigned
    return replays.of_hand_over(command, context.store) if is_wanted else None
