"""The base directories outside a checkout that a compile may also reach by a route which does not move with them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import OF_CHECKOUT, BaseDirs, is_within
from crosstool_shim.model.dependencies import Dependency


def anchored(base_dirs: BaseDirs, found: Accesses, compiler: str, variables: Iterable[str] = ()) -> list[str]:
    """Their placeholders. `variables` are the values of those that the tools read."""
    outside = {name: folder for name, folder in base_dirs.bases.items() if name not in OF_CHECKOUT}
    if not outside:
        return []
    tools = [path for path in found.subjects(Dependency.TOOL) if path.startswith("/")]
    # A compiler searches its own prefix unasked.
    above = {os.path.normpath(path.rpartition("/bin/")[0]) for path in tools if "/bin/" in path}
    for text in (*found.words, *(piece for value in variables for piece in value.split(":"))):
        if "/" in text and (named := re.fullmatch(r"(?:-[\w-]+=?)?(/.+)", text)):
            above.add(os.path.normpath(named[1]))
    above -= {"/", ".", "/usr"}
    above = {folder for folder in above if not base_dirs.portable(folder).startswith(OF_CHECKOUT)}

    def is_anchored(folder: str) -> bool:
        holds_a_tool = any(is_within(tool, folder) for tool in tools) and not is_within(compiler, folder)
        lies_below = any(folder != each and is_within(os.path.normpath(folder), each) for each in above)
        return holds_a_tool or lies_below

    return [name for name, folder in outside.items() if is_anchored(folder)]
