"""An argument, and the option that it is an instance of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from crosstool_shim.model.languages import Language
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.tuples import NamedTuple

COMMAND_LINE = "the command line"


class Dialect(StrEnum):
    GCC = "gcc"
    NVCC = "nvcc"


class Side(StrEnum):
    """The passes that an argument is meant for, where that is not all of them."""

    HOST = "host"
    DEVICE = "device"
    #: Given through nvcc's -Xcompiler. Unlike HOST, that includes the preprocessing of device code.
    HOST_COMPILER = "host compiler"


class Form:
    """Where an option's value stands. Plain bits: `enum.Flag` is slow in a loop over 100,000 arguments."""

    FLAG = 0
    JOINED = 1  # -Idir
    SEPARATE = 2  # -I dir
    EQUALS = 4  # -std=c++17


class Trait:
    PATH = 1 << 0  # The value is a path that the cache may name relative to the root.
    LINK = 1 << 1  # Only a link uses it.
    DEPFILE = 1 << 2
    NAMES_OUTPUT = 1 << 3  # Names an output or a depfile's target, and is left out of the key.
    DEBUG = 1 << 4  # Puts paths in the object, which a prefix map can change.
    RAW_PATHS = 1 << 5  # Puts paths in the object, whatever the prefix map.
    OUTPUT_IN_OBJECT = 1 << 6
    PROBE = 1 << 7  # Asks the compiler about itself.
    SHAPES_TEXT = 1 << 8  # Changes what -E prints.
    ARCH = 1 << 9
    SYSROOT = 1 << 10  # Chooses the system headers.
    ESCAPED = 1 << 11  # nvcc: a list in which a backslash escapes the next character.
    LIST = 1 << 12  # nvcc: values are split at commas.


class Option(NamedTuple):
    name: str
    form: int = Form.FLAG
    aliases: tuple[str, ...] = ()
    traits: int = 0
    uncacheable: Refusal | None = None
    side_output: str = ""  # the suffix of a file written beside the object
    choices: tuple[str, ...] = ()  # where any other value makes it another dialect's option


INPUT = Option("<input>", traits=Trait.PATH)
UNKNOWN = Option("<unknown>")
#: An option that stands last, without its value. The compiler is left to report it.
INCOMPLETE = Option("<incomplete>", Form.JOINED, traits=Trait.PROBE)


class Arg(NamedTuple):
    option: Option
    value: str | None
    words: tuple[str, ...]  # as spelled
    dialect: Dialect = Dialect.GCC
    origin: str = COMMAND_LINE
    side: Side | None = None
    parts: tuple[Arg, ...] = ()  # what a wrapper such as -Xcompiler, or a list such as -DA,B, holds
    language: Language | None = None  # of an input; None for what goes to the linker

    @property
    def name(self) -> str:
        return self.option.name

    @property
    def is_input(self) -> bool:
        return self.option is INPUT

    @property
    def is_source(self) -> bool:
        return self.option is INPUT and bool(self.language)

    @property
    def is_added(self) -> bool:
        """By a rule or by the shim itself, as opposed to the caller."""
        return self.origin.startswith(("the rule ", "the shim", "the link's"))

    @property
    def text(self) -> str:
        """One spelling for all the ways to write this argument."""
        if self.option is INPUT or self.option is UNKNOWN:
            return self.words[0]
        if self.value is None:
            return self.name
        glued = self.option.form == Form.JOINED or self.name in ("-D", "-U", "-I", "-L", "-l", "-O")
        return self.name + ("" if glued else "=") + self.value

    def has(self, trait: int) -> bool:
        return bool(self.option.traits & trait)


def leaves(args: Iterable[Arg]) -> Iterator[Arg]:
    """The arguments with wrappers and lists opened."""
    for arg in args:
        if arg.parts:
            yield from arg.parts
        else:
            yield arg


def words_of(args: Iterable[Arg]) -> list[str]:
    return [word for arg in args for word in arg.words]


def values_of(args: Iterable[Arg], *names: str) -> list[str]:
    return [arg.value for arg in leaves(args) if arg.name in names and arg.value is not None]


def last_value(args: Iterable[Arg], *names: str) -> str | None:
    values = values_of(args, *names)
    return values[-1] if values else None
