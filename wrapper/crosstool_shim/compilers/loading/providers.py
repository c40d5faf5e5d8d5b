"""Searches this machine for the libraries that have a name, or define a symbol."""

from __future__ import annotations

import mmap
import os
import re
import struct
import time
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.hip import ROCM
from crosstool_shim.compilers.link.inputs import SYSTEM_FOLDERS
from crosstool_shim.compilers.loading import binary, loader
from crosstool_shim.compilers.loading.python import Python
from crosstool_shim.compilers.nvcc import CUDA
from crosstool_shim.util import archives, elf, files
from crosstool_shim.util.demangling import demangled
from crosstool_shim.util.system import System

_BELOW_A_ROOT = ("lib64", "lib", "targets/*/lib")
_SECONDS = 3.0
_DYNAMIC_SYMBOLS = 11
#: Words of a demangled name that its symbol does not spell out.
_ABBREVIATED = {
    *("std", "string", "basic_string", "allocator", "ostream", "istream", "iostream", "operator", "const", "vtable"),
    *("typeinfo", "name", "for", "VTT", "virtual", "non", "thunk", "to", "void", "int", "char", "bool", "long"),
    *("unsigned", "double", "float", "short", "new", "delete", "abi", "basic_ostream", "basic_istream", "char_traits"),
}


def usual_folders(python: Python | None, system: System) -> list[str]:
    """Those of the Python, the toolkits and the system."""
    roots = [python.prefix] if python else []
    for toolchain in (CUDA, ROCM):
        roots += map(system.variable, toolchain.root_variables)
        roots += (root for root, _ in search.roots(toolchain, system))
    folders = [
        *system.variable("LD_LIBRARY_PATH").split(":"),
        *_below(roots, system),
        *(python.library_folders() if python else ()),
        *SYSTEM_FOLDERS,
    ]
    return unique([*folders, *(os.path.dirname(path) for paths in loader.cached().values() for path in paths)])


def prefix_folders(program: str, system: System) -> list[str]:
    return _below([os.path.dirname(os.path.dirname(path)) for path in (program, os.path.realpath(program))], system)


def _below(roots: Sequence[str], system: System) -> list[str]:
    return [
        each for root in roots if root for below in _BELOW_A_ROOT for each in search.expand(f"{root}/{below}", system)
    ]


def unique(paths: Sequence[str]) -> list[str]:
    """Those that exist, each under the first of its names."""
    by_file: dict[str, str] = {}
    for path in filter(os.path.exists, dict.fromkeys(paths)):
        by_file.setdefault(os.path.realpath(path), os.path.normpath(path))
    return list(by_file.values())


def named(name: str, folders: Sequence[str]) -> list[str]:
    """A stub is for the linker alone."""
    return unique([f"{folder}/{name}" for folder in folders if os.path.basename(folder) != "stubs"])


def stem(path: str) -> str:
    """As -l names it."""
    return re.sub(r"^lib|\.(so(\.\d\w*)*|a)$", "", os.path.basename(path))


def libraries_in(folders: Sequence[str]) -> list[str]:
    """In each folder, the names that -l finds come first."""
    paths = []
    for folder in folders:
        names = [name for name in files.listing(folder) if re.fullmatch(r"lib.+\.(so(\.\d\w*)*|a)", name)]
        paths += [f"{folder}/{name}" for name in sorted(names, key=lambda name: (not name.endswith(".so"), len(name)))]
    return unique(paths)


def mark_of(name: str) -> bytes:
    """Text that the symbol of a demangled name must hold."""
    if re.fullmatch(r"[\w.$]+", name):
        return name.encode()
    words = [
        word for word in re.findall(r"[A-Za-z_]\w*", re.split(r"(?<!operator)\(", name)[0]) if word not in _ABBREVIATED
    ]
    longest = max(words, key=lambda word: (not word.startswith("__cxx"), len(word)), default="")
    return f"{len(longest)}{longest}".encode() if longest else b"_Z"


def defining(names: Sequence[str], libraries: Sequence[str]) -> dict[str, list[str]]:
    """For each demangled name. It gives up after a few seconds."""
    found: dict[str, list[str]] = {name: [] for name in names}
    deadline = time.monotonic() + _SECONDS
    for path in libraries:
        for name in set(found) & {demangled(symbol) for symbol in symbols_with(list(map(mark_of, names)), path)}:
            found[name].append(path)
        if time.monotonic() > deadline:
            break
    return found


def symbols_with(marks: Sequence[bytes], path: str) -> Iterator[bytes]:
    """Those that a library defines, and that hold one of the marks."""
    table = _names_in(path)
    if not (marks := [mark for mark in marks if mark in table]):
        return
    library = binary.at(path)
    for symbol in library.defined if library else table.split(b"\0"):
        if any(mark in symbol for mark in marks):
            yield symbol


def _names_in(path: str) -> bytes:
    """A library's table of names, which is quick to search. Of an archive, those in its index."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:10] in (archives.REGULAR + b"/ ", archives.THIN + b"/ "):
                return data[72 + 4 * int.from_bytes(data[68:72], "big") : 68 + int(data[56:66])]
            library = elf.Elf(data)
            tables = (each.link for each in library.sections if each.type == _DYNAMIC_SYMBOLS)
            return b"".join(library.body(library.sections[index]) for index in tables)
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        return b""
