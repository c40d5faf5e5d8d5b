"""Words in gcc's dialect to arguments."""

from __future__ import annotations

from collections.abc import Sequence

from crosstool_shim.args import gcc_options, languages, nvcc_options, nvcc_values
from crosstool_shim.args.model import (
    COMMAND_LINE,
    DEVICE,
    GCC,
    HOST,
    HOST_COMPILER,
    INPUT,
    NVCC,
    UNKNOWN,
    Arg,
    Form,
    Option,
    Trait,
)
from crosstool_shim.args.response import Reader, Word
from crosstool_shim.args.table import Match, Table
from crosstool_shim.system.interface import System

#: Stands last without its value. The compiler is left to say so.
INCOMPLETE = Option("<incomplete>", Form.JOINED, traits=Trait.PROBE)
#: nvcc's spellings that mean something else to gcc, such as `-lib` for libib.so.
_GCC_READING_WINS = (
    *("-lib", "-link", "-lto", "-ldir", "-ltoir", "-odir", "-h", "-V", "-t", "-dp"),
    *("-Wreorder", "-Wconversion", "-Wno-deprecated-declarations"),
)
_SIDE_WRAPPERS = {"-Xarch_host": HOST, "-Xarch_device": DEVICE}


def parse(
    words: Sequence[str], nvcc_table: Table | None = None, origin: str = COMMAND_LINE, system: System | None = None
) -> list[Arg]:
    """With `nvcc_table`, also read the nvcc options that projects mix into CXXFLAGS. `system` opens response files."""
    expanded = Reader(system).expand_at_files((word, origin) for word in words)
    return assign_languages(parse_words(expanded, nvcc_table))


def parse_words(words: Sequence[Word], nvcc_table: Table | None = None) -> list[Arg]:
    texts = [text for text, _ in words]
    args: list[Arg] = []
    index = 0
    while index < len(texts):
        origin = words[index][1]
        arg = (nvcc_table and _nvcc_flag_at(texts, index, origin, nvcc_table)) or arg_at(texts, index, origin)
        args.append(arg)
        index += len(arg.words)
    return args


def arg_at(words: Sequence[str], index: int, origin: str) -> Arg:
    word = words[index]
    if word == "-" or not word.startswith("-"):
        return Arg(INPUT, word, (word,), GCC, origin)
    match = gcc_options.TABLE.match(words, index)
    if match is None:
        length = 2 if word.startswith(gcc_options.QUALIFIED_PREFIXES) else 1
        return Arg(UNKNOWN, None, tuple(words[index : index + length]), GCC, origin)
    if not match.length:
        return Arg(INCOMPLETE, word, (word,), GCC, origin)
    arg = Arg(match.option, match.value, tuple(words[index : index + match.length]), GCC, origin)
    return arg._replace(parts=_parts(arg)) if arg.name == "-Wp," or arg.name in _SIDE_WRAPPERS else arg


def make(*words: str, origin: str = "the shim") -> Arg:
    return arg_at(words, 0, origin)


def assign_languages(args: Sequence[Arg]) -> list[Arg]:
    """`-x` governs the inputs after it."""
    chosen = ""
    result = []
    for arg in args:
        if arg.name == "-x":
            chosen = languages.of_name(arg.value or "")
        elif arg.is_input:
            arg = arg._replace(language=chosen or languages.of_path(arg.words[0]))
        result.append(arg)
    return result


def host_parts(words: Sequence[str], origin: str) -> tuple[Arg, ...]:
    """The host compiler's arguments inside nvcc's -Xcompiler. A value may stand in the next -Xcompiler."""
    return tuple(
        (arg._replace(option=UNKNOWN, value=None) if arg.option in (INPUT, INCOMPLETE) else arg)._replace(
            side=HOST_COMPILER
        )
        for arg in parse_words([(word, origin) for word in words])
    )


def nvcc_arg(match: Match, words: Sequence[str], origin: str) -> Arg:
    """An argument in nvcc's dialect, with what its value holds as parts."""
    arg = Arg(match.option, match.value, tuple(words), NVCC, origin)
    if match.value is None or not arg.has(Trait.LIST):
        return arg
    items = nvcc_values.split_list(match.value, escapes=arg.has(Trait.ESCAPED))
    if arg.name == "-Xcompiler":
        return arg._replace(parts=host_parts(nvcc_values.shell_words(" ".join(items)), origin))
    if arg.name in ("-D", "-U"):
        values = [nvcc_values.inside_double_quotes(item) for item in items]
    elif arg.has(Trait.PATH) or arg.name == "-l":
        values = [item.replace('"', "") for item in items]
    else:
        return arg
    if len(values) == 1:
        return arg._replace(value=values[0])
    return arg._replace(parts=tuple(make(arg.name, value, origin=origin) for value in values))


def _nvcc_flag_at(words: Sequence[str], index: int, origin: str, table: Table) -> Arg | None:
    match = table.match(words, index) if words[index].startswith("-") else None
    if match is None or not match.exact or not match.length:
        return None
    spelling = words[index].partition("=")[0]
    if words[index] == "-Werror" and match.value in nvcc_options.ERROR_KINDS:
        return nvcc_arg(match, words[index : index + 2], origin)
    if spelling in _GCC_READING_WINS or spelling in gcc_options.TABLE.by_spelling:
        return None
    return nvcc_arg(match, words[index : index + match.length], origin)


def _parts(arg: Arg) -> tuple[Arg, ...]:
    value = arg.value or ""
    if arg.name in _SIDE_WRAPPERS:
        return (make(value, origin=arg.origin)._replace(side=_SIDE_WRAPPERS[arg.name]),)
    inner = parse_words([(word, arg.origin) for word in value.split(",")])
    return tuple(inner) if all(part.name in ("-D", "-U", "-I", "-isystem", "-iquote") for part in inner) else ()
