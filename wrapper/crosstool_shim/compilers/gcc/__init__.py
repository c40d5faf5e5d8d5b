"""gcc's dialect, and the compilers that need no more than that."""

from __future__ import annotations

from crosstool_shim.compilers.kind import Kind
from crosstool_shim.model.languages import Language

GCC = Kind(
    "gcc",
    "gcc.backend.GccLike",
    commands=("gcc", "g++", "cc", "c++"),
    macros=("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
    is_general=True,
    is_gnu=True,
)
CLANG = Kind(
    "clang",
    "gcc.backend.GccLike",
    commands=("clang", "clang++", "amdclang", "amdclang++"),
    macros=("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
    is_general=True,
    links=(Language.HIP, Language.SYCL),
)
#: Any compiler that is not recognised. Rules apply to it, and it is not cached.
OTHER = Kind("other", "gcc.backend.GccLike")
