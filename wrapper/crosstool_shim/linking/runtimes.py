"""The runtime libraries that a link's device code needs, where the command does not name them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.args import gcc_parser
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import Arg
from crosstool_shim.backends.base import Backend
from crosstool_shim.binaries import inputs
from crosstool_shim.binaries.contents import DeviceCode
from crosstool_shim.context import Context
from crosstool_shim.errors import MissingTool
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import cuda, identify, runtime_paths, search
from crosstool_shim.toolchain.programs import Tool

_SYSTEM_FOLDERS = r"(/usr)?/lib(64|/[\w-]+-linux-gnu)?"


def flags(code: DeviceCode, driver: Backend, args: Sequence[Arg]) -> list[Arg]:
    job = Job(args)
    # A library that links without its runtime may mean to take it from the program.
    if job.names & {"-nostdlib", "-nodefaultlibs", "-shared"} and not driver.routed:
        return []
    words: list[str] = []
    wanted = (
        ("CUDA", code.cuda, _cuda),
        ("HIP", code.hip and driver.kind != "hipcc", _hip),
        ("SYCL", code.sycl_linked and driver.kind != "icpx", _sycl),
        ("ComputeCpp", code.computecpp, _computecpp),
    )
    for title, present, find in wanted:
        try:
            added = find(job, code, driver.context) if present else []
        except MissingTool:
            added = []  # The link may have it by another route. If not, the advice says what to set.
        if added and "++" not in os.path.basename(driver.tool.path) and driver.kind in ("gcc", "clang"):
            added.append("-lstdc++")
        if added and job.names & {"-nostdlib", "-nodefaultlibs"}:
            added.append("-lc")
        driver.trace.translated("gpu-runtime", f"An input holds {title} code, which needs its runtime.", [], added)
        words += added
    return gcc_parser.parse(words, origin="the link's inputs")


def _cuda(job: Job, code: DeviceCode, context: Context) -> list[str]:
    tool = search.find(search.CUDA, context.settings)
    toolkit = cuda.toolkit(_nvcc_for(tool, context), context.memo)
    words = [
        f"-L{folder}" for folder in dict.fromkeys(toolkit.library_folders) if _is_own_folder(folder, context.system)
    ]
    words += [
        f"-L{folder}/stubs" for folder in toolkit.library_folders[:1] if context.system.is_folder(f"{folder}/stubs")
    ]
    if (code.registrations_needed or job.relocatable) and toolkit.library("libcudadevrt.a", context.system):
        words.append("-lcudadevrt")
    if inputs.names_library(job.args, context.system, "cudart", "cudart_static") or job.value("-cudart") == "none":
        return words
    if job.value("-cudart") == "shared" or not toolkit.library("libcudart_static.a", context.system):
        return [*words, *_shared(toolkit.library("libcudart.so", context.system) or "", context.system)]
    return [*words, "-lcudart_static", "-lrt", "-lpthread", "-ldl"]


def _nvcc_for(tool: Tool, context: Context) -> str:
    """SHIM_NVCC may name clang, which brings no runtime."""
    if identify.kind_of(tool.path, context.memo) == "nvcc":
        return tool.path
    return search.discover(search.CUDA, context.system).path


def _hip(job: Job, code: DeviceCode, context: Context) -> list[str]:
    if inputs.names_library(job.args, context.system, "amdhip64"):
        return []
    return _shared(runtime_paths.hip_library(context.settings, context.memo), context.system) or ["-lamdhip64"]


def _sycl(job: Job, code: DeviceCode, context: Context) -> list[str]:
    """icpx's code calls its own math and string libraries too."""
    folder = runtime_paths.sycl_folder(context.settings)
    own = [f"-l{name}" for name in ("svml", "imf", "intlc") if context.system.exists(f"{folder}/lib{name}.so")]
    return [
        *_shared(f"{folder}/libsycl.so", context.system),
        "-Wl,--push-state,--as-needed",
        *own,
        "-lm",
        "-Wl,--pop-state",
    ]


def _computecpp(job: Job, code: DeviceCode, context: Context) -> list[str]:
    tool = search.find(search.SYCL, context.settings, names=("compute++",))
    if (
        inputs.names_library(job.args, context.system, "ComputeCpp")
        or identify.kind_of(tool.path, context.memo) != "computecpp"
    ):
        return []
    root = os.path.dirname(os.path.dirname(context.system.real_path(tool.path)))
    return [*_shared(f"{root}/lib/libComputeCpp.so", context.system), "-lOpenCL"]


def _shared(path: str, system: System) -> list[str]:
    """With a run path where the loader would not look, so that the program starts."""
    if not path:
        return []
    folder, name = os.path.split(path)
    library = f"-l{name[3:-3]}" if name.endswith(".so") else f"-l:{name}"
    return (
        [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder, library]
        if _is_own_folder(folder, system)
        else [library]
    )


def _is_own_folder(folder: str, system: System) -> bool:
    return system.is_folder(folder) and not re.fullmatch(_SYSTEM_FOLDERS, folder)
