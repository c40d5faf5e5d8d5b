"""Rules and advice as plain data, which is kept on disk as JSON between calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.model.arguments import Arg, Option
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple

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
    "fewer_jobs": "how to run fewer compiles at once in this build",
    "arch_option": "where this build chooses its architectures",
    "finding": "what `confirm` has found",
}
#: What `confirm:` may name, and the value of `${finding}`. Each looks into a failure, and may find nothing.
FINDINGS = {
    "header-in-toolkit": "the flag for the toolkit's folder that has the header",
    "device-libraries": "the folder of ROCm's device libraries",
    "hip-platform": "the macro for HIP's platform",
    "renamed": "a macro for each name that the toolkit has renamed",
    "found-elsewhere": "the folder that has the file, and the flag or variable that adds it",
    "empty-submodule": "the submodule that is empty, and the command that fetches it",
    "system-package": "the package of this system that has the file",
    "undefined-symbol": "the library that defines the symbol, or what was mixed",
    "indirect-library": "the folder of a library that another needs, and the flag that adds it",
    "from-nvcc": "the object that nvcc made",
    "wrong-driver": "the compiler that takes this command",
    "removed-from-pytorch": "what PyTorch has removed, and what takes its place",
    "missing-package": "the package that has the file, and the command that installs it",
    "missing-toolkit": "the toolkit that the file belongs to, and where the command looks for it",
    "missing-standard-library": "the gcc that clang has chosen, and the package with its C++ library",
    "stale-variable": "the variable that leads nowhere",
    "mixed-tools": "the tool of another release, and how to get the right one",
    "mixed-headers": "the headers of another release, and how to get the right ones",
    "mixed-link": "the object or library of another release, and how to get the right one",
    "removed": "what was removed, in which release, and what takes its place",
    "undeclared": "the header that declares the name, and a rule that includes it",
    "needs-arch": "the feature, and the first architecture that has it",
    "unknown-arch": "the architecture",
    "host-too-new": "the host compiler",
    "older-standard": "the standard that the library needs",
    "half-macros": "the macros",
    "stray-word": "the word that was taken for an input",
    "device-code-size": "the size of the device code",
    "kernel-template": "the symbol",
    "toolchain-fault": "what has failed",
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
    error: str = ""  # With one, it applies only after a failure with this message, and the step is run again.
    confirm: str = ""
    kind: str = ""  # a `ChangeClass`, for a built-in one that changes a command
    refused_when: Mapping[str, Any] = {}  # where one that would wait need not

    @property
    def folder(self) -> str:
        return self.source.rpartition("/")[0]


class Advice(NamedTuple):
    id: str
    source: str
    when: dict[str, Any]
    error: str  # a regular expression for the compiler's output
    say: str
    confirm: str = ""
    example: str = ""  # of the error, for the manual
    last_resort: bool = False
    fix: Sequence[str] = ()  # flags to try on the failed command


class Trial(StrEnum):
    """What came of trying a fix."""

    WORKS = "works"
    SAME = "same"
    UNKNOWN = "unknown"  # It took too long, could not be tried, or met another error.

    def verdict(self, advice: str) -> str:
        """Empty for advice that changes nothing."""
        return {self.WORKS: f"{advice}\nThat was tried on this command, and works.", self.SAME: ""}.get(self, advice)
