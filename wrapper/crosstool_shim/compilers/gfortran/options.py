"""What gfortran adds to gcc's dialect."""

from __future__ import annotations

import re
from collections.abc import Sequence

from crosstool_shim.compilers.gcc.options import EITHER, EQUALS, SEPARATE
from crosstool_shim.model.arguments import INCOMPLETE, Arg, Dialect, Trait
from crosstool_shim.model.option_table import Table, rows

_TABLE = Table([*rows("-J", EITHER, Trait.PATH), *rows("-fintrinsic-modules-path", SEPARATE | EQUALS, Trait.PATH)])
_SUFFIX = r"(?s).*\.(f|for|ftn|fpp|f90|f95|f03|f08|F|FOR|FTN|FPP|F90|F95|F03|F08)"
_LANGUAGE_NAMES = ("f77", "f77-cpp-input", "f95", "f95-cpp-input")


def arg_at(words: Sequence[str], index: int, origin: str) -> Arg | None:
    """None for a word that is not one of gfortran's own options."""
    match = _TABLE.match(words, index)
    if match is None:
        return None
    if not match.length:
        return Arg(INCOMPLETE, words[index], (words[index],), Dialect.GCC, origin)
    return Arg(match.option, match.value, tuple(words[index : index + match.length]), Dialect.GCC, origin)


def fortran_sources(args: Sequence[Arg]) -> list[Arg]:
    """By the `-x` before each, or else by its suffix."""
    found, language = [], "none"
    for arg in args:
        if arg.name == "-x":
            language = arg.value or ""
        elif arg.is_input and _is_fortran(arg.words[0], language):
            found.append(arg)
    return found


def _is_fortran(path: str, language: str) -> bool:
    return bool(re.fullmatch(_SUFFIX, path)) if language == "none" else language in _LANGUAGE_NAMES
