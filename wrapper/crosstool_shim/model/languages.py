"""Which language an input is in."""

from __future__ import annotations

import os

from crosstool_shim.util.startup.enums import StrEnum


class Language(StrEnum):
    C = "c"
    CXX = "c++"
    CUDA = "cuda"
    HIP = "hip"
    SYCL = "sycl"
    ASSEMBLER = "assembler"
    OTHER = "other"


HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".tcc")
_BY_SUFFIX = {
    ".c": Language.C,
    **dict.fromkeys((".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP"), Language.CXX),
    ".i": Language.C,
    ".ii": Language.CXX,
    ".cu": Language.CUDA,
    ".hip": Language.HIP,
    **dict.fromkeys((".s", ".S", ".sx"), Language.ASSEMBLER),
    **dict.fromkeys((*HEADER_SUFFIXES, ".cuh", ".m", ".mm", ".M"), Language.OTHER),
    **dict.fromkeys(
        (".f", ".for", ".f90", ".f95", ".F", ".F90", ".cppm", ".ixx", ".cl", ".ll", ".bc", ".ptx"), Language.OTHER
    ),
}
_BY_NAME = {
    "c": Language.C,
    "c++": Language.CXX,
    **dict.fromkeys(("cu", "cuda"), Language.CUDA),
    **dict.fromkeys(("hip", "rocm"), Language.HIP),
    **dict.fromkeys(("assembler", "assembler-with-cpp"), Language.ASSEMBLER),
}


def of_path(path: str) -> Language | None:
    """None for what goes to the linker."""
    return Language.HIP if path.endswith(".hip.cu") else _BY_SUFFIX.get(os.path.splitext(path)[1])


def of_name(name: str) -> Language | None:
    """The language that `-x NAME` selects. None for `none`."""
    return None if name == "none" else _BY_NAME.get(name, Language.OTHER)
