"""The ways around the shim. Little is imported for them."""

from __future__ import annotations

import os
from typing import NoReturn

from crosstool_shim.args import gcc_parser, languages, nvcc_options
from crosstool_shim.args import job as jobs
from crosstool_shim.args.job import Job
from crosstool_shim.errors import UserError
from crosstool_shim.invocation import Invocation
from crosstool_shim.system import environment, process
from crosstool_shim.toolchain.programs import Tool

MAX_NESTING = 8


def check_for_loop() -> None:
    enclosing = environment.active_compilers()
    if len(enclosing) > MAX_NESTING:
        raise UserError(
            f"compilers are calling the shim in a loop: {' -> '.join(enclosing)}. Name the real compiler's path."
        )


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
    for_gpu = job.is_sycl or any(source.language in (languages.CUDA, languages.HIP) for source in job.sources)
    return not (
        for_gpu or job.phase == jobs.DEVICE_LINK or (job.phase == jobs.LINK and not environment.active_compilers())
    )


def plain_tool(invocation: Invocation) -> Tool:
    if not invocation.routed:
        return invocation.tool(None)
    from crosstool_shim.backends import choose

    fixed = invocation.preset.values.get("toolchain.host_compiler", "") if invocation.preset else ""
    tool = choose.host_tool(os.environ.get("SHIM_HOST_COMPILER", fixed), "SHIM_HOST_COMPILER", invocation.cxx)
    return tool._replace(launcher=invocation.launcher, called="") if invocation.launcher else tool


def run_plain(invocation: Invocation) -> NoReturn:
    tool = plain_tool(invocation)
    process.replace_self([*tool.argv, *invocation.words], called=tool.called)
