"""A link has failed for want of a symbol, or of a library that another needs."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.link import inputs
from crosstool_shim.compilers.loading import linkage, providers, python, twins
from crosstool_shim.util import files, process

_UNDEFINED = r"(?m)undefined reference to (?:symbol )?[`'](.+)'$|undefined symbol: (.+)$"
_INDIRECT = r"warning: (\S+), needed by (\S+), not found"
#: Other advice speaks of these.
_OF_A_RUNTIME = r"main|__(cuda|hip)Register.*|__(hip_fatbin|hip_gpubin|fatbinwrap).*"
_MAX_SYMBOLS, _MAX_TRIALS = 8, 3


def indirect_library(failure: Failure) -> str:
    for name, needer in [] if failure.is_configure_probe else re.findall(_INDIRECT, failure.text)[:1]:
        for folder in map(os.path.dirname, providers.named(name, _folders(failure))[:_MAX_TRIALS]):
            told = f"{needer} needs {name}, which is in {folder}, where this linker does not look."
            if any("compiler_compat" in arg.text for arg in failure.job.args):
                told += " It is conda's, from -B compiler_compat."
            told += f"\nAdd -Wl,-rpath-link,{shlex.quote(folder)} to the link, as through LDFLAGS."
            if said := failure.tried(told, ["-Xlinker", f"-rpath-link={folder}"]):
                return said
    return ""


def undefined(failure: Failure) -> str:
    names = dict.fromkeys("".join(each).partition("@")[0] for each in re.findall(_UNDEFINED, failure.text))
    wanted = [name for name in names if not re.fullmatch(_OF_A_RUNTIME, name)][:_MAX_SYMBOLS]
    if failure.is_configure_probe or not wanted or re.search(_INDIRECT, failure.text):
        return ""
    linked = [each.path for each in inputs.files_of(failure.job.args, failure.system, with_shared=True)]
    # The libraries that the driver adds.
    searched = [*inputs.given_folders(failure.job.args, failure.system), *_compilers_folders(failure)]
    implied = (inputs.find_library(f"-l{each}", searched, failure.system, static=False) for each in ("stdc++", "c++"))
    has_cxx = re.search(r"\+\+|nvcc|hipcc|icpx", os.path.basename(failure.compiler))
    linked += list(filter(None, implied))[:1] if has_cxx else []
    found = providers.defining(wanted, providers.libraries_in(_folders(failure)))
    advice = next(filter(None, _causes(found, linked, failure)), "")
    compilers = _mixed_compilers(linked) if advice or any("std::" in name or "__" in name for name in wanted) else ""
    return "\n".join(filter(None, [advice, compilers]))


def _causes(found: dict[str, list[str]], linked: Sequence[str], failure: Failure) -> Iterator[str]:
    for name in (name for name, paths in found.items() if not paths):
        cause, fix = twins.cause(name, linked)
        yield cause and f"{name} is undefined: {cause}.\n{fix}."
    taken = {providers.stem(path): path for path in linked}
    # The library that defines the most, and among equals the first that the linker would meet.
    counts = {path: sum(path in paths for paths in found.values()) for paths in found.values() for path in paths}
    for path in sorted(counts, key=lambda path: (-counts[path], providers.stem(path) not in taken))[:_MAX_TRIALS]:
        name, other = next(name for name, paths in found.items() if path in paths), taken.get(providers.stem(path))
        flags = shlex.split(linkage.flags_for(path))
        if other and os.path.samefile(other, path):
            told = (
                f"{name} is defined in {path}, which stands before the input that needs it.\nName it again at the end"
            )
        elif other:
            flags = ["-Xlinker", path]
            told = f"{name} is defined in {path}, but the linker took {other}, which lacks it.\n"
            told += "Take that one's folder off the -L list, or add this to the link"
        else:
            told = f"{name} is defined in {path}, which is not linked.\nAdd this to the end of the link"
            flags = flags[1:] if os.path.dirname(path) in inputs.SYSTEM_FOLDERS else flags
        yield failure.tried(f"{told}: {shlex.join(flags)}", flags)


def _mixed_compilers(linked: Sequence[str]) -> str:
    makers: dict[str, str] = {}
    for path in [path for path in linked if path.endswith(".o")][:200]:
        if found := re.search(rb"GCC: \(.*?\) (\d+)[\d.]+", files.head(path, -1)):
            makers.setdefault(f"gcc {found[1].decode()}", os.path.basename(path))
    told = " and ".join(f"{maker} ({name})" for maker, name in makers.items())
    fix = "Use the same host compiler for all: CUDAHOSTCXX, -ccbin or SHIM_HOST_COMPILER chooses nvcc's."
    return f"The inputs came from {told}. {fix}" if len(makers) > 1 else ""


def _compilers_folders(failure: Failure) -> list[str]:
    answer = process.ask([failure.facts.fact("host", failure.job), "-print-search-dirs"]).text
    return providers.unique("".join(re.findall(r"(?m)^libraries: =(.*)", answer)).split(":"))


def _folders(failure: Failure) -> list[str]:
    system, args = failure.system, failure.job.args
    beside = [os.path.dirname(each.path) or "." for each in inputs.files_of(args, system, with_shared=True)]
    own = [*inputs.given_folders(args, system), *providers.prefix_folders(failure.compiler, system), *beside]
    return providers.unique([*own, *_compilers_folders(failure), *providers.usual_folders(python.building(), system)])
