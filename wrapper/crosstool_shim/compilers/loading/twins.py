"""A library lacks a symbol, and has one of the same name. How the two differ tells what was mixed."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.compilers.loading import providers
from crosstool_shim.util.demangling import demangled

_STRING = (
    r"std::(?:__cxx11::|__1::)?basic_string<char, std::(?:__1::)?char_traits<char>, std::(?:__1::)?allocator<char> ?>"
)


def cause(name: str, libraries: Sequence[str]) -> tuple[str, str]:
    """For a demangled name: the cause and the fix. Both are empty if no library has a twin."""
    bare = _function(name)
    marks = {providers.mark_of(name), providers.mark_of(bare)}
    twins = [(demangled(each), path) for path in libraries for each in providers.symbols_with(list(marks), path)]
    twins = [(other, path) for other, path in twins if other != name and _function(other) == bare]
    for other, path in sorted(twins, key=lambda twin: _plain(twin[0]) != _plain(name)):
        library, is_same = os.path.basename(path), _plain(other) == _plain(name)
        if is_same and ("std::__1" in name) != ("std::__1" in other):
            own = "libc++" if "std::__1" in other else "libstdc++"
            return f"{library} was built with the other C++ library, {own}", f"Build with -stdlib={own}, as it was"
        if is_same:
            abi = int("cxx11" in other)
            return f"{library} was built with the other string ABI", f"Build again with -D_GLIBCXX_USE_CXX11_ABI={abi}"
        if "(" not in other:
            return f"{library} has it as a C function", 'Declare it inside extern "C"'
        if "(" not in name:
            return f"{library} has it as the C++ function {other}", 'Define it inside extern "C"'
        return (
            f"{library} has {other} instead, so the headers were of another release",
            f"Build again, against the headers that belong to {path}",
        )
    return "", ""


def _function(name: str) -> str:
    return re.split(r"(?<!operator)\(", _plain(name))[0]


def _plain(name: str) -> str:
    name = re.sub(_STRING, "std::string", name)
    return re.sub(r"__cxx11::|__1::|\[abi:\w+\]| (?=>)", "", name)
