"""Words in nvcc's dialect to arguments.

A word that nvcc would reject and gcc would accept becomes an argument in gcc's dialect. The back end
translates those, so `shim nvcc -fPIC` and `shim-c++ -fPIC` take one path.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc.response import ResponseFiles, Word
from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.compilers.nvcc import values as nvcc_values
from crosstool_shim.compilers.nvcc.values import split_options_file
from crosstool_shim.model import languages
from crosstool_shim.model.arguments import (
    COMMAND_LINE,
    INCOMPLETE,
    INPUT,
    UNKNOWN,
    Arg,
    Dialect,
    Side,
    Trait,
    last_value,
)
from crosstool_shim.model.languages import Language
from crosstool_shim.model.option_table import Match, Table
from crosstool_shim.util.shell import inside_double_quotes, shell_words
from crosstool_shim.util.system import System

#: The variables whose words nvcc puts before and after its command line.
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


def parse(
    words: Sequence[str], table: Table = nvcc_options.TABLE, origin: str = COMMAND_LINE, system: System | None = None
) -> list[Arg]:
    """`system` opens response files."""
    reader = ResponseFiles(system)
    return _parse(reader.expand_at_files((word, origin) for word in words), table, reader, ())


def parse_variable(name: str, table: Table, system: System) -> list[Arg]:
    return parse(nvcc_values.split_variable(system.variable(name)), table, f"the variable {name}", system)


def assign_languages(args: Sequence[Arg]) -> list[Arg]:
    """nvcc's `-x` governs every input, wherever it stands."""
    chosen = languages.of_name(last_value([arg for arg in args if not arg.parts], "-x") or "none")

    def language(path: str) -> Language | None:
        return chosen or (Language.CUDA if path.endswith(".cu") else languages.of_path(path))

    return [arg._replace(language=language(arg.words[0])) if arg.is_input else arg for arg in args]


def host_parts(words: Sequence[str], origin: str) -> tuple[Arg, ...]:
    """The host compiler's arguments inside nvcc's -Xcompiler. A value may stand in the next -Xcompiler."""
    return tuple(
        (arg._replace(option=UNKNOWN, value=None) if arg.option in (INPUT, INCOMPLETE) else arg)._replace(
            side=Side.HOST_COMPILER
        )
        for arg in gcc_parser.parse_words([(word, origin) for word in words])
    )


def nvcc_arg(match: Match, words: Sequence[str], origin: str) -> Arg:
    """An argument in nvcc's dialect, with what its value holds as parts."""
    arg = Arg(match.option, match.value, tuple(words), Dialect.NVCC, origin)
    if match.value is None or not arg.has(Trait.LIST):
        return arg
    items = nvcc_values.split_list(match.value, escapes=arg.has(Trait.ESCAPED))
    if arg.name == "-Xcompiler":
        return arg._replace(parts=host_parts(shell_words(" ".join(items)), origin))
    if arg.name in ("-D", "-U"):
        values = [inside_double_quotes(item) for item in items]
    elif arg.has(Trait.PATH) or arg.name == "-l":
        values = [item.replace('"', "") for item in items]
    else:
        return arg
    if len(values) == 1:
        return arg._replace(value=values[0])
    return arg._replace(parts=tuple(gcc_parser.make(arg.name, value, origin=origin) for value in values))


def _parse(words: Sequence[Word], table: Table, reader: ResponseFiles, enclosing: Sequence[str]) -> list[Arg]:
    texts = [text for text, _ in words]
    args: list[Arg] = []
    index = 0
    while index < len(texts):
        arg = _arg_at(texts, index, words[index][1], table)
        index += len(arg.words)
        args += _read_options_files(arg, table, reader, enclosing) if arg.name == "-optf" else [arg]
    return args


def _read_options_files(arg: Arg, table: Table, reader: ResponseFiles, enclosing: Sequence[str]) -> list[Arg]:
    args: list[Arg] = []
    for item in nvcc_values.split_list(arg.value or "", escapes=False):
        path = item.replace('"', "")
        words = reader.words(path, split_options_file, enclosing)
        if words is None:
            return [arg]
        args += _parse(words, table, reader, [*enclosing, path])
    return args


def _arg_at(words: Sequence[str], index: int, origin: str, table: Table) -> Arg:
    word = words[index]
    if word == "-" or not word.startswith("-"):
        return Arg(INPUT, word, (word,), Dialect.NVCC, origin)
    match = table.match(words, index)
    if match is not None and match.length and _nvcc_accepts(match):
        return nvcc_arg(match, words[index : index + match.length], origin)
    if fused := _fused(word, table):
        return nvcc_arg(fused, (word,), origin)
    foreign = gcc_parser.arg_at(words, index, origin)
    if foreign.option is INCOMPLETE or foreign.has(Trait.PROBE):
        return foreign._replace(dialect=Dialect.NVCC)
    if foreign.option is UNKNOWN or _may_be_nvccs(foreign):
        return Arg(UNKNOWN, None, (word,), Dialect.NVCC, origin)
    return foreign


def _nvcc_accepts(match: Match) -> bool:
    value = match.value or ""
    if match.option.name in ("-O", "-t"):
        return value.isdigit()
    if match.option.name == "-m":
        return value == "64"
    return not match.option.choices or set(value.split(",")) <= set(match.option.choices)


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
        return languages.of_name(foreign.value) == Language.OTHER
    return foreign.name in ("-u", "-A", "-F", "-T", "-z")
