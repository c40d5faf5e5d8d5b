"""Runs a plan. It knows steps, and no compiler."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from crosstool_shim import depfiles, uncached
from crosstool_shim.cache import recording, steps
from crosstool_shim.cache.steps import CachedStep, Outcome
from crosstool_shim.context import Context
from crosstool_shim.errors import Interrupted, Uncacheable, UserError, say
from crosstool_shim.generation.guard import Guard, open_board
from crosstool_shim.plan import Command, Step
from crosstool_shim.replay_records import recorder
from crosstool_shim.storage import journal
from crosstool_shim.system import environment, files, process
from crosstool_shim.system.process import Result
from crosstool_shim.system.scratch import Scratch

if TYPE_CHECKING:
    from crosstool_shim.remote.shared_cache import SharedCache
    from crosstool_shim.stages.splitting import Split


class Executor(Protocol):
    def run(self, command: Command, *, keep_stdout: bool) -> Result: ...


class LocalExecutor:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch

    def run(self, command: Command, *, keep_stdout: bool) -> Result:
        try:
            self._scratch.make()
            command.prepare()
        except OSError as error:
            if any(self._scratch.folder in word for word in command.argv):
                raise UserError(f"cannot write in {self._scratch.folder}: {error.strerror}. Set TMPDIR.") from None
            return process.run_shown(command.argv, dict(command.env), keep_stdout=keep_stdout)
        # The tool's own temporary files go with ours, however it ends.
        return process.run_shown(command.argv, {"TMPDIR": self._scratch.folder, **command.env}, keep_stdout=keep_stdout)


def run(plan: Sequence[Step], context: Context, report: Callable[[list[str]], None]) -> int:
    """The exit status. `report` gets a line for each step that ran, before the process ends."""
    executor = LocalExecutor(context.scratch)
    summaries: list[str] = []
    status = 0
    for step in plan:
        if status < 0 or (status and not step.after_failure):
            break
        if len(plan) == 1 and step.hands_over and isinstance(step.caching, Uncacheable):
            uncached.leave_hand_over(step, context)
            report([_refuse(step, step.caching, context).summary])
            context.scratch.remove()
            process.replace_self(step.commands[0].argv, dict(step.commands[0].env), step.commands[0].called)
        context.activity = _begin(step, context)
        result, summary, notes = _run_guarded(step, context, executor)
        summaries.append(summary)
        if context.shared_cache and result.status >= 0:
            _close(context.shared_cache)
        if context.caching and (step.outputs or step.reach):
            context.activity.fields.update(notes)
            journal.append(context.store, context.activity)
        if result.status:
            advise(step, result)
            status = result.status
    report(summaries)
    return status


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
    recorder.current.journal_fields = dict(activity.fields)
    return activity


def _run_guarded(step: Step, context: Context, executor: Executor) -> Outcome:
    if step.reach is None or environment.switched_on("SHIM_DISABLE") or environment.active_compilers():
        return _run_step(step, context, executor)
    guard = Guard(step.reach, context)
    try:
        guard.enter(step.shared_names)
        outcome = _run_step(step, context, executor)
        if not outcome.result.status and guard.must_run_again():
            outcome = _run_step(step, context, executor)
        if not outcome.result.status:
            guard.extend_depfile()
        return outcome
    finally:
        guard.leave()


def _run_step(step: Step, context: Context, executor: Executor) -> Outcome:
    refusal = step.caching if context.caching else Uncacheable("cache_off")
    if not isinstance(recipe := refusal, Uncacheable):
        try:
            if any(path.startswith(context.scratch.prefix) for path in step.outputs.values()):
                steps.guarded(context.scratch.make)
            cached = CachedStep(step, recipe, context.store, context.memo, context.places)
            splits: list[Split] = []
            outcome = cached.run(
                lambda commands: _execute(step, commands, executor, context, splits),
                lambda: _open_shared_cache(context),
            )
            for split in splits if cached.entry_name else ():
                split.confirm()
            if cached.began and not cached.entry_name:
                _report_moved_headers(recipe.files_seen, cached.began, context)
            return outcome
        except Uncacheable as error:
            refusal = error
    assert isinstance(refusal, Uncacheable)
    recorder.current.pause()
    refused = _refuse(step, refusal, context)
    start = recording.Start()
    result = _execute(step, step.commands, executor, context, None)
    uncached.leave_run(step, result, context)
    if depfile := step.reach and step.reach.depfile:
        _report_moved_headers(lambda: depfiles.prerequisites(files.read_text(depfile))[1:], start, context)
    return refused._replace(result=result)


def _open_shared_cache(context: Context) -> SharedCache | None:
    if context.settings.text("remote.cache") and not context.shared_cache:
        from crosstool_shim.remote.shared_cache import SharedCache

        context.shared_cache = SharedCache(context.settings, context.store)
    return context.shared_cache


def _close(shared_cache: SharedCache) -> None:
    try:
        steps.guarded(shared_cache.close)
    except Uncacheable:
        if os.environ.get("SHIM_DEBUG"):
            raise


def _report_moved_headers(read: Callable[[], list[str]], start: recording.Start, context: Context) -> None:
    from crosstool_shim.generation import undeclared

    try:
        undeclared.report(steps.guarded(read), start, context.scratch.prefix)
    except Uncacheable:
        pass


def _refuse(step: Step, refusal: Uncacheable, context: Context) -> Outcome:
    return steps.refused(step, refusal if context.caching else Uncacheable("cache_off"), context.store, context.places)


def _execute(
    step: Step, commands: Sequence[Command], executor: Executor, context: Context, splits: list[Split] | None
) -> Result:
    """`splits` gets the split, if there is one. It is None for a step that is not being cached."""
    stamps = {path: files.stamp(path) for path in recording.paths_by_role(step).values()}
    try:
        total = _as_stages(step, context, splits) if splits is not None else None
        total = total or _as_commands(commands, executor, context, keep_stdout=splits is not None)
        if total.status < 0:
            _remove_partial(stamps)
        elif total.status:
            # A driver whose assembler was killed may leave what that had written.
            _remove_partial(dict(list(stamps.items())[: bool(step.outputs)]))
        elif step.finish:
            step.finish()
    except Interrupted:
        _remove_partial(stamps)
        raise
    return total


def _as_stages(step: Step, context: Context, splits: list[Split]) -> Result | None:
    if not step.expand or context.settings.text("stages") == "off":
        return None
    from crosstool_shim.stages.splitting import Split

    splits.append(Split(step, steps.guarded(step.expand), context))
    return splits[0].run()


def _as_commands(commands: Sequence[Command], executor: Executor, context: Context, *, keep_stdout: bool) -> Result:
    from crosstool_shim.stages import cores

    # So that other compiles do not take this core for idle.
    nested = environment.active_compilers() or environment.switched_on("SHIM_DISABLE")
    core = (
        None
        if nested
        else cores.take(open_board(context), context.settings.number("jobs") or len(os.sched_getaffinity(0)))
    )
    total = Result(0)
    for command in commands:
        result = executor.run(command, keep_stdout=keep_stdout)
        context.activity.saw_peak(result.peak_bytes)
        truncated = total.truncated or result.truncated
        total = Result(result.status, total.stdout + result.stdout, total.stderr + result.stderr, truncated)
        if result.status:
            break
    if core:
        core.close()
    return total


def _remove_partial(stamps: dict[str, str]) -> None:
    for path, stamp in stamps.items():
        if files.stamp(path) != stamp and not files.is_special(path):
            files.remove(path)


def advise(step: Step, result: Result) -> None:
    try:
        for piece in step.advise(result) if step.advise else ():
            say(piece)
    except Exception:
        if os.environ.get("SHIM_DEBUG"):
            raise
