"""What a generated wrapper hands to the shim: its preset, and the variables of the wrapper that it replaces."""

from __future__ import annotations

import json
import os
import re

from crosstool_shim.model.preset import BUNDLE, IN_BUNDLE, Preset
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.shell import shell_words
from crosstool_shim.util.system import System

#: The variables of TensorFlow's and XLA's wrappers, and the settings' own that they stand for.
_VARIABLES = (
    ("HOST_COMPILER", "SHIM_HOST_COMPILER"),
    ("GCC_PATH", "SHIM_HOST_COMPILER"),
    ("NVCC_PATH", "SHIM_NVCC"),
    ("HIPCC_PATH", "SHIM_HIPCC"),
    ("AMDGPU_TARGETS", "SHIM_HIP_ARCHS"),
)


def read_preset(path: str, wrapper: str, system: System) -> Preset:
    """The file's last line is the preset. A line `# toolchain.NAME: PATH` is for Bazel to fill in."""
    try:
        text = os.fsdecode(system.read_whole(path)).rstrip()
        bundle = os.path.join(os.path.dirname(wrapper), BUNDLE)
        last_line = text.rpartition("\n")[2].replace(json.dumps(IN_BUNDLE)[1:-1], json.dumps(bundle)[1:-1])
        preset = Preset(**json.loads(last_line.removeprefix("#")))
    except (OSError, ValueError, TypeError):
        raise UserError(f"the wrapper {wrapper} is damaged, or is from a newer shim. Write it again.") from None
    filled = re.findall(r"(?m)^# (toolchain\.\w+): (?!%\{)(.+)$", text)
    return preset._replace(values={**preset.values, **dict(filled)})


def adopt_variables(system: System) -> None:
    if system.getenv("PATH") is None:
        system.setenv("PATH", "/usr/local/bin:/usr/bin:/bin")  # gcc finds the linker through PATH alone.
    for theirs, ours in _VARIABLES:
        if system.variable(theirs) and system.getenv(ours) is None:
            system.setenv(ours, system.variable(theirs))
    # Written as shell assignments: `A="1"; B=2`.
    for word in shell_words(system.variable("HIPCC_ENV")):
        for assignment in re.split(r";(?=\w+=|$)", word):
            if found := re.fullmatch(r"(\w+)=(.*)", assignment, re.S):
                system.setenv(found[1], found[2])
