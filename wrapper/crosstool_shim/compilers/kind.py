"""What is known of a compiler before its back end is imported."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from crosstool_shim.model.languages import Language
from crosstool_shim.util.startup.tuples import NamedTuple


class Kind(NamedTuple):
    name: str  # as a rule's `compiler:` has it
    backend: str  # a module under `compilers`, a dot, and a class
    #: It is told by a pattern for its file's name, else by a text in its --version, else by the first of its macros.
    program: str = ""
    banner: str = ""
    macros: Sequence[str] = ()
    version_from: Callable[[Sequence[str]], str] = ".".join  # the values of its macros
    #: The names under which `shim run` knows it, each perhaps with a target and a version.
    commands: Sequence[str] = ()
    #: Names that a rule's `language:` may have, beside those of `Language`.
    languages: Sequence[str] = ()
    #: Whether it builds ordinary programs, with no runtime of its own.
    is_general: bool = False
    #: Whether it is part of GCC, and so reads GCC's LTO objects and no LLVM code.
    is_gnu: bool = False
    #: The languages whose relocatable device code its links keep, and the one whose runtime they add.
    links: Sequence[Language] = ()
    runtime: Language | None = None
    #: Whether the host compiler links its objects.
    leaves_links_to_host: bool = False


class Toolchain(NamedTuple):
    """Where to look for the compiler of one GPU language."""

    language: Language
    title: str
    setting: str
    names: tuple[str, ...]
    program_variables: tuple[str, ...]
    root_variables: tuple[str, ...]
    wheel_roots: tuple[str, ...]
    system_roots: tuple[str, ...]
    install: str
    #: Options that send a command here, whatever its sources.
    own_options: tuple[str, ...] = ()
    #: Compilers that serve in an installation which has none of `names`.
    other_names: tuple[str, ...] = ()
