"""`shim crosstool`: a replacement for one of TensorFlow's and XLA's wrappers."""

from __future__ import annotations

from argparse import Namespace

from crosstool_shim.errors import UserError
from crosstool_shim.integration import freezing, workspace
from crosstool_shim.settings import load
from crosstool_shim.toolchain import identify, search

_KINDS = {
    "cuda": (search.CUDA, ()),
    "rocm": (search.ROCM, ()),
    "sycl": (search.SYCL, ("icpx",)),
    "computecpp": (search.SYCL, ("compute++",)),
}


def run(options: Namespace) -> int:
    settings = load.load()
    family, names = _KINDS[options.kind]
    tool = search.find(family, settings, names)
    if family is search.SYCL and (identify.kind_by_name(tool.path) == "computecpp") != (options.kind == "computecpp"):
        raise UserError(f"a {options.kind} wrapper needs {names[0]}, and this is {tool.path}. Set SHIM_SYCL to one.")
    preset = freezing.preset_of(options.kind, settings, {family.setting: tool}, sealed=False)
    workspace.write(options.output, freezing.script(preset), executable=True)
    print(
        f"Wrote {options.output}, for {preset.values[family.setting]} and {preset.values['toolchain.host_compiler']}."
    )
    return 0
