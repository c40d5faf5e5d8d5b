"""The files that a link will read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from crosstool_shim.args import nvcc_values, response
from crosstool_shim.args.model import NVCC, Arg, leaves, values_of
from crosstool_shim.tuples import NamedTuple

_TO_STATIC = ("-Bstatic", "-static", "-dn", "-non_shared")
_SEARCH_OPTIONS = {"-L": "-L", "--library-path": "-L", "-l": "-l", "--library": "-l"}
_TO_SHARED = ("-Bdynamic", "-dy", "-call_shared")


class Input(NamedTuple):
    arg: Arg
    path: str


def linker_words(arg: Arg) -> list[str]:
    value = arg.value or ""
    if arg.name == "-Wl,":
        return value.split(",")
    if arg.name == "-Xlinker" and arg.dialect == NVCC:
        return nvcc_values.shell_words(" ".join(nvcc_values.split_list(value, escapes=False)))
    return [value] if arg.name == "-Xlinker" else []


def named(args: Sequence[Arg]) -> Iterator[tuple[Arg, str]]:
    """The link's inputs and flags, each with the argument that it came from. -L and -l have one spelling."""
    pending = ""
    for arg, word in _as_the_linker_gets(args):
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


def _as_the_linker_gets(args: Sequence[Arg]) -> Iterator[tuple[Arg, str]]:
    for arg in leaves(args):
        if arg.is_input and not arg.language:
            yield arg, arg.words[0]
        elif arg.name == "-l":
            yield arg, f"-l{arg.value}"
        elif words := linker_words(arg):
            yield from ((arg, word) for word, _ in response.Reader().expand_at_files((word, "") for word in words))


def files_of(args: Sequence[Arg]) -> Iterator[Input]:
    """Objects and archives, by path or by `-l`. A shared library has been linked already."""
    words = list(named(args))
    machine = os.uname().machine
    folders = [*values_of(args, "-L"), *(word[2:] for _, word in words if word.startswith("-L"))]
    folders += filter(None, os.environ.get("LIBRARY_PATH", "").split(":"))
    folders += ["/usr/local/lib", "/usr/local/lib64", f"/usr/lib/{machine}-linux-gnu", "/usr/lib64", "/usr/lib"]
    static = any(arg.name in ("-static", "-static-pie") for arg in args)
    for arg, word in words:
        static = word in _TO_STATIC or (static and word not in _TO_SHARED)
        if word.startswith("-l"):
            names = (
                [word[3:]] if word.startswith("-l:") else [f"lib{word[2:]}.so"] * (not static) + [f"lib{word[2:]}.a"]
            )
            word = next(
                (path for folder in folders for name in names if os.path.isfile(path := f"{folder}/{name}")), "-"
            )
        if not word.startswith("-") and not word.endswith(".so") and os.path.isfile(word):
            yield Input(arg, word)


def names_library(args: Sequence[Arg], *stems: str) -> bool:
    names = (os.path.basename(word).removeprefix("-l").removeprefix(":").removeprefix("lib") for _, word in named(args))
    return any(name.partition(".")[0] in stems and not name.endswith(".o") for name in names)
