"""The ways around the shim. Little is imported for them."""

from __future__ import annotations

from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.driver.invocation import NVCC_WRAPPER, Invocation
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.util import process
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.startup.hints import NoReturn
from crosstool_shim.util.system import System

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
    if invocation.compiler == NVCC_WRAPPER or (invocation.preset and invocation.preset.kind):
        return False  # No plain compiler knows a wrapper's flags, or which one it is.
    if not is_bypassed(system) or not invocation.routed:
        return is_bypassed(system)
    links = _job_of(invocation).phase == Phase.LINK and not system.active_compilers()
    return not (links or needs_a_gpu_compiler(invocation))


def needs_a_gpu_compiler(invocation: Invocation) -> bool:
    """Whether `plain_tool` is the host compiler, and the command is not for it."""
    if not invocation.routed:
        return False
    if invocation.compiler == NVCC_WRAPPER:
        return True
    job = _job_of(invocation)
    has_gpu_source = any(source.language in (Language.CUDA, Language.HIP) for source in job.sources)
    return has_gpu_source or job.is_sycl or job.phase == Phase.DEVICE_LINK


def _job_of(invocation: Invocation) -> Job:
    return Job(mixed.parse(invocation.words, system=invocation.system))


def plain_tool(invocation: Invocation) -> Tool:
    if not invocation.routed:
        return invocation.tool(None)
    from crosstool_shim.compilers import choose

    fixed = invocation.preset.values.get("toolchain.host_compiler", "") if invocation.preset else ""
    tool = choose.host_tool(
        invocation.system.variable("SHIM_HOST_COMPILER", fixed), "SHIM_HOST_COMPILER", invocation.cxx, invocation.system
    )
    return tool._replace(launcher=invocation.launcher, called="") if invocation.launcher else tool


def run_plain(invocation: Invocation) -> NoReturn:
    tool = plain_tool(invocation)
    process.replace_self([*tool.argv, *invocation.words], called=tool.called)
