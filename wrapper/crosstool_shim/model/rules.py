"""Rules and advice as plain data, which is kept on disk as JSON between calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from crosstool_shim.model.arguments import Arg, Option
from crosstool_shim.util.tuples import NamedTuple

#: What `${name}` may stand for in a rule or in advice. A rule whose value is empty does not fire.
PLACEHOLDERS = {
    "root": "the project's root",
    "build_dir": "the working folder, where it lies outside the root",
    "working_folder": "the working folder, as `cache.map_paths` names it",
    "stable_maps": "the prefix maps that give stable names to an installer's folders",
    "rules_dir": "the folder of the file that holds the rule",
    "version": "the compiler's version",
    "host": "the host compiler's path",
    "host_version": "the host compiler's version",
    "host_limits": "the newest host compilers that the toolkit takes",
    "supported_hosts": "the installed host compilers that the toolkit takes",
    "standard": "the `standards` setting for the source's language",
    "newest_standard": "the newest C++ standard that the toolkit knows",
    "archs": "the architectures that the command names",
    "supported_archs": "the architectures that the toolkit knows",
    "arch_flags": "the `cuda_archs` or `hip_archs` setting, as this compiler's flags",
    "hip_version": "the value of HIP_VERSION for this ROCm",
    "hip_libraries": "the folder of the HIP runtime",
    "sycl_libraries": "the folder of the SYCL runtime",
}


class Vocabulary(NamedTuple):
    """What rules may name. It comes from the compilers, which this tier and the settings know nothing of."""

    compilers: Sequence[str]
    hosts: Sequence[str]
    languages: Sequence[str]
    option_spelled: Callable[[str], Option | None]
    parse: Callable[[Sequence[str]], list[Arg]]


class Pattern(NamedTuple):
    written: str
    regex: str  # for an argument's `text`
    needle: str  # stands in every match, and spares most calls the compiling of `regex`
    outside_wrappers: bool


class Rule(NamedTuple):
    id: str
    reason: str
    source: str  # file:line
    when: dict[str, Any]
    unless: dict[str, Any]
    actions: dict[str, Any]
    placeholders: list[str]
    enabled: bool = True
    tested: str = ""

    @property
    def folder(self) -> str:
        return self.source.rpartition("/")[0]


class Advice(NamedTuple):
    id: str
    source: str
    when: dict[str, Any]
    error: str  # a regular expression for the compiler's output
    say: str
