"""What a generated wrapper runs."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import NoReturn

from crosstool_shim import entry
from crosstool_shim.model.preset import Preset
from crosstool_shim.util.shell import shell_words

#: The variables of TensorFlow's and XLA's wrappers, and the settings' own that they stand for.
_VARIABLES = (
    ("HOST_COMPILER", "SHIM_HOST_COMPILER"),
    ("GCC_PATH", "SHIM_HOST_COMPILER"),
    ("NVCC_PATH", "SHIM_NVCC"),
    ("HIPCC_PATH", "SHIM_HIPCC"),
    ("AMDGPU_TARGETS", "SHIM_HIP_ARCHS"),
)


def main(preset: str, name: str = "shim-cc") -> NoReturn:
    """Wrappers that are already written call this."""
    # gcc finds the linker through PATH alone.
    os.environ.setdefault("PATH", "/usr/local/bin:/usr/bin:/bin")
    for theirs, ours in _VARIABLES:
        if os.environ.get(theirs):
            os.environ.setdefault(ours, os.environ[theirs])
    # Written as shell assignments: `A="1"; B=2`.
    for word in shell_words(os.environ.get("HIPCC_ENV", "")):
        for assignment in re.split(r";(?=\w+=|$)", word):
            if found := re.fullmatch(r"(\w+)=(.*)", assignment, re.S):
                os.environ[found[1]] = found[2]
    entry.main(name, sys.argv[1:], Preset(**json.loads(preset)))
