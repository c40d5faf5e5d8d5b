"""What kind of compiler a program is."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.storage.memo import Memo
from crosstool_shim.system import process
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import scripts
from crosstool_shim.tuples import NamedTuple

_BY_NAME = {"nvcc": r"nvcc(-[\d.]+)?", "hipcc": r"hipcc(-[\d.]+|\.bin|\.pl)?", "computecpp": r"compute\+\+"}
_BY_BANNER = {"nvcc": "Cuda compilation tools", "hipcc": "HIP version", "computecpp": "ComputeCpp"}
_BY_MACROS = {
    "icpx": ("__INTEL_LLVM_COMPILER",),
    "clang": ("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
    "gcc": ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
}


class Identity(NamedTuple):
    kind: str  # one of `rules.model.COMPILERS`
    version: str = ""
    libc: str = ""  # glibc's version; empty for another libc


def kind_by_name(path: str) -> str:
    return next((kind for kind, pattern in _BY_NAME.items() if re.fullmatch(pattern, os.path.basename(path))), "")


def kind_of(path: str, memo: Memo) -> str:
    return kind_by_name(path) or identify(path, memo).kind


def identify(path: str, memo: Memo, sysroot_flags: Sequence[str] = ()) -> Identity:
    def probe() -> tuple[Identity, list[str] | None]:
        banner = process.ask([path, "--version"]).text
        if kind := next((kind for kind, mark in _BY_BANNER.items() if mark in banner), ""):
            return Identity(kind), behind(path, memo.system)
        command = [path, *sysroot_flags, "-E", "-dD", "-v", "-x", "c", os.devnull]
        answer = process.ask([*command, "-include", "limits.h"], QUIET_ENVIRONMENT)
        text = (process.ask(command, QUIET_ENVIRONMENT) if answer.status else answer).text
        identity = _from_macros(dict(re.findall(r"(?m)^#define (__\w+) (\d+)$", text)))
        identity = identity if identity.version or identity.libc else _from_banner(banner)
        parts = re.findall(r'(?m)^# 1 "(.*/features\.h)"', text) + re.findall(r'(?m)^ "?(/[^"\s]+)"? -(?:E|cc1) ', text)
        return identity, None if identity.kind == "other" else behind(path, memo.system) + parts

    if not memo.system.is_executable(path):
        return Identity("other")  # Whoever runs it says so.
    return Identity(*memo.remember(["identity", *question_about(path, memo), *sysroot_flags], probe))


#: A probe must not write the caller's depfile.
QUIET_ENVIRONMENT = {"DEPENDENCIES_OUTPUT": os.devnull, "CCACHE_DISABLE": "1"}


def question_about(path: str, memo: Memo) -> list[str]:
    """What makes one probe of a program differ from another. A script may pick its compiler by the environment."""

    def variables() -> tuple[list[str], list[str]]:
        reach = scripts.Reach(path, memo.system)
        return sorted(reach.variables) + ["PATH"] * bool(reach.programs), reach.files + reach.looked_for

    absolute = os.path.abspath(path)
    if os.path.basename(memo.system.real_path(path)) in ("ccache", "sccache", "distcc", "icecc"):
        return [absolute, memo.system.variable("PATH")]
    names = memo.remember(["variables", absolute], variables)
    values = ((name, memo.system.getenv(name)) for name in names)
    return [absolute, *(f"{name}={value}" for name, value in values if value is not None)]


def behind(path: str, system: System) -> list[str]:
    """The files whose change renews what is known about a program."""
    reach = scripts.Reach(path, system)
    return [os.path.abspath(each) for each in reach.files + reach.looked_for]


def _from_banner(banner: str) -> Identity:
    found = re.search(r"(clang) version (\d+(?:\.\d+)+)|^\S*(?:gcc|g\+\+)\S* \(.*\) (\d+(?:\.\d+)+)", banner)
    return Identity("clang" if found[1] else "gcc", found[2] or found[3]) if found else Identity("other")


def _from_macros(macros: dict[str, str]) -> Identity:
    libc = f"{macros['__GLIBC__']}.{macros.get('__GLIBC_MINOR__', 0)}" if "__GLIBC__" in macros else ""
    if "__NVCOMPILER" in macros or "__PGI" in macros or "__INTEL_COMPILER" in macros:
        return Identity("other", "", libc)
    for kind, names in _BY_MACROS.items():
        if names[0] in macros:
            version = ".".join(macros.get(name, "0") for name in names)
            if kind == "icpx":
                version = f"{version[:4]}.{int(version[4:6] or 0)}.{int(version[6:] or 0)}"
            return Identity(kind, version, libc)
    return Identity("other")
