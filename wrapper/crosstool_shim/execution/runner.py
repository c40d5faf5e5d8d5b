"""Runs a plan. It knows steps, and no compiler."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from crosstool_shim.cache import lookup, recording
from crosstool_shim.cache.local import journal, stats
from crosstool_shim.cache.lookup import CachedStep, StepResult
from crosstool_shim.config.context import Context
from crosstool_shim.execution import uncached
from crosstool_shim.execution.generators.guard import Guard
from crosstool_shim.execution.local_run import LocalRun
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Refusal, Trouble, Uncacheable
from crosstool_shim.util import depfiles, file_clock, files, process
from crosstool_shim.util.errors import UserError, is_debugging, own_fault, say
from crosstool_shim.util.execroot import outside_sandbox
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.cache.remote.shared_cache import SharedCache


def run(plan: Sequence[Step], context: Context, report: Callable[[list[str]], None]) -> int:
    """The exit status. `report` gets a line for each step that ran, before the process ends."""
    summaries: list[str] = []
    status = 0
    for step in plan:
        if status < 0 or (status and not step.after_failure):
            break
        local = LocalRun(step, context)
        try:
            if len(plan) == 1 and step.hands_over:
                _hand_over(step, context, report)
            result, summary = _run_noted(local, context)
        except (UserError, BrokenPipeError):
            raise
        except Exception as error:
            result, summary = _after_fault(error, local, context), "not cached: the shim met a fault of its own"
        summaries.append(summary)
        if result.status:
            advise(local.step, result)
            status = result.status
    _whatever_happens(lambda: report(summaries))
    return status


def _after_fault(error: Exception, local: LocalRun, context: Context) -> Result:
    """The plan is sound, so its commands still build the right program."""
    if is_debugging() and not isinstance(error, OSError):
        raise error
    if local.result is None and context.settings.generators and not local.is_admitted:
        raise own_fault(error, "the generators in your settings may not have run")
    _whatever_happens(lambda: stats.add(context.store, {f"{stats.TROUBLE}.{Trouble.INTERNAL_ERROR}": 1}))
    if not isinstance(error, OSError):
        say(f"a fault of our own ({error!r}), so this is not cached. SHIM_DEBUG=1 shows more.")
    return local.result or local.run_bare()


def _hand_over(step: Step, context: Context, report: Callable[[list[str]], None]) -> None:
    if isinstance(step.caching, Uncacheable):
        uncached.leave_hand_over(step, context)
        report([_refuse(step, step.caching, context).summary])
        context.scratch.remove()
        process.replace_self(step.commands[0].argv, dict(step.commands[0].env), step.commands[0].called)


def _run_noted(local: LocalRun, context: Context) -> tuple[Result, str]:
    result, summary, notes = _run_repairing(local, context)
    local.result, step = result, local.step
    if context.shared_cache and result.status >= 0:
        _whatever_happens(context.shared_cache.close)
        if context.shared_cache.is_behind:
            context.recorder.forget()  # The next hit then starts Python, which tries again.
    if step.outputs or step.possible_inputs:
        context.activity.fields.update(notes)
        journal.append(context.store if context.caching else None, context.activity)
    return result, summary


def _run_repairing(local: LocalRun, context: Context) -> StepResult:
    """A failure that a rule waits for is not shown. The step that the rule makes is run in its place."""
    while True:
        step = local.step
        context.activity = _begin(step, context)
        with process.HeldErrors() as errors:
            outcome = _run_guarded(local, context)
            if not (outcome.result.status > 0 and step.repair and (repaired := step.repair(outcome.result))):
                return outcome
            errors.discard()
        say(repaired[1])
        # The launcher can't tell whether the command would still fail as it stands.
        context.recorder.give_up()
        local.step, local.result = repaired[0]._replace(known_as=step.known_as, parts=step.parts), None


def _begin(step: Step, context: Context) -> journal.Activity:
    activity, trace = journal.Activity(), context.trace
    fired = [*(verdict.rule for verdict in trace.verdicts if verdict.fired), *(each.rule for each in trace.changes)]
    activity.fields = {
        "cwd": outside_sandbox(context.base_dirs.cwd),
        "root": outside_sandbox(context.base_dirs.root or ""),
        "title": step.title,
        "source": step.possible_inputs.sources[0]
        if step.possible_inputs and len(step.possible_inputs.sources) == 1
        else "",
        "output": step.name,
        "rules": list(dict.fromkeys(fired)),
    }
    context.recorder.journal_fields = dict(activity.fields)
    return activity


def _run_guarded(local: LocalRun, context: Context) -> StepResult:
    step = local.step
    if step.possible_inputs is None or context.is_nested:
        local.is_admitted = True
        return _run_step(local, context)
    guard = Guard(step.possible_inputs, context)
    try:
        guard.enter(step.shared_names)
        local.is_admitted = True
        outcome = _run_step(local, context)
        if not outcome.result.status and guard.must_run_again():
            local.result = None
            outcome = _run_step(local, context)
        if not outcome.result.status:
            guard.extend_depfile()
        return outcome
    finally:
        guard.leave()


def _run_step(local: LocalRun, context: Context) -> StepResult:
    step = local.step
    refusal = step.caching if context.caching else Uncacheable(Refusal.CACHE_OFF)
    if not isinstance(recipe := refusal, Uncacheable):

        def execute(commands: Sequence[Command]) -> tuple[Result, Accesses]:
            result, found = local.run_observed(commands)
            _report_changed(lambda: list(recording.edited(found)))
            return result, found

        try:
            if any(path.startswith(context.scratch.prefix) for path in step.outputs.values()):
                lookup.guarded(context.scratch.make)
            cached = CachedStep(step, recipe, context.memo, context.base_dirs, context.recorder)
            outcome = cached.run(execute, lambda: _open_shared_cache(context), lambda: _observed_ask(context))
            _whatever_happens(lambda: _offer_if_unsent(cached.index, context))
            return outcome
        except Uncacheable as error:
            refusal = error
    assert isinstance(refusal, Uncacheable)
    context.recorder.end_planning()
    refused = _refuse(step, refusal, context)
    depfile = step.possible_inputs.depfile if step.possible_inputs else ""
    mark = file_clock.new_file_in(os.path.dirname(depfile) or ".") if depfile else None
    result = local.run()
    uncached.leave_run(step, result, context)
    if mark:
        from crosstool_shim.execution.generators import undeclared

        listed = depfiles.prerequisites(files.read_text(depfile))[1:]
        lasting = (path for path in listed if not path.startswith(context.scratch.prefix))
        _report_changed(lambda: list(undeclared.written_since(mark, lasting)))
    return refused._replace(result=result)


def _observed_ask(context: Context) -> Ask:
    from crosstool_shim.execution.observer.observation import Observation

    return Observation([], context).ask


def _open_shared_cache(context: Context) -> SharedCache | None:
    if context.settings.text("remote.cache") and not context.shared_cache:
        from crosstool_shim.cache.remote.shared_cache import SharedCache

        context.shared_cache = SharedCache(context.settings, context.store)
    return context.shared_cache


def _offer_if_unsent(index: str, context: Context) -> None:
    if server := context.settings.text("remote.cache"):
        from crosstool_shim.cache.remote.unsent import Unsent

        if index in Unsent(context.store, server) and (shared := _open_shared_cache(context)):
            shared.offer_stored(index)


def _report_changed(find: Callable[[], list[str]]) -> None:
    def report() -> None:
        if changed := find():
            from crosstool_shim.execution.generators import undeclared

            undeclared.report(changed)

    _whatever_happens(report)


def _refuse(step: Step, refusal: Uncacheable, context: Context) -> StepResult:
    counted = refusal if context.caching else Uncacheable(Refusal.CACHE_OFF)
    refused = lookup.refused(step, counted, context.store, context.base_dirs)
    # A link is a link to the journal, with the cache on or off.
    return (
        refused._replace(notes={**refused.notes, "reason": step.caching.reason})
        if isinstance(step.caching, Uncacheable)
        else refused
    )


def advise(step: Step, result: Result) -> None:
    def say_all() -> None:
        for piece in step.advise(result) if step.advise else ():
            say(piece)

    _whatever_happens(say_all)


def _whatever_happens(work: Callable[[], object]) -> None:
    """Does work that a build can do without, and ignores its failure."""
    try:
        work()
    except Exception as error:
        if is_debugging() and not isinstance(error, OSError):
            raise
