"""`shim cmake init`, which writes shim.cmake, and `shim cmake facts`, which that file runs."""

from __future__ import annotations

import json
import os
from argparse import Namespace

from crosstool_shim.cli.build_systems import workspace
from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.hip import ROCM, rocm
from crosstool_shim.compilers.nvcc import CUDA
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import archs
from crosstool_shim.util import process
from crosstool_shim.util.errors import MissingTool
from crosstool_shim.util.shell import shell_words

#: What hipcc tells clang about the installation.
_LOCATION_FLAGS = ("--rocm-path=", "--hip-version=", "--hip-device-lib-path=", "--hip-path=")


def run(options: Namespace) -> int:
    if options.action == "facts":
        print(json.dumps(_facts(Context(load_settings()))))
        return 0
    workspace.write_own("shim.cmake", workspace.template("cmake/shim.cmake"))
    print("Wrote shim.cmake. Configure with -DCMAKE_TOOLCHAIN_FILE=shim.cmake, or include it before project().")
    return 0


def _facts(context: Context) -> dict[str, str]:
    """Lists have commas, since semicolons would not survive in CMake. What is not installed is empty."""
    settings = context.settings
    cuda_archs = [
        arch.name
        + (
            ""
            if arch.name in archs.CUDA_KEYWORDS or arch.binary == arch.ptx
            else "-real"
            if arch.binary
            else "-virtual"
        )
        for arch in archs.parse_cuda(settings.text("toolchain.cuda_archs"))
    ]
    facts = dict.fromkeys(("nvcc", "hip_clang", "hip_clang_folder", "hip_flags", "hip_root", "hip_libraries"), "")
    facts.update(
        cuda_archs=",".join(cuda_archs), hip_archs=",".join(archs.parse_hip(settings.text("toolchain.hip_archs")))
    )
    try:
        facts["nvcc"] = os.path.abspath(search.find(CUDA, settings).path)
    except MissingTool:
        pass
    try:
        hipcc = search.find(ROCM, settings).path
    except MissingTool:
        return facts
    found = rocm.installation(hipcc, context.memo)
    listing = process.ask(
        [hipcc, "--offload-arch=gfx900", "-###", "-c", "-x", "hip", os.devnull],
        {"HIP_PLATFORM": "amd", "HIPCC_VERBOSE": "1"},
    )
    flags = [
        word
        for line in listing.text.splitlines()
        if line.startswith("hipcc-cmd:")
        for word in shell_words(line)
        if word.startswith(_LOCATION_FLAGS)
    ]
    return {
        **facts,
        "hip_clang": os.path.join(os.path.dirname(os.path.realpath(found.clang)), "clang++") if found.clang else "",
        "hip_clang_folder": os.path.dirname(found.clang),
        "hip_flags": " ".join(dict.fromkeys(flags)),
        "hip_root": os.path.dirname(os.path.dirname(os.path.realpath(hipcc))),
        "hip_libraries": os.path.dirname(found.runtime),
    }
