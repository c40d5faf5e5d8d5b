"""Mends a host flag that nvcc would cut at its commas, as in `-Xcompiler -Wl,-rpath,DIR`."""

from __future__ import annotations

import re

from crosstool_shim.compilers.nvcc import values as nvcc_values
from crosstool_shim.compilers.nvcc.parser import host_parts
from crosstool_shim.model.arguments import Arg
from crosstool_shim.util.shell import shell_words
from crosstool_shim.util.system import System

#: Alone, these are errors to gcc, so a command that holds one did not work.
_LISTS = ("-Wl", "-Wa", "-Wp")
_NEXT_DRIVER_FLAG = r"-W|-f\w\w|-pthread|-std="


def rejoined(arg: Arg, system: System) -> list[Arg] | None:
    """The host compiler's flags as they were meant, or None if nvcc reads them so already."""
    items = nvcc_values.split_list(arg.value or "", escapes=True)
    joined: list[str] = []
    for item in items:
        last = joined[-1].rpartition(" ")[2] if joined else ""
        in_list = last.partition(",")[0] in _LISTS and (last in _LISTS or not re.match(_NEXT_DRIVER_FLAG, item))
        # Left alone, gcc would take the item for a file, and fail.
        stray = (
            last.startswith("-")
            and "=" in last
            and not item.startswith(("-", "@", '"', "'"))
            and not system.exists(item)
        )
        if in_list or stray:
            joined[-1] += "," + item
        else:
            joined.append(item)
    words = shell_words(" ".join(joined))
    return list(host_parts(words, arg.origin)) if len(joined) < len(items) else None
