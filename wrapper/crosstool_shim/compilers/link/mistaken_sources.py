"""Keeps objects and libraries from being read as source. Build systems give a project's `-x` to its links too."""

from __future__ import annotations

import re
from collections.abc import Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.model.arguments import Arg, Dialect, last_value
from crosstool_shim.util.system import System

_NAME = r".*\.(o|obj|lo|a|rlib|so(\.\d+)*)"
_MAGIC = (b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde", b"__CLANG_OFFLOAD_BUNDLE__")


def mistaken_for_sources(args: Sequence[Arg], system: System) -> list[Arg]:
    """A text file is source whatever its name, as it is to gcc, unless it is a linker script."""

    def is_for_the_linker(path: str) -> bool:
        start = system.head(path, 4096)
        return start.startswith(_MAGIC) or bool(re.search(rb"(?m)^\s*(INPUT|GROUP)\s*\(", start))

    if last_value(args, "-x") == "ir":
        return []  # ThinLTO compiles an object that holds bitcode.
    named = (arg for arg in args if arg.is_source and re.fullmatch(_NAME, arg.words[0], re.S))
    return [arg for arg in named if is_for_the_linker(arg.words[0])]


def as_link_inputs(args: Sequence[Arg], inputs: Sequence[Arg]) -> list[Arg]:
    """In gcc's dialect each `-x` is put right before the sources that it governs, and ended after them."""
    sources = [arg for arg in args if arg.is_source and arg not in inputs]
    result: list[Arg] = []
    chosen = current = None
    for arg in args:
        if arg.name == "-x" and (arg.dialect == Dialect.GCC or not sources):
            chosen = None if arg.value == "none" else arg
            continue
        wanted = chosen if arg in sources else None
        if arg.is_input and wanted is not current:
            result.append(wanted or gcc_parser.make("-x", "none"))
            current = wanted
        result.append(arg._replace(language=None) if arg in inputs else arg)
    return result
