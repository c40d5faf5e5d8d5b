"""Names a runtime library to the linker."""

from __future__ import annotations

import os
import re

from crosstool_shim.util.system import System

_SYSTEM_FOLDERS = r"(/usr)?/lib(64|/[\w-]+-linux-gnu)?"


def shared(path: str, system: System) -> list[str]:
    """The flags for a shared library, with a run path where the loader would not find it."""
    if not path:
        return []
    folder, name = os.path.split(path)
    library = f"-l{name[3:-3]}" if name.endswith(".so") else f"-l:{name}"
    if not must_be_named(folder, system):
        return [library]
    return [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder, library]


def must_be_named(folder: str, system: System) -> bool:
    """Whether a folder exists, and neither the linker nor the loader searches it unasked."""
    return system.is_folder(folder) and not re.fullmatch(_SYSTEM_FOLDERS, folder)
