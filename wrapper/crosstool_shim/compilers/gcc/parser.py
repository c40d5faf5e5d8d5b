"""Words in gcc's dialect to arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from crosstool_shim.compilers.gcc import options as gcc_options
from crosstool_shim.compilers.gcc.response import ResponseFiles, Word
from crosstool_shim.model import languages
from crosstool_shim.model.arguments import (
    COMMAND_LINE,
    INCOMPLETE,
    INPUT,
    UNKNOWN,
    Arg,
    Dialect,
    Side,
)
from crosstool_shim.model.languages import Language
from crosstool_shim.util.system import System

#: Reads an option that gcc lacks, given the words, a position and the word's origin. None for one of gcc's.
Extension = Callable[[Sequence[str], int, str], Arg | None]
_SIDE_WRAPPERS = {"-Xarch_host": Side.HOST, "-Xarch_device": Side.DEVICE}


def parse(
    words: Sequence[str], extension: Extension | None = None, origin: str = COMMAND_LINE, system: System | None = None
) -> list[Arg]:
    """`system` opens response files."""
    expanded = ResponseFiles(system).expand_at_files((word, origin) for word in words)
    return assign_languages(parse_words(expanded, extension))


def parse_plain(words: Iterable[str], extension: Extension | None = None) -> list[Arg]:
    """For words of no one origin. It opens no response file, and assigns no language."""
    return parse_words([(word, "") for word in words], extension)


def parse_words(words: Sequence[Word], extension: Extension | None = None) -> list[Arg]:
    texts = [text for text, _ in words]
    args: list[Arg] = []
    index = 0
    while index < len(texts):
        origin = words[index][1]
        arg = (extension and extension(texts, index, origin)) or arg_at(texts, index, origin)
        args.append(arg)
        index += len(arg.words)
    return args


def arg_at(words: Sequence[str], index: int, origin: str) -> Arg:
    word = words[index]
    if word == "-" or not word.startswith("-"):
        return Arg(INPUT, word, (word,), Dialect.GCC, origin)
    match = gcc_options.TABLE.match(words, index)
    if match is None:
        length = 2 if word.startswith(gcc_options.QUALIFIED_PREFIXES) else 1
        return Arg(UNKNOWN, None, tuple(words[index : index + length]), Dialect.GCC, origin)
    if not match.length:
        return Arg(INCOMPLETE, word, (word,), Dialect.GCC, origin)
    arg = Arg(match.option, match.value, tuple(words[index : index + match.length]), Dialect.GCC, origin)
    return arg._replace(parts=_parts(arg)) if arg.name == "-Wp," or arg.name in _SIDE_WRAPPERS else arg


def make(*words: str, origin: str = "the shim") -> Arg:
    return arg_at(words, 0, origin)


def assign_languages(args: Sequence[Arg]) -> list[Arg]:
    """`-x` governs the inputs after it."""
    chosen: Language | None = None
    result = []
    for arg in args:
        if arg.name == "-x":
            chosen = languages.of_name(arg.value or "")
        elif arg.is_input:
            arg = arg._replace(language=chosen or languages.of_path(arg.words[0]))
        result.append(arg)
    return result


def _parts(arg: Arg) -> tuple[Arg, ...]:
    value = arg.value or ""
    if arg.name in _SIDE_WRAPPERS:
        return (make(value, origin=arg.origin)._replace(side=_SIDE_WRAPPERS[arg.name]),)
    inner = parse_words([(word, arg.origin) for word in value.split(",")])
    return tuple(inner) if all(part.name in ("-D", "-U", "-I", "-isystem", "-iquote") for part in inner) else ()
