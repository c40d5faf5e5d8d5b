"""Runs a plan. It knows steps, and no compiler."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from crosstool_shim import depfiles, uncached
from crosstool_shim.cache import recording, steps
from crosstool_shim.cache.steps import CachedStep, Outcome
from crosstool_shim.context import Context
from crosstool_shim.errors import Uncacheable, UserError, is_debugging, own_fault, say
from crosstool_shim.execution import Execution
from crosstool_shim.found import Discovery
from crosstool_shim.generation.guard import Guard
from crosstool_shim.plan import Command, Step
from crosstool_shim.storage import journal, stats
from crosstool_shim.system import file_clock, files, process
from crosstool_shim.system.process import Result

if TYPE_CHECKING:
    from crosstool_shim.remote.shared_cache import SharedCache


def run(plan: Sequence[Step], context: Context, report: Callable[[list[str]], None]) -> int:
    """The exit status. `report` gets a line for each step that ran, before the process ends."""
    summaries: list[str] = []
    status = 0
    for step in plan:
        if status < 0 or (status and not step.after_failure):
            break
        execution = Execution(step, context)
        try:
            if len(plan) == 1 and step.hands_over:
                _hand_over(step, context, report)
            result, summary = _run_noted(execution, context)
        except (UserError, BrokenPipeError):
            raise
        except Exception as error:
            result, summary = _after_fault(error, execution, context), "not cached: the shim met a fault of its own"
        summaries.append(summary)
        if result.status:
            advise(step, result)
            status = result.status
    _whatever_happens(lambda: report(summaries))
    return status


def _after_fault(error: Exception, execution: Execution, context: Context) -> Result:
    """The plan is sound, so its commands still build the right program."""
    if is_debugging() and not isinstance(error, OSError):
        raise error
    if execution.result is None and context.settings.generators and not execution.is_admitted:
        raise own_fault(error, "the generators in your settings may not have run")
    _whatever_happens(lambda: stats.add(context.store, {f"{stats.TROUBLE}.internal_error": 1}))
    if not isinstance(error, OSError):
        say(f"a fault of our own ({error!r}), so this is not cached. SHIM_DEBUG=1 shows more.")
    return execution.result or execution.run_bare()


def _hand_over(step: Step, context: Context, report: Callable[[list[str]], None]) -> None:
    if isinstance(step.caching, Uncacheable):
        uncached.leave_hand_over(step, context)
        report([_refuse(step, step.caching, context).summary])
        context.scratch.remove()
        process.replace_self(step.commands[0].argv, dict(step.commands[0].env), step.commands[0].called)


def _run_noted(execution: Execution, context: Context) -> tuple[Result, str]:
    step = execution.step
    context.activity = _begin(step, context)
    result, summary, notes = _run_guarded(execution, context)
    execution.result = result
    if context.shared_cache and result.status >= 0:
        _whatever_happens(context.shared_cache.close)
    if context.caching and (step.outputs or step.reach):
        context.activity.fields.update(notes)
        journal.append(context.store, context.activity)
    return result, summary


def _begin(step: Step, context: Context) -> journal.Activity:
    activity, trace = journal.Activity(), context.trace
    fired = [*(verdict.rule for verdict in trace.verdicts if verdict.fired), *(each.rule for each in trace.changes)]
    activity.fields = {
        "cwd": context.places.cwd,
        "root": context.places.root or "",
        "title": step.title,
        "source": step.reach.sources[0] if step.reach and len(step.reach.sources) == 1 else "",
        "output": next(iter(step.outputs.values()), ""),
        "rules": list(dict.fromkeys(fired)),
    }
    context.recorder.journal_fields = dict(activity.fields)
    return activity


def _run_guarded(execution: Execution, context: Context) -> Outcome:
    step = execution.step
    if step.reach is None or context.is_nested:
        execution.is_admitted = True
        return _run_step(execution, context)
    guard = Guard(step.reach, context)
    try:
        guard.enter(step.shared_names)
        execution.is_admitted = True
        outcome = _run_step(execution, context)
        if not outcome.result.status and guard.must_run_again():
            execution.result = None
            outcome = _run_step(execution, context)
        if not outcome.result.status:
            guard.extend_depfile()
        return outcome
    finally:
        guard.leave()


def _run_step(execution: Execution, context: Context) -> Outcome:
    step = execution.step
    refusal = step.caching if context.caching else Uncacheable("cache_off")
    if not isinstance(recipe := refusal, Uncacheable):

        def execute(commands: Sequence[Command]) -> tuple[Result, Discovery]:
            result, found = execution.run_observed(commands)
            _report_changed(lambda: list(recording.edited(found)))
            return result, found

        try:
            if any(path.startswith(context.scratch.prefix) for path in step.outputs.values()):
                steps.guarded(context.scratch.make)
            return CachedStep(step, recipe, context).run(execute, lambda: _open_shared_cache(context))
        except Uncacheable as error:
            refusal = error
    assert isinstance(refusal, Uncacheable)
    context.recorder.end_planning()
    refused = _refuse(step, refusal, context)
    depfile = step.reach.depfile if step.reach else ""
    mark = file_clock.new_file_in(os.path.dirname(depfile) or ".") if depfile else None
    result = execution.run()
    uncached.leave_run(step, result, context)
    if mark:
        from crosstool_shim.generation import undeclared

        listed = depfiles.prerequisites(files.read_text(depfile))[1:]
        lasting = (path for path in listed if not path.startswith(context.scratch.prefix))
        _report_changed(lambda: list(undeclared.written_since(mark, lasting)))
    return refused._replace(result=result)


def _open_shared_cache(context: Context) -> SharedCache | None:
    if context.settings.text("remote.cache") and not context.shared_cache:
        from crosstool_shim.remote.shared_cache import SharedCache

        context.shared_cache = SharedCache(context.settings, context.store)
    return context.shared_cache


def _report_changed(find: Callable[[], list[str]]) -> None:
    def report() -> None:
        if changed := find():
            from crosstool_shim.generation import undeclared

            undeclared.report(changed)

    _whatever_happens(report)


def _refuse(step: Step, refusal: Uncacheable, context: Context) -> Outcome:
    return steps.refused(step, refusal if context.caching else Uncacheable("cache_off"), context.store, context.places)


def advise(step: Step, result: Result) -> None:
    def say_all() -> None:
        for piece in step.advise(result) if step.advise else ():
            say(piece)

    _whatever_happens(say_all)


def _whatever_happens(work: Callable[[], object]) -> None:
    """For what a build can do without."""
    try:
        work()
    except Exception as error:
        if is_debugging() and not isinstance(error, OSError):
            raise
