"""A file went to the wrong driver, or to the right one by a path that breaks it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.hip import ROCM
from crosstool_shim.compilers.kind import Toolchain
from crosstool_shim.compilers.nvcc import CUDA
from crosstool_shim.compilers.sycl import SYCL
from crosstool_shim.model.settings import KEYS
from crosstool_shim.util.errors import MissingTool

_REFUSED = r"(?:unrecognized command.line option|[Uu]nknown (?:argument|option)):? '"
#: What another driver says of a command for each toolchain, and how CMake is given that one.
_SIGNS = (
    (
        ROCM,
        rf"{_REFUSED}-+(offload-arch|hip-link|amdgpu-target|fgpu-rdc|rocm-path)|language hip not|Value 'hip' is not",
        "CXX",
    ),
    (
        CUDA,
        rf"{_REFUSED}-+(gencode|generate-code|expt-|Xptxas|Xcompiler|arch=sm|use_fast_math)|language cu(da)? not"
        r"|debug output level .encode=",
        "CUDA",
    ),
    (CUDA, r"\.cu: file (format )?not recognized", "CUDA"),
    (SYCL, rf"{_REFUSED}-fsycl|sycl\.hpp(: No such|' file not)", "CXX"),
)
_LACKS_ITS_PARTS = r"cannot execute '|error trying to exec|(cicc|cudafe\+\+|ptxas): not found|cuda_runtime\.h: No such"


def wrong_driver(failure: Failure) -> str:
    return next(filter(None, _others(failure)), "")


def _others(failure: Failure) -> Iterator[str]:
    name, real = os.path.basename(failure.compiler), os.path.realpath(failure.compiler)
    if re.search(_LACKS_ITS_PARTS, failure.text) and os.path.dirname(real) != os.path.realpath(
        os.path.dirname(failure.compiler)
    ):
        told = f"{failure.compiler} is a symbolic link, and the compiler looks for its parts beside the link."
        # The name tells gcc from g++.
        target = next(filter(os.path.exists, [f"{os.path.dirname(real)}/{name}", real]))
        yield failure.tried(f"{told}\nName the compiler by its own path: {target}", compiler=target)
    for toolchain, sign, language in _SIGNS:
        if re.search(sign, failure.text):
            yield _by(toolchain, language, failure)


def _by(toolchain: Toolchain, language: str, failure: Failure) -> str:
    name, flags = (
        os.path.basename(failure.compiler),
        ["-fsycl"] if toolchain is SYCL and not failure.job.is_sycl else [],
    )
    if name in (*toolchain.names, *toolchain.other_names, "icx") or (name.startswith("nvcc") and toolchain is CUDA):
        return failure.tried("SYCL's headers are found only under -fsycl. Add that flag.", flags) if flags else ""
    told = f"This command is for {toolchain.title}, which {name} does not compile."
    try:
        path = search.find(toolchain, failure.context.settings).path
    except MissingTool:
        wanted = f"It needs {toolchain.names[0]}, which was not found; {KEYS[toolchain.setting].variable} names it."
        return f"{told} {wanted} To install one: {toolchain.install}"
    how = f"with CMake, -DCMAKE_{language}_COMPILER={path}" if "CMakeFiles/" in (failure.job.output or "") else ""
    told += f"\nUse {' '.join([path, *flags])}{how and f' ({how})'}"
    told += ", or shim-c++, which sends each file to its own compiler."
    return failure.tried(told, flags, path)
