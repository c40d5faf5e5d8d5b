"""C++ names, through the C++ library's own demangler."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any


def demangled(symbol: bytes) -> str:
    """As it is, if it is no C++ name or this machine has no libstdc++."""
    if not (symbol.startswith(b"_Z") and (demangle := _demangler()) and (text := demangle(symbol, None, None, None))):
        return os.fsdecode(symbol)
    name = ctypes.string_at(text)
    ctypes.CDLL(None).free(ctypes.c_void_p(text))
    return os.fsdecode(name)


@functools.cache
def _demangler() -> Any:
    try:
        function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return None
    function.restype = ctypes.c_void_p
    return function
