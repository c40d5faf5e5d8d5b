"""The targets of @shim//cuda and @shim//hip: a toolkit's headers and its libraries."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.compilers.detect import identify
from crosstool_shim.compilers.hip import rocm
from crosstool_shim.compilers.link import libraries
from crosstool_shim.compilers.nvcc import toolkit
from crosstool_shim.model.languages import Language
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import files
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

#: A toolkit may share its folder with other software, so its libraries are told by their names.
_CUDA_NAMES = (
    r"cu(dart|blas|dnn|fft|file|pti|rand|solver|sparse|tensor)\w*|nv(rtc|JitLink|jpeg|fatbin|ToolsExt)|npp\w+|nccl"
)
_HIP_NAMES = r"amdhip64|hip\w+|roc\w+|rccl|MIOpen|hsa-runtime64"


class Libraries(NamedTuple):
    include_folder: str  # empty where the host compiler searches it anyway
    defines: list[str]
    link_flags: dict[str, list[str]]  # by the target's name
    folders: list[str]


def of_cuda(nvcc: str, memo: Memo) -> Libraries | None:
    if identify.kind_of(nvcc, memo).runtime is not Language.CUDA:
        return None
    cuda, system = toolkit.toolkit(nvcc, memo), memo.system
    flags = _shared_libraries(cuda.library_folders, _CUDA_NAMES, system)
    if static := cuda.library("libcudart_static.a", system):
        flags["cudart_static"] = [f"-L{os.path.dirname(static)}", "-lcudart_static", "-lrt", "-lpthread", "-ldl"]
    flags["runtime"] = flags.get("cudart") or flags.get("cudart_static", [])
    # The stub serves the link. The program must find the real driver, so there is no run path.
    stubs = [f"-L{folder}/stubs" for folder in cuda.library_folders if system.exists(f"{folder}/stubs/libcuda.so")]
    flags["driver"] = [*stubs[:1], "-lcuda"]
    return Libraries(_holding(cuda.include_folders, "cuda_runtime.h"), [], flags, cuda.library_folders)


def of_hip(settings: Settings, memo: Memo) -> Libraries | None:
    folder = os.path.dirname(rocm.runtime_library(settings, memo))
    if not folder:
        return None
    flags = _shared_libraries([folder], _HIP_NAMES, memo.system)
    flags["runtime"] = flags["amdhip64"]
    include = _holding([f"{os.path.dirname(folder)}/include"], "hip/hip_runtime.h")
    return Libraries(include, ["__HIP_PLATFORM_AMD__", "__HIP_PLATFORM_HCC__"], flags, [folder])


def link_headers(found: Libraries, package: str) -> None:
    """Makes `package`/include lead to the toolkit's headers."""
    files.remove(f"{package}/include")
    if found.include_folder:
        os.makedirs(package, exist_ok=True)
        os.symlink(found.include_folder, f"{package}/include")


def linkopts(found: Libraries) -> dict[str, list[str]]:
    """Bazel expands `$` in these, and splits them as a shell would."""
    return {name: [shlex.quote(word).replace("$", "$$") for word in words] for name, words in found.link_flags.items()}


def _shared_libraries(folders: Iterable[str], names: str, system: System) -> dict[str, list[str]]:
    flags: dict[str, list[str]] = {}
    for folder in folders:
        for file_name in sorted(system.listing(folder), key=len):
            if found := re.fullmatch(rf"lib({names})\.so[.\d]*", file_name):
                flags.setdefault(found[1], libraries.shared(f"{folder}/{file_name}", system))
    return dict(sorted(flags.items()))


def _holding(folders: Iterable[str], header: str) -> str:
    found = next((folder for folder in folders if os.path.isfile(f"{folder}/{header}")), "")
    return "" if found in ("/usr/include", "/usr/local/include") else found
