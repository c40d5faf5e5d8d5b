"""What kind of compiler a program is."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.cache import fronts
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.compilers import registry
from crosstool_shim.compilers.gcc import CLANG, GCC, OTHER
from crosstool_shim.compilers.kind import Kind
from crosstool_shim.util import process
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

#: A probe must not write the caller's depfile.
QUIET_ENVIRONMENT = {"DEPENDENCIES_OUTPUT": os.devnull, "CCACHE_DISABLE": "1"}


class CompilerId(NamedTuple):
    kind: Kind
    version: str = ""
    libc: str = ""  # glibc's version; empty for another libc


def kind_by_name(path: str) -> Kind | None:
    name = os.path.basename(path)
    return next((kind for kind in registry.KINDS if kind.program and re.fullmatch(kind.program, name)), None)


def kind_of(path: str, memo: Memo) -> Kind:
    return kind_by_name(path) or identify(path, memo).kind


def identify(path: str, memo: Memo, sysroot_flags: Sequence[str] = ()) -> CompilerId:
    def probe() -> tuple[list[str], list[str] | None]:
        (kind, version, libc), parts = _probe(path, sysroot_flags)
        return [kind.name, version, libc], None if kind is OTHER else behind(path, memo, parts)

    if not memo.system.is_executable(path):
        return CompilerId(OTHER)  # The error comes when it is run.
    name, version, libc = memo.remember(["identity", *question_about(path, memo), *sysroot_flags], probe)
    return CompilerId(registry.named(name), version, libc)


def _probe(path: str, sysroot_flags: Sequence[str]) -> tuple[CompilerId, list[str]]:
    """Also the files, beside the program, that the answer came from."""
    banner = process.ask([path, "--version"]).text
    announced = next((kind for kind in registry.KINDS if kind.banner and kind.banner in banner), None)
    if announced and not announced.macros:
        return CompilerId(announced), []
    command = [path, *sysroot_flags, "-E", "-dD", "-v", "-x", "c", os.devnull]
    answer = process.ask([*command, "-include", "limits.h"], QUIET_ENVIRONMENT)
    text = (process.ask(command, QUIET_ENVIRONMENT) if answer.status else answer).text
    kinds = [announced] if announced else [kind for kind in reversed(registry.KINDS) if not kind.banner]
    found = _from_macros(dict(re.findall(r"(?m)^#define (__\w+) (\d+)$", text)), kinds)
    parts = re.findall(r'(?m)^# 1 "(.*/features\.h)"', text) + re.findall(r'(?m)^ "?(/[^"\s]+)"? -(?:E|cc1) ', text)
    return found if found.version or found.libc else _from_banner(banner), parts


def question_about(path: str, memo: Memo) -> list[str]:
    """What makes one probe of a program differ from another."""
    route = fronts.route(path, memo)
    if not route:
        memo.system.depends_on_more(path)
    names = [name for each in route or [path] for name in names_of(each, memo.system)]
    is_stand_in = route and os.path.basename(memo.system.real_path(route[-1])) in fronts.STAND_INS
    return [*names, memo.system.variable("PATH")] if is_stand_in else names


def names_of(path: str, system: System) -> list[str]:
    """What tells a program from every other, in a later call too."""
    name = system.lasting_name(path)
    return [name] if os.path.isabs(name) else [name, system.real_path(path)]


def behind(path: str, memo: Memo, parts: Sequence[str] = ()) -> list[str] | None:
    """The files whose change renews what is known about a program. None for a wrapper, which may answer otherwise in
    the next call."""
    route = fronts.route(path, memo)
    return [*map(memo.system.lasting_name, route), *parts] if route else None


def _from_banner(banner: str) -> CompilerId:
    found = re.search(r"(clang) version (\d+(?:\.\d+)+)|^\S*(?:gcc|g\+\+)\S* \(.*\) (\d+(?:\.\d+)+)", banner)
    return CompilerId(CLANG if found[1] else GCC, found[2] or found[3]) if found else CompilerId(OTHER)


def _from_macros(macros: dict[str, str], kinds: Sequence[Kind]) -> CompilerId:
    libc = f"{macros['__GLIBC__']}.{macros.get('__GLIBC_MINOR__', 0)}" if "__GLIBC__" in macros else ""
    if "__NVCOMPILER" in macros or "__PGI" in macros or "__INTEL_COMPILER" in macros:
        return CompilerId(OTHER, "", libc)
    for kind in kinds:
        if kind.macros and kind.macros[0] in macros:
            return CompilerId(kind, kind.version_from([macros.get(name, "0") for name in kind.macros]), libc)
    return CompilerId(OTHER)
