"""Every compiler that the shim knows. A new one is added here, and nowhere else outside its folder."""

from __future__ import annotations

from crosstool_shim.compilers import gcc, gfortran, hip, nvcc, sycl
from crosstool_shim.compilers.kind import Kind

#: A compiler that defines another's macros too comes after that one.
KINDS = (gcc.GCC, gcc.CLANG, nvcc.NVCC, hip.HIPCC, sycl.ICPX, sycl.COMPUTECPP, gfortran.GFORTRAN, gcc.OTHER)
COMMANDS = tuple(name for kind in KINDS for name in kind.commands)
TOOLCHAINS = (nvcc.CUDA, hip.ROCM, sycl.SYCL)


def named(name: str) -> Kind:
    return next(kind for kind in KINDS if kind.name == name)
