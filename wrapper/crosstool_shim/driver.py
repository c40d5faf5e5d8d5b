"""One compiler call from end to end."""

from __future__ import annotations

import os

from crosstool_shim import bypass, runner
from crosstool_shim.errors import UserError, say
from crosstool_shim.invocation import Invocation
from crosstool_shim.plan import Step
from crosstool_shim.planner import Planner
from crosstool_shim.replay_records import recorder
from crosstool_shim.storage import stats
from crosstool_shim.system.process import Result


def plan_of(planner: Planner) -> list[Step]:
    if planner.invocation.routed and planner.context.places.cwd.endswith("local_config_cc"):
        from crosstool_shim.integration import auto_configuration

        auto_configuration.widen_probe(planner)
    return planner.plan()


def advise_after(invocation: Invocation, failure: str) -> int:
    """For a step that the launcher ran. `failure` is its status, and the descriptor of a file of its messages."""
    status, descriptor = map(int, failure.split())
    try:
        said = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        runner.advise(plan_of(Planner(invocation))[-1], Result(status, b"", said))
    except (UserError, OSError):
        pass  # Something changed under the step, and its own messages stand.
    return status


def run(invocation: Invocation) -> int:
    planner = None
    try:
        planner = Planner(invocation, bare=bypass.is_bypassed())
        plan = plan_of(planner)
    except UserError:
        raise
    except Exception as error:
        if os.environ.get("SHIM_DEBUG"):
            raise
        if planner:
            stats.add(planner.context.store, {f"{stats.TROUBLE}.internal_error": 1})
        say(f"a fault of our own ({error!r}), so the plain compiler runs, without rules. SHIM_DEBUG=1 shows more.")
        recorder.current.give_up()
        bypass.run_plain(invocation)
    context = planner.context

    def report(summaries: list[str]) -> None:
        if context.settings.text("log"):
            from crosstool_shim.explanation import log

            log.append(invocation, context, plan, summaries)

    if len(plan) > 1 or context.trace.warnings or context.trace.show_commands or context.settings.text("log"):
        recorder.current.give_up()
    for warning in context.trace.warnings:
        say(warning)
    if context.trace.show_commands:
        import shlex

        say("\n".join(shlex.join(command.argv) for step in plan for command in step.commands))
    try:
        return runner.run(plan, context, report)
    finally:
        context.scratch.remove()
