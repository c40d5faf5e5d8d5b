"""gcc's dialect with nvcc's options mixed in, as projects write CXXFLAGS and as rules are written."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from crosstool_shim.compilers.gcc import options as gcc_options
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.compilers.nvcc.parser import nvcc_arg
from crosstool_shim.model.arguments import COMMAND_LINE, Arg, Option
from crosstool_shim.model.option_table import Table
from crosstool_shim.util.system import System

#: nvcc's spellings that mean something else to gcc, such as `-lib` for libib.so.
_GCC_READING_WINS = (
    *("-lib", "-link", "-lto", "-ldir", "-ltoir", "-odir", "-h", "-V", "-t", "-dp"),
    *("-Wreorder", "-Wconversion", "-Wno-deprecated-declarations"),
)


def parse(
    words: Sequence[str], origin: str = COMMAND_LINE, system: System | None = None, table: Table = nvcc_options.TABLE
) -> list[Arg]:
    return gcc_parser.parse(words, functools.partial(_nvcc_flag_at, table=table), origin, system)


def parse_plain(words: Iterable[str]) -> list[Arg]:
    return gcc_parser.parse_plain(words, _nvcc_flag_at)


def option_spelled(spelling: str) -> Option | None:
    return gcc_options.TABLE.by_spelling.get(spelling) or nvcc_options.TABLE.by_spelling.get(spelling)


def _nvcc_flag_at(words: Sequence[str], index: int, origin: str, table: Table = nvcc_options.TABLE) -> Arg | None:
    match = table.match(words, index) if words[index].startswith("-") else None
    if match is None or not match.exact or not match.length:
        return None
    spelling = words[index].partition("=")[0]
    if words[index] == "-Werror" and match.value in match.option.choices:
        return nvcc_arg(match, words[index : index + 2], origin)
    if spelling in _GCC_READING_WINS or spelling in gcc_options.TABLE.by_spelling:
        return None
    return nvcc_arg(match, words[index : index + match.length], origin)
