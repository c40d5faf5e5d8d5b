"""Choosing the host compiler."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.compilers.detect import search
from crosstool_shim.util import programs
from crosstool_shim.util.errors import MissingTool
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.system import System

REMEDY = "Set SHIM_HOST_COMPILER, or toolchain.host_compiler in shim.yaml, to an installed compiler."
#: Each C driver beside its C++ driver.
_DRIVERS = (("clang", "clang++"), ("gcc", "g++"), ("icx", "icpx"), ("cc", "c++"))
_OFF_PATH = (
    "/opt/rh/gcc-toolset-*/root/usr/bin",
    "/opt/rh/devtoolset-*/root/usr/bin",
    "/usr/lib/llvm-*/bin",
    "/usr/bin",
)


def pinned(name: str, named_by: str, system: System, *, cxx: bool) -> str:
    """One pin serves C and C++: each gets its own driver from the same installation."""
    name = programs.without_launcher(name, system)
    if system.is_folder(name) and "/" in name:
        name = f"{name}/g++"
    if os.path.basename(name) in programs.ENTRY_POINTS:
        return default(system, cxx=cxx).path
    path = programs.require(name, named_by, REMEDY, system)
    folder, base = os.path.split(path)
    for pair in _DRIVERS:
        other, count = re.subn(rf"(?<![a-z]){re.escape(pair[not cxx])}(?![a-z+])", pair[cxx], base)
        if count:
            return next(programs.usable([os.path.join(folder, other)], system), path)
    return path


def default(system: System, *, cxx: bool) -> Tool:
    names = ("g++", "c++", "clang++") if cxx else ("gcc", "cc", "clang")
    for name in names:
        if path := programs.on_path(name, system):
            return Tool(path, "first on PATH")
    for path in installed((), system):
        return Tool(pinned(path, "the search", system, cxx=cxx), "the only kind installed")
    raise MissingTool(
        f"cannot find {', '.join(names)}.\nLooked on PATH: {':'.join(programs.search_path(system))}\n{REMEDY}"
    )


def installed(first: Sequence[str], system: System) -> list[str]:
    """Every C++ driver for this machine, each once."""
    conda = [f"{system.variable('CONDA_PREFIX')}/bin"] if system.variable("CONDA_PREFIX") else []
    folders = [
        *first,
        *programs.search_path(system),
        *conda,
        *(each for folder in _OFF_PATH for each in search.expand(folder, system)),
    ]
    pattern = re.compile(rf"({re.escape(os.uname().machine)}-[\w-]*linux-gnu-)?(g|clang)\+\+(-?\d+(\.\d+)*)?")
    paths = (
        f"{folder}/{name}"
        for folder in dict.fromkeys(folders)
        for name in sorted(filter(pattern.fullmatch, system.listing(folder)), key=len)
    )
    by_file: dict[str, str] = {}
    for path in programs.usable(paths, system):
        by_file.setdefault(system.real_path(path), path)
    return list(by_file.values())
