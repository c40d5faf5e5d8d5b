"""One compiler call from end to end."""

from __future__ import annotations

import os
from collections.abc import Callable

from crosstool_shim.cache.launcher.recorder import Recorder
from crosstool_shim.cache.local import stats
from crosstool_shim.driver import bazel, bypass
from crosstool_shim.driver.invocation import NVCC_WRAPPER, Invocation
from crosstool_shim.driver.planner import Planner
from crosstool_shim.execution import runner
from crosstool_shim.model.job import Job
from crosstool_shim.model.plan import Step
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.statistics import Refusal, Trouble, Uncacheable
from crosstool_shim.util import process
from crosstool_shim.util.errors import UserError, is_debugging, say
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.driver.wrapper_call import WrapperCall


def planner_class(invocation: Invocation) -> type[Planner]:
    if invocation.compiler != NVCC_WRAPPER:
        return Planner
    from crosstool_shim.driver.wrapper_planner import WrapperPlanner

    return WrapperPlanner


def plan_of(planner: Planner) -> list[Step]:
    if wrapper := planner.wrapper_call():
        return [wrapper.step]
    if planner.invocation.routed and planner.context.base_dirs.cwd.endswith("local_config_cc"):
        from crosstool_shim.driver import bazel_probe

        bazel_probe.widen_probe(planner)
    steps = planner.plan()
    is_bazels = planner.invocation.routed or planner.context.settings.has_sandbox_root
    return bazel.with_header_stamp(steps, Job(planner.args)) if is_bazels else steps


def go_on_after(invocation: Invocation, failure: str) -> int:
    """For a step that the launcher ran. `failure` is its status, and the descriptor of a file of its messages."""
    status, descriptor = map(int, failure.split())
    try:
        result = Result(status, b"", os.pread(descriptor, os.fstat(descriptor).st_size, 0))
        os.close(descriptor)
        planner = planner_class(invocation)(invocation)
        step = plan_of(planner)[-1]
        if not (repair := step.repair(result) if step.repair and status > 0 else None):
            runner.advise(step, result)
            return status
    except UserError:
        raise
    except Exception:
        return status  # Something changed under the step, and its own messages stand.
    runner.note_repair(step, result, repair, planner.context)
    try:
        return runner.run(repair.steps, planner.context, lambda *_: None).status
    finally:
        planner.context.scratch.remove()


def _check_link(step: Step) -> None:
    is_link = isinstance(step.caching, Uncacheable) and step.caching.reason is Refusal.LINK
    if is_link and step.outputs and not step.is_probe:
        try:
            from crosstool_shim.compilers.loading import after_link

            after_link.check(step.name, step.commands[-1])
        except Exception:
            if is_debugging():
                raise


class Call:
    """In two parts, since a fault of ours is met in one way before there is a plan, and in another after."""

    def __init__(self, invocation: Invocation, record: str, words: list[str]) -> None:
        """`record` is where the launcher looks for the record of these `words`."""
        self._invocation = invocation
        self._recorder = Recorder(record, words)
        self._planner: Planner | None = None
        self._plan: list[Step] = []

    @property
    def settings(self) -> Settings | None:
        return self._planner.context.settings if self._planner else None

    def plan(self) -> None:
        bare = bypass.is_bypassed(self._invocation.system)
        self._planner = planner_class(self._invocation)(self._invocation, bare=bare, recorder=self._recorder)
        try:
            self._plan = plan_of(self._planner)
        except UserError:
            raise
        except Exception:
            stats.add(self._planner.context.store, {f"{stats.TROUBLE}.{Trouble.INTERNAL_ERROR}": 1})
            raise

    def run(self) -> int:
        assert self._planner
        context, plan = self._planner.context, self._plan

        def report(steps: list[Step], summaries: list[str]) -> None:
            if context.settings.text("log"):
                from crosstool_shim.driver.explanation import log

                log.append(self._invocation, context, steps, summaries)

        shown, is_all = self._planner.shown(plan)
        process.show(1, os.fsencode(shown))
        if is_all:
            return 0
        prints_more = shown or context.trace.warnings or context.trace.show_commands or context.settings.text("log")
        for warning in context.trace.warnings:
            say(warning)
        if context.trace.show_commands:
            import shlex

            say("\n".join(shlex.join(command.argv) for step in plan for command in step.commands))
        try:
            if plan[0].commands[0].compilers and (wrapper := self._planner.wrapper_call()) and wrapper.needs_witness:
                ending = runner.Ending(self._run_wrapper(wrapper, self._planner, report))
            else:
                ending = runner.run(plan, context, report)
        finally:
            context.scratch.remove()
        self._recorder.keep(None if prints_more else ending.replay, context.store, context.system)
        if not (ending.status or ending.hand_over or context.is_nested) and context.system.is_under_run():
            _check_link(plan[-1])
        if evicted := context.store.settle():
            stats.add(context.store, {stats.EVICTED: evicted})
        if command := ending.hand_over:
            process.replace_self(command.argv, dict(command.env), command.called)
        return ending.status

    @staticmethod
    def _run_wrapper(wrapper: WrapperCall, planner: Planner, report: Callable[[list[Step], list[str]], None]) -> int:
        if (witnessed := wrapper.run_witnessed()) is not None:
            return witnessed
        steps = [step._replace(hands_over=False) for step in planner.plan()]
        if not (status := runner.run(steps, planner.context, report).status):
            wrapper.note_no_compiler()
        return status
