"""Words in nvcc's dialect to arguments.

A word that nvcc would reject and gcc would accept becomes an argument in gcc's dialect. The back end
translates those, so `shim nvcc -fPIC` and `shim-c++ -fPIC` take one path.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from crosstool_shim.args import gcc_parser, languages, nvcc_options, nvcc_values, response
from crosstool_shim.args.model import COMMAND_LINE, INPUT, NVCC, UNKNOWN, Arg, Trait, last_value
from crosstool_shim.args.response import Reader, Word
from crosstool_shim.args.table import Match, Table
from crosstool_shim.system.interface import System

#: The variables whose words nvcc puts before and after its command line.
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


def parse(
    words: Sequence[str], table: Table = nvcc_options.TABLE, origin: str = COMMAND_LINE, system: System | None = None
) -> list[Arg]:
    """`system` opens response files."""
    reader = Reader(system)
    return _parse(reader.expand_at_files((word, origin) for word in words), table, reader, ())


def parse_variable(name: str, table: Table, system: System) -> list[Arg]:
    return parse(nvcc_values.split_variable(system.variable(name)), table, f"the variable {name}", system)


def assign_languages(args: Sequence[Arg]) -> list[Arg]:
    """nvcc's `-x` governs every input, wherever it stands."""
    chosen = languages.of_name(last_value([arg for arg in args if not arg.parts], "-x") or "none")

    def language(path: str) -> str:
        return chosen or (languages.CUDA if path.endswith(".cu") else languages.of_path(path))

    return [arg._replace(language=language(arg.words[0])) if arg.is_input else arg for arg in args]


def _parse(words: Sequence[Word], table: Table, reader: Reader, enclosing: Sequence[str]) -> list[Arg]:
    texts = [text for text, _ in words]
    args: list[Arg] = []
    index = 0
    while index < len(texts):
        arg = _arg_at(texts, index, words[index][1], table)
        index += len(arg.words)
        args += _read_options_files(arg, table, reader, enclosing) if arg.name == "-optf" else [arg]
    return args


def _read_options_files(arg: Arg, table: Table, reader: Reader, enclosing: Sequence[str]) -> list[Arg]:
    args: list[Arg] = []
    for item in nvcc_values.split_list(arg.value or "", escapes=False):
        path = item.replace('"', "")
        words = reader.words(path, response.split_nvcc, enclosing)
        if words is None:
            return [arg]
        args += _parse(words, table, reader, [*enclosing, path])
    return args


def _arg_at(words: Sequence[str], index: int, origin: str, table: Table) -> Arg:
    word = words[index]
    if word == "-" or not word.startswith("-"):
        return Arg(INPUT, word, (word,), NVCC, origin)
    match = table.match(words, index)
    if match is not None and match.length and _nvcc_accepts(match):
        return gcc_parser.nvcc_arg(match, words[index : index + match.length], origin)
    if fused := _fused(word, table):
        return gcc_parser.nvcc_arg(fused, (word,), origin)
    foreign = gcc_parser.arg_at(words, index, origin)
    if foreign.option is gcc_parser.INCOMPLETE or foreign.has(Trait.PROBE):
        return foreign._replace(dialect=NVCC)
    if foreign.option is UNKNOWN or _may_be_nvccs(foreign):
        return Arg(UNKNOWN, None, (word,), NVCC, origin)
    return foreign


def _nvcc_accepts(match: Match) -> bool:
    value = match.value or ""
    if match.option.name in ("-O", "-t"):
        return value.isdigit()
    if match.option.name == "-m":
        return value == "64"
    if match.option.name == "-Werror":
        return all(kind in nvcc_options.ERROR_KINDS for kind in value.split(","))
    return True


def _fused(word: str, table: Table) -> Match | None:
    """An option and its value that a build system's quoting made one word, as in `"-Xcompiler -fPIC"`."""
    pieces = re.split(r"\s+", word, maxsplit=1)
    match = table.match(pieces, 0) if len(pieces) == 2 else None
    return match._replace(length=1) if match and match.length == 2 else None


def _may_be_nvccs(foreign: Arg) -> bool:
    """gcc would read `-ofoo`, `-unknown` or `-gnew` as an option with a glued value. Here it is more likely a typo."""
    if len(foreign.words) > 1 or foreign.value is None:
        return False
    if foreign.name == "-g":
        return not re.match(r"\d|gdb|dwarf|no-|z|line-|column|record|strict|pubnames|gnu-|btf|ctf|mlt", foreign.value)
    if foreign.name == "-o":
        return "." not in foreign.value and "/" not in foreign.value
    if foreign.name == "-x":
        return languages.of_name(foreign.value) == languages.OTHER
    return foreign.name in ("-u", "-A", "-F", "-T", "-z")
