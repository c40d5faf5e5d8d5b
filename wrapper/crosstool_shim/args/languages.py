"""Which language an input is in."""

from __future__ import annotations

import os

C, CXX, CUDA, HIP, SYCL, ASSEMBLER, OTHER = "c", "c++", "cuda", "hip", "sycl", "assembler", "other"
ALL = (C, CXX, CUDA, HIP, SYCL, ASSEMBLER, OTHER)

_BY_SUFFIX = {
    ".c": C,
    **dict.fromkeys((".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP"), CXX),
    ".i": C,
    ".ii": CXX,
    ".cu": CUDA,
    ".hip": HIP,
    **dict.fromkeys((".s", ".S", ".sx"), ASSEMBLER),
    **dict.fromkeys((".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".tcc", ".cuh", ".m", ".mm", ".M"), OTHER),
    **dict.fromkeys((".f", ".for", ".f90", ".f95", ".F", ".F90", ".cppm", ".ixx", ".cl", ".ll", ".bc", ".ptx"), OTHER),
}
_BY_NAME = {
    "c": C,
    "c++": CXX,
    **dict.fromkeys(("cu", "cuda"), CUDA),
    **dict.fromkeys(("hip", "rocm"), HIP),
    **dict.fromkeys(("assembler", "assembler-with-cpp"), ASSEMBLER),
}


def of_path(path: str) -> str:
    """Empty for what goes to the linker."""
    return HIP if path.endswith(".hip.cu") else _BY_SUFFIX.get(os.path.splitext(path)[1], "")


def of_name(name: str) -> str:
    """The language that `-x NAME` selects. Empty for `none`."""
    return "" if name == "none" else _BY_NAME.get(name, OTHER)
