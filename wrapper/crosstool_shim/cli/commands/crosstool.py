"""`shim crosstool`: a replacement for one of TensorFlow's and XLA's wrappers."""

from __future__ import annotations

from argparse import Namespace

from crosstool_shim.cli.build_systems import workspace, wrapper_script
from crosstool_shim.compilers.detect import identify, search
from crosstool_shim.compilers.hip import ROCM
from crosstool_shim.compilers.nvcc import CUDA
from crosstool_shim.compilers.sycl import COMPUTECPP, SYCL
from crosstool_shim.driver.presets import preset_of
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.util.errors import MissingTool, UserError

_KINDS = {
    "cuda": (CUDA, ()),
    "rocm": (ROCM, ()),
    "sycl": (SYCL, ("icpx",)),
    "computecpp": (SYCL, ("compute++",)),
}


def run(options: Namespace) -> int:
    settings = load_settings()
    toolchain, names = _KINDS[options.kind]
    try:
        tool = search.find(toolchain, settings, names)
    except MissingTool:
        if toolchain is not CUDA or settings.text(CUDA.setting):
            raise
        preset = preset_of(options.kind, settings, None, sealed=False)
        workspace.write(options.output, wrapper_script.single_file(preset), executable=True)
        print(f"Wrote {options.output}. This machine has no nvcc, so each action must name one in NVCC_PATH.")
        return 0
    if toolchain is SYCL and (identify.kind_by_name(tool.path) is COMPUTECPP) != (options.kind == "computecpp"):
        raise UserError(f"a {options.kind} wrapper needs {names[0]}, and this is {tool.path}. Set SHIM_SYCL to one.")
    preset = preset_of(options.kind, settings, {toolchain.setting: tool}, sealed=False)
    workspace.write(options.output, wrapper_script.single_file(preset), executable=True)
    compiler, host = preset.values[toolchain.setting], preset.values["toolchain.host_compiler"]
    print(f"Wrote {options.output}, for {compiler} and {host}.")
    return 0
