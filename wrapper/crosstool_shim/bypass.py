"""The ways around the shim. Little is imported for them."""

from __future__ import annotations

from typing import NoReturn

from crosstool_shim.args import gcc_parser, languages, nvcc_options
from crosstool_shim.args import job as jobs
from crosstool_shim.args.job import Job
from crosstool_shim.errors import UserError
from crosstool_shim.invocation import Invocation
from crosstool_shim.system import process
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain.programs import Tool

MAX_NESTING = 8


def check_for_loop(system: System) -> None:
    enclosing = system.active_compilers()
    if len(enclosing) > MAX_NESTING:
        raise UserError(
            f"compilers are calling the shim in a loop: {' -> '.join(enclosing)}. Name the real compiler's path."
        )


def is_bypassed(system: System) -> bool:
    """An enclosing shim has applied the rules already."""
    return system.switched_on("SHIM_DISABLE") or bool(system.active_compilers())


def runs_plain(invocation: Invocation) -> bool:
    """With CXX=shim-c++ there is no one plain compiler, so even a bypass sends GPU code to its own."""
    system = invocation.system
    if invocation.preset and invocation.preset.kind:
        return False  # No plain compiler knows a wrapper's flags, or which one it is.
    if not is_bypassed(system) or not invocation.routed:
        return is_bypassed(system)
    links = _job_of(invocation).phase == jobs.LINK and not system.active_compilers()
    return not (links or needs_a_gpu_compiler(invocation))


def needs_a_gpu_compiler(invocation: Invocation) -> bool:
    """Whether `plain_tool` is the host compiler, and the command is not for it."""
    if not invocation.routed:
        return False
    job = _job_of(invocation)
    has_gpu_source = any(source.language in (languages.CUDA, languages.HIP) for source in job.sources)
    return has_gpu_source or job.is_sycl or job.phase == jobs.DEVICE_LINK


def _job_of(invocation: Invocation) -> Job:
    return Job(gcc_parser.parse(invocation.words, nvcc_options.TABLE, system=invocation.system))


def plain_tool(invocation: Invocation) -> Tool:
    if not invocation.routed:
        return invocation.tool(None)
    from crosstool_shim.backends import choose

    fixed = invocation.preset.values.get("toolchain.host_compiler", "") if invocation.preset else ""
    tool = choose.host_tool(
        invocation.system.variable("SHIM_HOST_COMPILER", fixed), "SHIM_HOST_COMPILER", invocation.cxx, invocation.system
    )
    return tool._replace(launcher=invocation.launcher, called="") if invocation.launcher else tool


def run_plain(invocation: Invocation) -> NoReturn:
    tool = plain_tool(invocation)
    process.replace_self([*tool.argv, *invocation.words], called=tool.called)
