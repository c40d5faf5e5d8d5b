"""Runs a plan. It knows steps, and no compiler."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence

from crosstool_shim.cache import recording, steps
from crosstool_shim.cache.launcher.replays import Locks, Replay
from crosstool_shim.cache.local import journal, layout, run_notes, stats
from crosstool_shim.cache.steps import CachedStep, StepResult
from crosstool_shim.config.context import Context
from crosstool_shim.execution import replayable
from crosstool_shim.execution.generators.guard import Guard
from crosstool_shim.execution.local_run import LocalRun
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.plan import Repair, Step
from crosstool_shim.model.statistics import Refusal, Trouble, Uncacheable
from crosstool_shim.util import depfiles, file_clock, files, process
from crosstool_shim.util.errors import UserError, is_debugging, own_fault, say
from crosstool_shim.util.execroot import outside_sandbox
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.tuples import NamedTuple


class Ending(NamedTuple):
    status: int
    replay: Replay | None = None  # if the launcher could repeat the plan
    hand_over: Command | None = None  # if nothing has run, and this is to replace our process


class _Repaired(NamedTuple):
    steps: Sequence[Step]
    is_checked: bool  # the failure came from a cache entry, whose checks a record would have too


def run(plan: Sequence[Step], context: Context, report: Callable[[list[Step], list[str]], None]) -> Ending:
    """`report` gets the steps, and a line for each that ran, before the process ends."""
    if context.store.lacks_mark(layout.FRESH) and context.store.lacks_mark(layout.SWEPT):
        from crosstool_shim.cache import migration

        _whatever_happens(lambda: migration.remove_old_records(context.store))
    pending, done, summaries = list(plan), list[Step](), list[str]()
    status, replay, is_repeatable = 0, None, True
    while pending and status >= 0 and (not status or pending[0].after_failure):
        step = pending.pop(0)
        if step.replan:
            pending[:0] = _in_place_of(step, step.replan())
            continue
        local = LocalRun(step._replace(repair=step.repair and functools.cache(step.repair)), context)
        try:
            if len(plan) == 1 and step.hands_over and isinstance(step.caching, Uncacheable):
                return _handing_over(step, step.caching, context, report)
            outcome = _run_noted(local, context)
            is_repeatable &= not (done or pending) and (isinstance(outcome, StepResult) or outcome.is_checked)
            if is_repeatable and isinstance(outcome, StepResult) and local.locks is not None:
                replay = _replay_of(step, outcome, local.locks, context)
        except (UserError, BrokenPipeError):
            raise
        except Exception as error:
            outcome = StepResult(_after_fault(error, local, context), "not cached: the shim met a fault of its own", {})
        if isinstance(outcome, _Repaired):
            pending[:0] = _in_place_of(step, outcome.steps)
            continue
        done.append(step)
        summaries.append(outcome.summary)
        if outcome.result.status:
            advise(step, outcome.result)
            status = outcome.result.status
    _whatever_happens(lambda: report([*done, *pending], summaries))
    return Ending(status, replay)


def _replay_of(step: Step, outcome: StepResult, locks: Locks, context: Context) -> Replay | None:
    try:
        return replayable.after_step(step, outcome, locks, context)
    except OSError:
        return None


def foreseen(plan: Sequence[Step], context: Context) -> Iterator[Step]:
    """The plan, with the repairs of the steps that are known to fail."""
    for step in plan:
        failure = None
        if isinstance(step.caching, Uncacheable):
            failure = _recalled(step, context)
        elif context.caching:
            try:
                failure = CachedStep(step, step.caching, context.cache, context.recorder).known_failure()
            except Uncacheable:
                pass
        repair = step.repair(failure) if failure and step.repair else None
        yield from foreseen(repair.steps, context) if repair else [step]


def _in_place_of(step: Step, others: Sequence[Step]) -> list[Step]:
    *before, last = (each._replace(after_failure=False) for each in others)
    ordered = [*before, last._replace(known_as=step.known_as, parts=step.parts)]
    return [ordered[0]._replace(after_failure=step.after_failure), *ordered[1:]]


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


def _handing_over(
    step: Step, refusal: Uncacheable, context: Context, report: Callable[[list[Step], list[str]], None]
) -> Ending:
    (command,) = step.commands
    if command.compilers:
        from crosstool_shim.execution.observer import interposition

        # The compiler below a wrapper is counted in its place.
        command = interposition.for_wrapper(command, context)
    else:
        context.recorder.end_planning()
        report([step], [_refuse(step, refusal, context).summary])
    try:
        return Ending(0, replayable.before_hand_over(command, context), command)
    except OSError:
        return Ending(0, None, command)


def _run_noted(local: LocalRun, context: Context) -> StepResult | _Repaired:
    step = local.step
    context.activity = _begin(step, context)
    try:
        outcome = _run_unless_repaired(local, context)
    finally:
        context.activity.end()
    if isinstance(outcome, _Repaired):
        return outcome
    local.result = outcome.result
    if context.cache.shared and outcome.result.status >= 0:
        _whatever_happens(context.cache.shared.close)
    if step.outputs or step.possible_inputs:
        context.activity.fields.update(outcome.notes)
        journal.append(context.store if context.caching else None, context.activity)
    return outcome


def _run_unless_repaired(local: LocalRun, context: Context) -> StepResult | _Repaired:
    """A failure that a change waits for is not shown."""
    step = local.step
    if step.repair and (known := _recalled(step, context)) and (repair := step.repair(known)):
        return _Repaired(repair.steps, is_checked=False)
    with process.HeldErrors(everything=step.holds_output) as errors:
        outcome = _run_guarded(local, context)
        if not (outcome.result.status > 0 and step.repair and (repair := step.repair(outcome.result))):
            return outcome
        errors.discard()
    if not outcome.is_recalled:
        note_repair(step, outcome.result, repair, context)
    return _Repaired(repair.steps, is_checked=outcome.is_recalled)


def note_repair(step: Step, result: Result, repair: Repair, context: Context) -> None:
    """For a failure that has just been seen."""
    if repair.told:
        say(f"{step.title} was repaired, as {repair.told}")
    if step.evidence and context.caching:
        from crosstool_shim.execution import failures

        _whatever_happens(lambda: failures.keep(step, result, context.cache))


def _recalled(step: Step, context: Context) -> Result | None:
    if not (step.evidence and step.repair and context.caching):
        return None
    from crosstool_shim.execution import failures

    return failures.recall(step, context.cache)


def _begin(step: Step, context: Context) -> journal.Activity:
    activity, trace = journal.Activity(), context.trace
    fired = [verdict.rule for verdict in trace.verdicts if verdict.fired]
    fired += [change.rule for change in trace.changes if not change.spells_a_rule]
    activity.about_step = {
        "cwd": outside_sandbox(context.base_dirs.cwd),
        "root": outside_sandbox(context.base_dirs.root or ""),
        "title": step.title,
        "source": step.possible_inputs.sources[0]
        if step.possible_inputs and len(step.possible_inputs.sources) == 1
        else "",
        "output": step.name,
        "rules": list(dict.fromkeys(fired)),
    }
    activity.fields, activity.lock_dir = dict(activity.about_step), None if context.is_nested else context.lock_dir
    return activity


def _run_guarded(local: LocalRun, context: Context) -> StepResult:
    step = local.step
    if step.possible_inputs is None or context.is_nested:
        local.is_admitted, local.locks = True, Locks()
        return _run_step(local, context)
    guard = Guard(step.possible_inputs, context)
    try:
        context.activity.show([], "a header's generator" if context.settings.generators else "")
        guard.enter(step.shared_names)
        context.activity.show([])
        local.is_admitted = True
        outcome = _run_step(local, context)
        if not outcome.result.status and guard.must_run_again():
            local.result = None
            outcome = _run_step(local, context)
        if not outcome.result.status:
            guard.extend_depfile()
            local.locks = guard.locks_for_launcher()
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
                steps.guarded(context.scratch.make)
            cached = CachedStep(step, recipe, context.cache, context.recorder)
            outcome = cached.run(execute, context.activity, lambda: _observed_ask(context))
            _whatever_happens(lambda: context.cache.offer_if_unsent(cached.index))
            return outcome
        except Uncacheable as error:
            refusal = error
    assert isinstance(refusal, Uncacheable)
    context.recorder.end_planning()
    refused = _refuse(step, refusal, context)
    depfile = step.possible_inputs.depfile if step.possible_inputs else ""
    mark = file_clock.new_file_in(os.path.dirname(depfile) or ".") if depfile else None
    result = local.run()
    if mark:
        from crosstool_shim.execution.generators import undeclared

        listed = depfiles.prerequisites(files.read_text(depfile))[1:]
        lasting = (path for path in listed if not path.startswith(context.scratch.prefix))
        _report_changed(lambda: list(undeclared.written_since(mark, lasting)))
    return refused._replace(result=result)


def _observed_ask(context: Context) -> Ask:
    from crosstool_shim.execution.observer.observation import Observation

    return Observation([], context).ask


def _report_changed(find: Callable[[], list[str]]) -> None:
    def report() -> None:
        if changed := find():
            from crosstool_shim.execution.generators import undeclared

            undeclared.report(changed)

    _whatever_happens(report)


def _refuse(step: Step, refusal: Uncacheable, context: Context) -> StepResult:
    counted = refusal if context.caching else Uncacheable(Refusal.CACHE_OFF)
    refused = steps.refused(step, counted, context.store, context.base_dirs)
    # The journal gets the step's own reason, such as `link`, even with the cache off.
    return (
        refused._replace(notes={**refused.notes, "reason": step.caching.reason})
        if isinstance(step.caching, Uncacheable)
        else refused
    )


def advise(step: Step, result: Result) -> None:
    def say_all() -> None:
        pieces = step.advise(result) if step.advise else []
        for piece in pieces:
            say(piece)
        if step.advise:
            kind = run_notes.PROBE_FAILED if step.is_probe else run_notes.FAILED
            run_notes.add(kind, step.title, "\n".join(pieces), _first_error(result))

    _whatever_happens(say_all)


def _first_error(result: Result) -> str:
    lines = process.without_colour(result.text[: 1 << 20]).splitlines()
    errors = (line for line in lines if re.search(r"(?i)\b(error|fatal|undefined|cannot|can not|multiple)\b", line))
    return next(errors, "".join(lines[-1:]))[:500]


def _whatever_happens(work: Callable[[], object]) -> None:
    """Does work that a build can do without, and ignores its failure."""
    try:
        work()
    except Exception as error:
        if is_debugging() and not isinstance(error, OSError):
            raise
