"""Asks a compiler that speaks gcc's dialect for its preprocessed text, or for the commands that it would run."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.keys.recipe import Preprocessor
from crosstool_shim.compilers.queries import answer_of
from crosstool_shim.model.arguments import Trait
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util.shell import shell_words

_ENDS_OR_WRITES = ("-c", "-S", "-o", "-emit-llvm", "-sycl-ih")
_CC1_OUTPUT_OPTIONS, _CC1_OUTPUT_FLAGS = (
    ("-o", "-fcuda-include-gpubinary"),
    r"-S|-emit-(obj|llvm|llvm-bc)|-fembed-offload-object=.*",
)


class GccPreprocessor(Preprocessor):
    def __init__(self, passes: Callable[[Ask], Sequence[Command]], is_complete: Callable[[], bool]) -> None:
        self._passes = passes
        self._is_complete = is_complete

    def is_complete(self) -> bool:
        return self._is_complete()

    def commands(self, ask: Ask) -> list[Command]:
        return list(self._passes(ask))


def preprocessing(command: Command) -> Command:
    args = gcc_parser.parse_plain(command.argv[1:])
    args = [arg for arg in args if arg.text != "--offload-compress"]  # It would compress the text too.
    kept = (arg for arg in args if arg.name not in _ENDS_OR_WRITES and not arg.has(Trait.DEPFILE | Trait.SHAPES_TEXT))
    return command._replace(argv=[command.argv[0], *(word for arg in kept for word in arg.words), "-E", "-w"])


def of_each_pass(command: Command, spilled: Callable[[Command], Command], ask: Ask) -> list[Command]:
    """clang's own passes for a compile, each made to print its text."""
    *words, _, _ = preprocessing(command).argv
    listed = listed_commands(answer_of(spilled(command._replace(argv=[*words, "-c", "-w", "-###"])), ask).text)
    passes = [argv for argv in listed if argv[1:2] == ["-cc1"] and argv[-2] in ("hip", "cuda", "c++", "c")]
    if not passes:
        raise Uncacheable(Refusal.SCAN_FAILED)
    return [Command([*without(argv, _CC1_OUTPUT_OPTIONS, _CC1_OUTPUT_FLAGS), "-E"], command.env) for argv in passes]


def without(argv: Sequence[str], options: Collection[str], flags: str) -> list[str]:
    """`options` go with their values. `flags` is a pattern."""
    pairs = zip(["", *argv], argv, strict=False)
    return [word for before, word in pairs if not (before in options or word in options or re.fullmatch(flags, word))]


def listed_commands(listing: str) -> list[list[str]]:
    """From `-###`, which indents each command by a space."""
    return [shell_words(line) for line in listing.split("\n") if re.match(r" [^ (]", line)]


def search_folders(verbose: str) -> list[str]:
    """From `-v`, which prints a list for each pass."""
    lists = re.findall(r'(?s)#include "\.\.\." search starts here:\n(.*?)End of search list\.', verbose)
    return [line[1:] for text in lists for line in text.split("\n") if line.startswith(" ")]
