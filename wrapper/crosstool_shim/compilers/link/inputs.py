"""The files that a link will read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.gcc import response
from crosstool_shim.compilers.link import linker_scripts
from crosstool_shim.compilers.nvcc import values as nvcc_values
from crosstool_shim.model.arguments import Arg, Dialect, last_value, leaves, values_of
from crosstool_shim.util.shell import shell_words
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

_TO_STATIC = ("-Bstatic", "-static", "-dn", "-non_shared")
_SEARCH_OPTIONS = {"-L": "-L", "--library-path": "-L", "-l": "-l", "--library": "-l"}
_MAX_SCRIPT_DEPTH = 16
_TO_SHARED = ("-Bdynamic", "-dy", "-call_shared")
SYSTEM_FOLDERS = (
    "/usr/local/lib",
    "/usr/local/lib64",
    f"/usr/lib/{os.uname().machine}-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
)


class Input(NamedTuple):
    arg: Arg
    path: str
    is_in_script: bool = False  # `arg` names a linker script, which leads to it


def linker_words(arg: Arg) -> list[str]:
    value = arg.value or ""
    if arg.name == "-Wl,":
        return value.split(",")
    if arg.name == "-Xlinker" and arg.dialect == Dialect.NVCC:
        return shell_words(" ".join(nvcc_values.split_list(value, escapes=False)))
    return [value] if arg.name == "-Xlinker" else []


def named(args: Sequence[Arg], system: System) -> Iterator[tuple[Arg, str]]:
    """The link's inputs and flags, each with the argument that it came from. -L and -l have one spelling."""
    pending = ""
    for arg, word in _as_the_linker_gets(args, system):
        name, equals, value = word.partition("=")
        if pending:
            yield arg, pending + word
            pending = ""
        elif equals and name in _SEARCH_OPTIONS:
            yield arg, _SEARCH_OPTIONS[name] + value
        elif word in _SEARCH_OPTIONS:
            pending = _SEARCH_OPTIONS[word]
        else:
            yield arg, word


def _as_the_linker_gets(args: Sequence[Arg], system: System) -> Iterator[tuple[Arg, str]]:
    for arg in leaves(args):
        if arg.is_input and not arg.language:
            yield arg, arg.words[0]
        elif arg.name == "-l":
            yield arg, f"-l{arg.value}"
        elif arg.name == "-T":
            yield arg, f"-T{arg.value}"
        elif words := linker_words(arg):
            yield from (
                (arg, word) for word, _ in response.ResponseFiles(system).expand_at_files((word, "") for word in words)
            )


def files_of(args: Sequence[Arg], system: System, *, with_shared: bool = False) -> Iterator[Input]:
    """Objects and archives, by path, by `-l` or through a linker script. A shared library has been linked already."""
    folders = [*given_folders(args, system), *SYSTEM_FOLDERS]
    sysroot = (last_value(args, "--sysroot") or "").rstrip("/")

    def find(word: str, static: bool, script: str) -> str | None:
        if word.startswith("-l"):
            return find_library(word, folders, system, static=static)
        if not script:
            return word if not word.startswith("-") and system.is_file(word) else None
        # A name in a script is tried beside the script, then here, then as a library's is.
        word = re.sub(r"^(=|\$SYSROOT)", lambda _: sysroot, word)
        near = (os.path.join(top, word) for top in (os.path.dirname(script), "", *folders))
        return next(filter(system.is_file, near), None)

    def follow(word: str, static: bool, scripts: list[str]) -> Iterator[tuple[str, bool]]:
        path = find(word, static, scripts[-1] if scripts else "")
        if path is None or path in scripts or len(scripts) > _MAX_SCRIPT_DEPTH:
            return
        if script := linker_scripts.read(path, system):
            folders.extend(script.folders)
            for name in script.inputs:
                yield from follow(name, static, [*scripts, path])
        elif with_shared or not path.endswith(".so"):
            yield path, bool(scripts)

    # Build systems name a library many times. A script may add a folder, in which it is then found.
    known: dict[tuple[str, bool, int], list[tuple[str, bool]]] = {}
    for arg, word, static in with_linkage(args, system):
        if (search := (word, static, len(folders))) not in known:
            known[search] = list(follow(re.sub(r"^(-T|--script=)(?=.)", "", word), static, []))
        yield from (Input(arg, *each) for each in known[search])


def with_linkage(args: Sequence[Arg], system: System) -> Iterator[tuple[Arg, str, bool]]:
    """As `named`, and whether a library in that place must be static."""
    static = any(arg.name in ("-static", "-static-pie") for arg in args)
    for arg, word in named(args, system):
        static = word in _TO_STATIC or (static and word not in _TO_SHARED)
        yield arg, word, static


def given_folders(args: Sequence[Arg], system: System) -> list[str]:
    """Where the caller has the linker look for libraries."""
    folders = [*values_of(args, "-L"), *(word[2:] for _, word in named(args, system) if word.startswith("-L"))]
    return [*folders, *filter(None, system.variable("LIBRARY_PATH").split(":"))]


def find_library(flag: str, folders: Sequence[str], system: System, *, static: bool) -> str | None:
    suffixes = (".a",) if static else (".so", ".a")
    names = [flag[3:]] if flag.startswith("-l:") else [f"lib{flag[2:]}{suffix}" for suffix in suffixes]
    return next(filter(system.is_file, (f"{folder}/{name}" for folder in folders for name in names)), None)


def names_library(args: Sequence[Arg], system: System, *stems: str) -> bool:
    names = (
        os.path.basename(word).removeprefix("-l").removeprefix(":").removeprefix("lib")
        for _, word in named(args, system)
    )
    return any(name.partition(".")[0] in stems and not name.endswith(".o") for name in names)
