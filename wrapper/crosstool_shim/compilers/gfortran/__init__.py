"""GNU Fortran."""

from crosstool_shim.compilers.gcc import GCC
from crosstool_shim.compilers.kind import Kind

FORTRAN = "fortran"
GFORTRAN = Kind(
    "gfortran",
    "gfortran.backend.Gfortran",
    commands=("gfortran",),
    program=r"(.*-)?gfortran(-[\d.]+)?",
    banner="GNU Fortran",
    macros=GCC.macros,
    languages=(FORTRAN,),
    is_general=True,
    is_gnu=True,
)
