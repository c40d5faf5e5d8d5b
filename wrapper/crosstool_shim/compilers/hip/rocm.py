"""What a ROCm installation says about itself."""

from __future__ import annotations

import os
import re

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.compilers.detect import identify, search
from crosstool_shim.compilers.hip import HIPCC, ROCM
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import process, programs, versions
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

#: The variables that choose which installation hipcc uses.
LOCATION_VARIABLES = ("HIP_PATH", "ROCM_PATH", "HIP_CLANG_PATH", "HIP_ROCCLR_HOME", "HIP_LIB_PATH", "DEVICE_LIB_PATH")
_MAX_SCRIPT_BYTES = 1024


class Rocm(NamedTuple):
    version: str
    clang: str
    runtime: str  # the path of libamdhip64.so; empty if it was not found
    archs: list[str]
    parts: list[str]  # the files that hipcc itself is made of

    @property
    def version_macro(self) -> str:
        major, minor, patch = (*versions.parse(self.version), 0, 0, 0)[:3]
        if not self.version:
            return ""
        return str(major * 100 + minor if (major, minor) < (4, 3) else major * 10_000_000 + minor * 100_000 + patch)


def installation(hipcc: str, memo: Memo) -> Rocm:
    system = memo.system

    def probe() -> tuple[Rocm, list[str] | None]:
        # With an architecture named, hipcc does not go looking for a GPU.
        env = {"HIP_PLATFORM": "amd", "HIPCC_VERBOSE": "1", "HCC_AMDGPU_TARGET": "gfx900"}
        text = process.ask([hipcc, "--version"], env).text
        version = re.search(r"HIP version\s*: *(\d+(?:\.\d+)*)", text)
        command = re.search(r'hipcc-cmd: +"?([^"\s]+)', text)
        clang = command[1] if command else ""
        here = os.path.dirname(system.real_path(hipcc))
        runtime = runtime_of(hipcc, system)
        names = ("hipcc.pl", "hipcc.bin", "hipvars.pm", ".hipVersion", "../share/hip/version", "../lib/.hipInfo")
        parts = [f"{here}/{name}" for name in names]
        found = Rocm(version[1] if version else "", clang, runtime, _archs(clang, system), parts)
        return found, identify.behind(hipcc, memo, [clang, runtime, *parts]) if version and runtime else None

    location = [system.variable(name) for name in LOCATION_VARIABLES]
    return Rocm(*memo.remember(["rocm", *identify.question_about(hipcc, memo), *location], probe))


def chooses_nvidia(hipcc: str, memo: Memo) -> bool:
    """Where no variable names a platform, hipcc goes by the compilers that it finds."""
    system = memo.system
    nvccs = (programs.first_on_path("nvcc", system), f"{system.variable('CUDA_PATH', '/usr/local/cuda')}/bin/nvcc")
    if not any(path and system.is_executable(path) for path in nvccs):
        return False

    def probe() -> tuple[bool, list[str] | None]:
        answer = process.ask([hipcc, "--version"], {"HCC_AMDGPU_TARGET": "gfx900"})
        return "Cuda compilation tools" in answer.text, identify.behind(hipcc, memo, [installation(hipcc, memo).clang])

    seen = [programs.first_on_path("clang++", system) or "", *map(system.variable, LOCATION_VARIABLES)]
    return memo.remember(["platform", *identify.question_about(hipcc, memo), *seen], probe)


def _archs(clang: str, system: System) -> list[str]:
    if not system.is_executable(clang):
        return []
    text = process.ask([clang, "--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"]).text
    return list(dict.fromkeys(re.findall(r"\bgfx[\w-]+", text)))


def root_of(compiler: str, system: System) -> str:
    """Of the ROCm that holds it, or whose wheels have put it on PATH as a Python script. Empty if there is none."""
    roots = [
        re.sub(r"(/lib)?(/llvm)?/bin/[^/]*$", "", path)
        for path in (system.real_path(compiler), os.path.abspath(compiler))
    ]
    if b"rocm_sdk_core" in system.head(compiler, _MAX_SCRIPT_BYTES):
        wheels = (f"{roots[0]}/lib/python3*/site-packages/{name}" for name in ROCM.wheel_roots)
        roots = [root for pattern in wheels for root in search.expand(pattern, system)]
    return next((root for root in roots if system.is_file(f"{root}/include/hip/hip_version.h")), "")


def runtime_of(compiler: str, system: System) -> str:
    """The path of its libamdhip64.so. A wheel has only the name with a version."""
    roots = [system.variable("HIP_PATH"), system.variable("ROCM_PATH"), root_of(compiler, system) or "/usr"]
    folders = (
        f"{root}/{lib}" for root in roots if root for lib in ("lib", "lib64", f"lib/{os.uname().machine}-linux-gnu")
    )
    for library in (f"{folder}/libamdhip64.so" for folder in folders):
        if found := [library] if system.exists(library) else search.expand(f"{library}.*", system):
            return min(found, key=len)
    return ""


def runtime_library(settings: Settings, memo: Memo) -> str:
    """Raises MissingTool."""
    tool = search.find(ROCM, settings)
    if not (identify.kind_of(tool.path, memo) is HIPCC or root_of(tool.path, memo.system)):
        tool = search.discover(ROCM, memo.system)
    return runtime_of(tool.path, memo.system)
