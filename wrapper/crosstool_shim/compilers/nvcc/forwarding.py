"""What nvcc makes of gcc's flags under -forward-unknown-to-host-compiler, which CMake always gives it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.compilers.nvcc import quoting
from crosstool_shim.model.arguments import UNKNOWN, Arg, Dialect
from crosstool_shim.model.job import Job
from crosstool_shim.model.option_table import Table

_OPTIONS = ("-forward-unknown-to-host-compiler", "-forward-unknown-to-host-linker", "-forward-unknown-opts")
#: nvcc must know of these itself, since they say what is made, and where.
_FOR_THE_DRIVER = ("-o", "-S", "-fsyntax-only", "-x", "-MF", "-MT", "-MQ", "-###")


def is_on(job: Job) -> bool:
    return not job.names.isdisjoint(_OPTIONS)


def is_foreign(arg: Arg) -> bool:
    """Whether it stands on nvcc's command line, and is none of nvcc's options."""
    return not (arg.side or arg.is_input) and (arg.dialect is Dialect.GCC or arg.option is UNKNOWN)


def is_forwarded(arg: Arg, job: Job) -> bool:
    """nvcc still refuses a flag of two words, and one that has the name of its own option, such as -Os."""
    word = arg.words[0]
    has_own_name = word.partition("=")[0] in nvcc_options.TABLE.by_spelling or word.startswith("-O")
    return is_on(job) and is_foreign(arg) and len(arg.words) == 1 and not has_own_name


def loses_meaning(arg: Arg) -> bool:
    """A forwarded flag is pasted into a shell's command. A quote or a backslash shows that the caller knows."""
    word = arg.words[0]
    return arg.name in _FOR_THE_DRIVER or (
        bool(re.search(r"[$`\s;&|<>()]", word)) and not re.search(r"""['"\\]""", word)
    )


def as_keyed(words: Sequence[str], table: Table) -> list[str]:
    """Forwarded flags follow those of -Xcompiler. Where that is their order anyway, both forms share their entries."""
    if set(words).isdisjoint((*_OPTIONS, *(f"-{name}" for name in _OPTIONS))):
        return list(words)
    job = Job(nvcc_parser.parse(words, table))
    forwarded = [arg for arg in job.args if arg.dialect is Dialect.GCC and is_forwarded(arg, job)]
    later = job.args[job.args.index(forwarded[0]) :] if forwarded else ()
    if any(arg.name == "-Xcompiler" for arg in later) or any(
        re.search(r"[^\w=+./:@%,-]", arg.words[0]) for arg in forwarded
    ):
        return list(words)
    forms = (["-Xcompiler", quoting.shell_word(arg.words[0])] if arg in forwarded else arg.words for arg in job.args)
    return [word for form in forms for word in form]
