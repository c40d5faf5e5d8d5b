"""Tells a compiler from a wrapper, without running either.

The cache sees through a compiler's own programs, and through a script that only passes its words on. Anything else is
a wrapper. It may use what no observer sees, such as a variable whose name it computes, so it runs on every call.
"""

from __future__ import annotations

import mmap
import os
import re

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.util import programs
from crosstool_shim.util.system import System

#: The driver of gcc, clang, nvcc or hipcc holds one of these names, and so does each that is derived from them.
#: The last is in amdclang++, which starts the clang beside it.
_DRIVER_MARKS = (
    b"GCC_EXEC_PREFIX",
    b"CCC_OVERRIDE_OPTIONS",
    b"nvcc.profile",
    b"HIPCC_COMPILE_FLAGS_APPEND",
    b"not prefixed by 'amd'",
)
#: A link to one of these is named after the compiler that it starts.
STAND_INS = (*programs.CACHES, "distcc", "icecc")
_ROCM_SCRIPTS = r"hip(cc|config)(\.pl)?"
_SHELL = r"#! ?(/usr)?/bin/(env +)?(ba|da)?sh( +-[eu]+)?\s*"
_PASSING_ON = r"""(?:exec +)?["']?([\w./+-]+)["']?(?: +[\w./+=,-]+)* +"\$@"(?: +[\w./+=,-]+)*"""
#: These have no say in what the command does.
_IDLE_LINE = r"(?m)^\s*(#.*|set -[eu]+|sleep [\d.]+) *$"
_MAX_SCRIPT_BYTES = 1 << 16
_MAX_DEPTH = 4


def route(path: str, memo: Memo) -> list[str]:
    """The program, and each that it passes its words to, down to the compiler's own. Empty for a wrapper."""
    steps = [path]
    while not (is_driver(steps[-1], memo) or is_rocm_script(steps[-1], memo.system)):
        name = passed_to(steps[-1], memo.system)
        if not (inner := name and len(steps) <= _MAX_DEPTH and programs.resolve(name, memo.system)):
            return []
        steps.append(inner)
    return steps


def is_wrapper(path: str, memo: Memo) -> bool:
    return not route(path, memo)


def is_driver(path: str, memo: Memo) -> bool:
    system = memo.system
    if system.head(path, 4) != b"\x7fELF":
        return False
    real = system.real_path(path)

    def search() -> tuple[bool, tuple[()]]:
        with system.open(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return any(data.find(mark) >= 0 for mark in _DRIVER_MARKS), ()

    return os.path.basename(real) in STAND_INS or memo.remember(["is a driver", real], search, system.stamp(path))


def is_rocm_script(path: str, system: System) -> bool:
    """hipcc is written in Perl up to ROCm 6."""
    folder, name = os.path.split(system.real_path(path))
    return bool(re.fullmatch(_ROCM_SCRIPTS, name)) and system.is_file(f"{folder}/hipvars.pm")


def passed_to(script: str, system: System) -> str:
    """For a shell script that is one plain command with "$@" in it: that command's program."""
    text = os.fsdecode(system.head(script, _MAX_SCRIPT_BYTES))
    if len(text) == _MAX_SCRIPT_BYTES or (text.startswith("#!") and not re.fullmatch(_SHELL, text.partition("\n")[0])):
        return ""
    command = re.fullmatch(_PASSING_ON, re.sub(_IDLE_LINE, "", text).strip())
    return command[1] if command else ""
