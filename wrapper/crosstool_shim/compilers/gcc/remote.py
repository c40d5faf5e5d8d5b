"""Whether a compile by gcc or clang gives the same bytes on another machine, and what must go with it."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Sequence

from crosstool_shim.cache import fronts
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.preprocessed import Preprocessed, asks_for_file_names
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Trait, words_of
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.pipeline import FOLDER, RemoteCommand
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import files, programs
from crosstool_shim.util.process import Result

#: These load files by themselves, or record columns, which preprocessing loses.
HOST_BOUND = r"-f(pass-)?plugin.*|-load|-f(\w+-)*charset.*|-fopenmp.*|-fxray.*|-g(?!0).*|-debug-info-kind.*|.*=native"
_KEEP_MACROS = "-fdirectives-only"
#: While it keeps macros, an older gcc may take a line inside one for a directive.
_RAW_STRING = rb'R"[^\s()\\"]*\('
#: clang names a type that has no name by its line and column.
_NAMED_BY_COLUMN = rb"\((lambda|unnamed|anonymous)[ \w]* at "
#: What follows these is text or an output's name, even if a file of that name happens to exist.
_NO_INPUT_FOLLOWS = {
    *("-o", "-D", "-U", "-x", "-dumpbase", "-dumpdir", "-auxbase", "-auxbase-strip", "-main-file-name"),
    *("--orig_src_file_name", "--orig_src_path_name"),
}
_NO_INPUT_INSIDE = ("-D", "-fdebug-", "-ffile-", "-fmacro-", "-fcoverage-", "-frandom-seed")


def for_compile(argv: Sequence[str], preprocessed: str, key: CompileKey, ask: Ask) -> RemoteCommand | None:
    """The compiler proper and the assembler, as the driver would start them here: that resolves `native`."""
    driver = programs.resolve(argv[0], key.context.system) or argv[0]
    if fronts.is_wrapper(driver, key.context.memo):
        return None
    text = files.read(preprocessed)
    args = gcc_parser.parse_plain(argv[1:])
    if key.has_debug_information or asks_for_file_names(text) or b"__builtin_COLUMN" in text:
        return None
    if Preprocessed(text).includes_in_assembler or any(
        arg.has(Trait.RAW_PATHS) or arg.option.uncacheable for arg in args
    ):
        return None
    kept = (arg for arg in args if not arg.is_input and arg.name not in ("-x", "-pipe", "-include", "-imacros"))
    start = [driver, *words_of(kept), "-x", "c++-cpp-output"]
    found = Accesses()

    def answer(words: Sequence[str], stdout_path: str | None = None) -> str:
        result, seen = ask(Command(list(words)), stdout_path)
        found.update(seen)
        if result.status:
            raise Uncacheable(Refusal.SCAN_FAILED)
        return result.text

    commands = parts_of(answer([*start, preprocessed, "-###"]))
    is_clang = "-cc1" in commands[0]
    bound = (word for words in commands for word in words if re.fullmatch(HOST_BOUND, word))
    if names_files(commands) or any(is_clang or not word.startswith("-fopenmp") for word in bound):
        return None
    if not is_clang:
        # Unoptimised code depends on what came from a macro, so gcc must expand them itself.
        if re.search(_RAW_STRING, text):
            return None
        scan = gcc_preprocessing.preprocessing(Command([driver, *argv[1:]]))
        answer([*scan.argv, _KEEP_MACROS], preprocessed := f"{FOLDER}/host-macros.i")
        commands = parts_of(answer([*start, _KEEP_MACROS, preprocessed, "-###"]))

    def is_exact(result: Result, outputs: Sequence[bytes]) -> bool:
        # A diagnostic would quote the source, which the worker lacks.
        return not result.text and not (is_clang and re.search(_NAMED_BY_COLUMN, outputs[0]))

    return RemoteCommand(commands, [preprocessed], is_exact=is_exact, found=found)


def parts_of(listing: str) -> list[list[str]]:
    """The compiler hands the assembler a temporary file, which gets a lasting name."""
    commands = gcc_preprocessing.listed_commands(listing)
    if not commands:
        raise Uncacheable(Refusal.UNKNOWN_COMPILER)
    return [
        [f"{FOLDER}/host.s" if re.fullmatch(r"/.*/[\w-]+\.s", word) else word for word in words] for words in commands
    ]


def names_files(commands: Sequence[Sequence[str]]) -> bool:
    """Whether a command names a file of this machine, such as a plugin, which a worker would lack."""
    for before, word in (pair for argv in commands for pair in itertools.pairwise(argv)):
        if before not in _NO_INPUT_FOLLOWS and not word.startswith(_NO_INPUT_INSIDE):
            pieces = [*re.split("[=,]", word)[1:], word.partition("=")[2]] if word[:1] == "-" else [word.lstrip("@")]
            if any(os.path.isfile(path) and not os.path.abspath(path).startswith(FOLDER) for path in pieces):
                return True
    return False
