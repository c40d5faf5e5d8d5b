"""One compiler call from end to end, and the ways around the shim."""

from __future__ import annotations

import os
from typing import NoReturn

from crosstool_shim import runner
from crosstool_shim.args import gcc_parser, languages, nvcc_options
from crosstool_shim.args import job as jobs
from crosstool_shim.args.job import Job
from crosstool_shim.backends import choose
from crosstool_shim.backends.gcc_like import is_sycl
from crosstool_shim.cache import stats
from crosstool_shim.errors import UserError, say
from crosstool_shim.invocation import Invocation
from crosstool_shim.plan import Command
from crosstool_shim.planner import Planner
from crosstool_shim.replay_records import recorder
from crosstool_shim.system import environment, process

MAX_NESTING = 8


def run(invocation: Invocation) -> int:
    enclosing = environment.active_compilers()
    if len(enclosing) > MAX_NESTING:
        raise UserError(
            f"compilers are calling the shim in a loop: {' -> '.join(enclosing)}. Name the real compiler's path."
        )
    if runs_plain(invocation):
        _run_plain(invocation)
    planner = None
    try:
        planner = Planner(invocation, bare=is_bypassed())
        plan = planner.plan()
    except UserError:
        raise
    except Exception as error:
        if os.environ.get("SHIM_DEBUG"):
            raise
        if planner:
            stats.add(planner.context.store, {f"{stats.TROUBLE}.internal_error": 1})
        say(f"a fault of our own ({error!r}), so the plain compiler runs, without rules. SHIM_DEBUG=1 shows more.")
        _run_plain(invocation)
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


def is_bypassed() -> bool:
    """An enclosing shim has applied the rules already."""
    return environment.switched_on("SHIM_DISABLE") or bool(environment.active_compilers())


def runs_plain(invocation: Invocation) -> bool:
    """With CXX=shim-c++ there is no one plain compiler, so even a bypass sends GPU code to its own."""
    if invocation.preset and invocation.preset.kind:
        return False  # No plain compiler knows a wrapper's flags, or which one it is.
    if not is_bypassed() or not invocation.routed:
        return is_bypassed()
    job = Job(gcc_parser.parse(invocation.words, nvcc_options.TABLE))
    for_gpu = is_sycl(job) or any(source.language in (languages.CUDA, languages.HIP) for source in job.sources)
    return not (
        for_gpu or job.phase == jobs.DEVICE_LINK or (job.phase == jobs.LINK and not environment.active_compilers())
    )


def plain_command(invocation: Invocation) -> Command:
    if invocation.routed:
        fixed = invocation.preset.values.get("toolchain.host_compiler", "") if invocation.preset else ""
        tool = choose.host_tool(os.environ.get("SHIM_HOST_COMPILER", fixed), "SHIM_HOST_COMPILER", invocation.cxx)
    else:
        tool = invocation.tool(None)
    return Command(
        [*invocation.launcher, tool.path, *invocation.words], called="" if invocation.launcher else tool.called
    )


def _run_plain(invocation: Invocation) -> NoReturn:
    recorder.current.give_up()
    command = plain_command(invocation)
    process.replace_self(command.argv, called=command.called)
