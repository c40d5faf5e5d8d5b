"""What a CUDA toolkit says about itself. Nothing here is tied to a release."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.compilers.detect import hosts, identify
from crosstool_shim.compilers.detect.identify import CompilerId
from crosstool_shim.compilers.gcc import CLANG, GCC
from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.util import process, versions
from crosstool_shim.util.execroot import BAZEL_PWD
from crosstool_shim.util.shell import shell_words
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

_NO_FLAGS = {"NVCC_PREPEND_FLAGS": "", "NVCC_APPEND_FLAGS": ""}


class Toolkit(NamedTuple):
    version: str
    bin: str  # of the real nvcc, behind any script
    library_folders: list[str]
    include_folders: list[str]
    newest_hosts: dict[str, int]  # the newest major version of gcc and of clang
    archs: list[str]
    standards: list[str]
    new_options: list[Any]  # those of `--help` that the option table lacks
    searched_folders: list[str]  # for libraries, by nvcc's own links
    default_arch: str
    error_kinds: list[str]
    unlisted_options: list[str]  # those of the option table that `--help` lacks

    def takes(self, host: CompilerId) -> bool:
        newest = self.newest_hosts.get(host.kind.name)
        return newest is None or versions.parse(host.version)[0] <= newest

    def library(self, stem: str, system: System) -> str | None:
        """The first file of that name, or that adds a version to it."""
        for folder in self.library_folders:
            for name in system.listing(folder):
                if name == stem or name.startswith(stem + "."):
                    return f"{folder}/{name}"
        return None


def toolkit(nvcc: str, memo: Memo) -> Toolkit:
    system = memo.system
    nvcc = behind_link(nvcc, system) or nvcc

    def probe() -> tuple[Toolkit, list[str] | None]:
        version = re.search(r"\bV(\d+(?:\.\d+)+)", process.ask([nvcc, "--version"], _NO_FLAGS).text)
        manual = process.ask([nvcc, "--help"], _NO_FLAGS).text
        dry_run = process.ask([nvcc, "--dryrun", "-E", "-x", "cu", os.devnull], _NO_FLAGS).text
        profile = dryrun_variables(dry_run)
        here = profile.get("_HERE_") or os.path.dirname(system.real_path(nvcc))
        includes = _folders(profile, "INCLUDES", "-I", here, "include")
        config = _first_file(system, includes, "crt/host_config.h", "host_config.h")
        libraries = [*_folders(profile, "LIBRARIES", "-L", here, "lib64"), f"{os.path.dirname(here)}/lib"]
        listed = nvcc_options.listed_in_help(manual)
        spellings = {long for long, _, _ in listed}
        found = Toolkit(
            version[1] if version else "",
            here,
            [folder for folder in libraries if not folder.endswith("/stubs")],
            includes,
            newest_hosts(system.read_text(config)),
            sorted(set(re.findall(r"'sm_(\w+)'", manual)), key=lambda arch: (int(arch.rstrip("af")), arch)),
            re.findall(r"c\+\+\d+", "".join(re.findall(r"(?m)^--std \{.*\}", manual))),
            [row for row in listed if row[0] not in nvcc_options.TABLE.by_spelling],
            _named_folders(profile, "LIBRARIES", "-L"),
            "".join(re.findall(r"-D__CUDA_ARCH__=(\d+)0 ", dry_run)[:1]),
            nvcc_options.error_kinds_in_help(manual),
            [each.name for each in nvcc_options.OPTIONS if listed and spellings.isdisjoint((each.name, *each.aliases))],
        )
        rests_on = identify.behind(nvcc, memo, [f"{here}/nvcc", f"{here}/nvcc.profile", config])
        return found, rests_on if version else None

    return Toolkit(*memo.remember(["cuda", *identify.question_about(nvcc, memo)], probe))


def refuses(nvcc: str, words: Sequence[str], memo: Memo) -> bool:
    """For an option that `--help` lacks, since some releases take it all the same."""

    def probe() -> tuple[bool, list[str] | None]:
        answer = process.ask([nvcc, *words, "--dryrun", "-E", "-x", "cu", os.devnull], _NO_FLAGS)
        return "Unknown option" in answer.text, identify.behind(nvcc, memo)

    return memo.remember(["refuses", *identify.question_about(nvcc, memo), *words], probe)


def behind_link(nvcc: str, system: System) -> str:
    """The real nvcc, if this is a link that has left nvcc.profile behind. Otherwise nothing."""
    if system.read_link(nvcc) is None or system.exists(f"{os.path.dirname(nvcc) or '.'}/nvcc.profile"):
        return ""
    if system.variable("PWD") == BAZEL_PWD:
        return ""  # Each file of a sandbox is a link, and must be used through it.
    real = system.real_path(nvcc)
    return real if os.path.basename(real) == "nvcc" and system.exists(f"{real}.profile") else ""


def dryrun_variables(text: str) -> dict[str, str]:
    return {name: value.strip() for name, value in re.findall(r"(?m)^#\$ (\w+)=(.*)$", text)}


def newest_hosts(host_config: str) -> dict[str, int]:
    """Each limit is the `#if` just above the toolkit's own #error."""
    limits = {}
    for kind, macro, word in (("gcc", "__GNUC__", "GNU"), ("clang", "__clang_major__", "clang")):
        found = re.search(rf"#if[^\n]*?{macro} *(>=?) *(\d+)[^\n]*\s*#error -- unsupported {word} version", host_config)
        if found:
            limits[kind] = int(found[2]) - (found[1] == ">=")
    return limits


def _folders(profile: dict[str, str], variable: str, flag: str, here: str, usual: str) -> list[str]:
    """Debian's toolkit names none, and uses the system's."""
    named = _named_folders(profile, variable, flag)
    target = f"targets/{os.uname().machine}-linux/{usual.removesuffix('64')}"
    system = ["/usr/include"] if usual == "include" else [f"/usr/lib/{os.uname().machine}-linux-gnu"]
    folders = [*named, f"{here}/../{target}", f"{here}/../{usual}"]
    # A relative toolkit is Bazel's hermetic one, which must not be mixed with the system's.
    return [os.path.normpath(folder) for folder in ([*folders, *system] if os.path.isabs(here) else folders)]


def _named_folders(profile: dict[str, str], variable: str, flag: str) -> list[str]:
    return [word[2:] for word in shell_words(profile.get(variable, "")) if word.startswith(flag)]


def _first_file(system: System, folders: list[str], *names: str) -> str:
    paths = (f"{folder}/{name}" for folder in folders for name in names)
    return next((path for path in paths if system.is_file(path)), "")


def supported_hosts(toolkit: Toolkit, memo: Memo) -> list[tuple[str, CompilerId]]:
    """The best first: gcc before clang, which borrows the newest libstdc++ installed; then the newest."""
    found = [(path, identify.identify(path, memo)) for path in hosts.installed([toolkit.bin], memo.system)]
    fitting = [(path, host) for path, host in found if host.kind in (GCC, CLANG) and toolkit.takes(host)]
    return sorted(fitting, key=lambda each: (each[1].kind is GCC, versions.parse(each[1].version)), reverse=True)
