"""The options and variables of Kokkos's nvcc_wrapper, as the words that `shim-c++` takes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.model.arguments import Arg, Dialect, Side, Trait, words_of
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.util.system import System

#: That script's default, for a toolkit that still has it.
DEFAULT_ARCH = "70"
_SHOW = ("--show", "--nvcc-wrapper-show")
_OWN = (*_SHOW, "--host-only", "--host-version", "--remove-duplicate-link-files", "--replace-pragma-ident")
#: A pattern for one word, and the words in its place.
_REWRITES = (
    (r"-A|-ansi|--?std=c\+\+98|-Woverloaded-virtual|-W?pedantic(-errors)?", ""),
    (r"-O", "-O2"),
    (r"--c\+\+(11|14|17)", r"-std=c++\1"),
    (r"--?std=gnu\+\+(\w+)", r"-std=c++\1"),
    (r"-\+", "-x c++"),
)
#: The options whose value may look like one of the words above.
_TAKE_ANY_WORD = ("-o", "-Xcompiler", "--compiler-options", "-Xlinker", "-Xptxas", "-Xcudafe", "-Xnvlink", "-MT", "-MF")


class WrapperCommand:
    def __init__(self, words: Sequence[str], system: System, *, rewrites: bool = True) -> None:
        self._system = system
        own = {word for word in words if word in _OWN}
        self.shows_only = not own.isdisjoint(_SHOW)
        self.shows = self.shows_only or system.variable("NVCC_WRAPPER_SHOW_COMMANDS_BEING_RUN") == "1"
        #: Words as they were given, and as they are read.
        self.changes: list[tuple[list[str], list[str]]] = []
        args = mixed.parse(list(self._rewritten(words) if rewrites else words), system=system)
        if "--host-version" in own:
            args = [*(arg for arg in args if arg.name == "-ccbin"), gcc_parser.make("--version")]
        #: Empty for the default.
        self.host_compiler = Job(args).value("-ccbin") or system.variable("NVCC_WRAPPER_DEFAULT_COMPILER")
        asks_the_host = any(arg.has(Trait.PROBE) and arg.name not in ("--version", "--help", "-V") for arg in args)
        # nvcc sets _THERE_ for its tools, and so is using us as its host compiler.
        is_behind_nvcc = system.getenv("_THERE_") is not None
        self.is_for_host = bool(own & {"--host-only", "--host-version"}) or asks_the_host or is_behind_nvcc
        if "--remove-duplicate-link-files" in own:
            args = self._without_repeated_inputs(args)
        self.args = [arg for arg in args if arg.name != "-ccbin"] if self.is_for_host else list(self._as_cuda(args))

    def _rewritten(self, words: Sequence[str]) -> Iterator[str]:
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            if (word, after) == ("-Xcompiler", "-o") or word in _OWN:
                new = []
            elif before in _TAKE_ANY_WORD:
                new = [word]
            else:
                new = _rewrite(word)
            self.changes.append(([word], new))
            yield from new

    def _without_repeated_inputs(self, args: list[Arg]) -> list[Arg]:
        last = {arg.words: position for position, arg in enumerate(args)}
        repeated = [n for n, arg in enumerate(args) if arg.is_input and not arg.language and last[arg.words] != n]
        self.changes.append((words_of(args[position] for position in repeated), []))
        return [arg for position, arg in enumerate(args) if position not in repeated]

    def _as_cuda(self, args: list[Arg]) -> Iterator[Arg]:
        has_inputs = any(arg.is_input for arg in args)
        for arg in args:
            if arg.is_source and arg.language is Language.CXX:
                yield arg._replace(language=Language.CUDA)
            elif arg.words == ("-v",) and has_inputs:
                # CMake reads the host compiler's folders from what this prints.
                yield arg._replace(side=Side.HOST_COMPILER, dialect=Dialect.GCC)
            else:
                yield arg


def _rewrite(word: str) -> list[str]:
    if word.startswith("-D"):
        return [word.replace("\\,", ",")]
    if word.startswith("-Werror=") and "," in word:
        kinds = word.removeprefix("-Werror=").split(",")
        return [f"--Werror={kind}" if kind in nvcc_options.ERROR_KINDS else f"-Werror={kind}" for kind in kinds]
    for pattern, replacement in _REWRITES:
        if found := re.fullmatch(pattern, word):
            return found.expand(replacement).split()
    return [word]
