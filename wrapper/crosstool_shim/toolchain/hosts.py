"""Choosing the host compiler."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim import versions
from crosstool_shim.errors import MissingTool
from crosstool_shim.storage.memo import Memo
from crosstool_shim.system import files
from crosstool_shim.toolchain import identify, programs, search
from crosstool_shim.toolchain.cuda import Toolkit
from crosstool_shim.toolchain.programs import Tool

REMEDY = "Set SHIM_HOST_COMPILER, or toolchain.host_compiler in shim.yaml, to an installed compiler."
#: Each C driver beside its C++ driver.
_DRIVERS = (("clang", "clang++"), ("gcc", "g++"), ("icx", "icpx"), ("cc", "c++"))
_OFF_PATH = (
    "/opt/rh/gcc-toolset-*/root/usr/bin",
    "/opt/rh/devtoolset-*/root/usr/bin",
    "/usr/lib/llvm-*/bin",
    "/usr/bin",
)


def pinned(name: str, named_by: str, *, cxx: bool) -> str:
    """One pin serves C and C++: each gets its own driver from the same installation."""
    name = programs.without_launcher(name)
    if os.path.isdir(name) and "/" in name:
        name = f"{name}/g++"
    if os.path.basename(name) in programs.ENTRY_POINTS:
        return default(cxx=cxx).path
    path = programs.require(name, named_by, REMEDY)
    folder, base = os.path.split(path)
    for pair in _DRIVERS:
        other, count = re.subn(rf"(?<![a-z]){re.escape(pair[not cxx])}(?![a-z+])", pair[cxx], base)
        if count:
            return next(programs.usable([os.path.join(folder, other)]), path)
    return path


def default(*, cxx: bool) -> Tool:
    names = ("g++", "c++", "clang++") if cxx else ("gcc", "cc", "clang")
    for name in names:
        if path := programs.on_path(name):
            return Tool(path, "first on PATH")
    for path in installed(()):
        return Tool(pinned(path, "the search", cxx=cxx), "the only kind installed")
    raise MissingTool(f"cannot find {', '.join(names)}.\nLooked on PATH: {':'.join(programs.search_path())}\n{REMEDY}")


def installed(first: Sequence[str]) -> list[str]:
    """Every C++ driver for this machine, each once."""
    conda = [f"{os.environ['CONDA_PREFIX']}/bin"] if os.environ.get("CONDA_PREFIX") else []
    folders = [
        *first,
        *programs.search_path(),
        *conda,
        *(each for folder in _OFF_PATH for each in search.expand(folder)),
    ]
    pattern = re.compile(rf"({re.escape(os.uname().machine)}-[\w-]*linux-gnu-)?(g|clang)\+\+(-?\d+(\.\d+)*)?")
    paths = (
        f"{folder}/{name}"
        for folder in dict.fromkeys(folders)
        for name in sorted(filter(pattern.fullmatch, files.listing(folder)), key=len)
    )
    by_file: dict[str, str] = {}
    for path in programs.usable(paths):
        by_file.setdefault(os.path.realpath(path), path)
    return list(by_file.values())


def supported(toolkit: Toolkit, memo: Memo) -> list[tuple[str, identify.Identity]]:
    """The best first: gcc before clang, which borrows the newest libstdc++ installed; then the newest."""
    found = [(path, identify.identify(path, memo)) for path in installed([toolkit.bin])]
    fitting = [(path, host) for path, host in found if host.kind in ("gcc", "clang") and toolkit.takes(host)]
    return sorted(fitting, key=lambda each: (each[1].kind == "gcc", versions.parse(each[1].version)), reverse=True)
