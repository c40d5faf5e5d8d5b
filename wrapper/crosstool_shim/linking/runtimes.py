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
    words = [f"-L{folder}" for folder in dict.fromkeys(toolkit.library_folders) if _is_own_folder(folder)]
    words += [f"-L{folder}/stubs" for folder in toolkit.library_folders[:1] if os.path.isdir(f"{folder}/stubs")]
    if (code.registrations_needed or job.relocatable) and toolkit.library("libcudadevrt.a"):
        words.append("-lcudadevrt")
    if inputs.names_library(job.args, "cudart", "cudart_static") or job.value("-cudart") == "none":
        return words
    if job.value("-cudart") == "shared" or not toolkit.library("libcudart_static.a"):
        return [*words, *_shared(toolkit.library("libcudart.so") or "")]
    return [*words, "-lcudart_static", "-lrt", "-lpthread", "-ldl"]


def _nvcc_for(tool: Tool, context: Context) -> str:
    """SHIM_NVCC may name clang, which brings no runtime."""
    if identify.kind_of(tool.path, context.memo) == "nvcc":
        return tool.path
    return search.discover(search.CUDA).path


def _hip(job: Job, code: DeviceCode, context: Context) -> list[str]:
    if inputs.names_library(job.args, "amdhip64"):
        return []
    return _shared(runtime_paths.hip_library(context.settings, context.memo)) or ["-lamdhip64"]


def _sycl(job: Job, code: DeviceCode, context: Context) -> list[str]:
    """icpx's code calls its own math and string libraries too."""
    folder = runtime_paths.sycl_folder(context.settings)
    own = [f"-l{name}" for name in ("svml", "imf", "intlc") if os.path.exists(f"{folder}/lib{name}.so")]
    return [*_shared(f"{folder}/libsycl.so"), "-Wl,--push-state,--as-needed", *own, "-lm", "-Wl,--pop-state"]


def _computecpp(job: Job, code: DeviceCode, context: Context) -> list[str]:
    tool = search.find(search.SYCL, context.settings, names=("compute++",))
    if inputs.names_library(job.args, "ComputeCpp") or identify.kind_of(tool.path, context.memo) != "computecpp":
        return []
    root = os.path.dirname(os.path.dirname(os.path.realpath(tool.path)))
    return [*_shared(f"{root}/lib/libComputeCpp.so"), "-lOpenCL"]


def _shared(path: str) -> list[str]:
    """With a run path where the loader would not look, so that the program starts."""
    if not path:
        return []
    folder, name = os.path.split(path)
    library = f"-l{name[3:-3]}" if name.endswith(".so") else f"-l:{name}"
    return [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder, library] if _is_own_folder(folder) else [library]


def _is_own_folder(folder: str) -> bool:
    return os.path.isdir(folder) and not re.fullmatch(_SYSTEM_FOLDERS, folder)
