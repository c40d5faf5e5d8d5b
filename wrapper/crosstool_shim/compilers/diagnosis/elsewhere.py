"""A header or a library was not found, and lies in a folder that the command does not name."""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterator

from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.installation import components, layout, system_packages
from crosstool_shim.compilers.link import inputs
from crosstool_shim.compilers.loading import linkage, providers, python
from crosstool_shim.config import locate
from crosstool_shim.model.arguments import values_of
from crosstool_shim.util import files, process

#: Below a Python's packages, and below a prefix.
_IN_PACKAGES = ("*/include", "*/*/include", "*/*/include/cccl", "torch/include/torch/csrc/api/include")
_IN_PREFIX = ("include", "include/*", "include/hdf5/*", "targets/*/include", "targets/*/include/cccl")
#: A folder of these is no place to search: its files are included by its name, or by the compiler.
_NO_SEARCH_FOLDERS = (
    r".*/(linux|asm.*|sys|bits|net.*|c\+\+|[\w]+-linux-\w+|crt|hip|thrust|cub|cuda|nv|sycl|boost|llvm.*)"
)
_MAX_NAMED = 3


def found(failure: Failure) -> str:
    return "" if failure.is_configure_probe or submodule(failure) else next(filter(None, _matches(failure)), "")


def is_explained(failure: Failure) -> bool:
    """Whether the file is on this machine, so that no package is to be named."""
    is_here = any(_header_folders(name, failure) for name in failure.missing_headers[:1])
    is_here = is_here or any(_libraries(name, failure) for name in failure.missing_libraries[:1])
    return not failure.is_configure_probe and (is_here or bool(submodule(failure)))


def _matches(failure: Failure) -> Iterator[str]:
    for name in failure.missing_headers[:1]:
        folders = _header_folders(name, failure)
        for folder in folders[:_MAX_NAMED]:
            others = (
                f" It is in {', '.join(each for each in folders[:_MAX_NAMED] if each != folder)} too."
                if folders[1:]
                else ""
            )
            told = f"{name} is in {folder}, which the command does not search.{others}\n"
            told += f"Add -I{shlex.quote(folder)}, or for the whole build: export CPATH={shlex.quote(folder)}"
            yield failure.tried(told, [f"-I{folder}"])
    for name in failure.missing_libraries[:1]:
        for path in _libraries(name, failure)[:_MAX_NAMED]:
            told, folder = f"-l{name} is {path}, ", os.path.dirname(path)
            if not path.endswith((".so", ".a")):
                yield f"{told}a name that -l{name} does not find. Write {linkage.flags_for(path)} in its place."
                continue
            told += f"where the linker does not look.\nAdd -L{shlex.quote(folder)}, or for the whole build: "
            yield failure.tried(f"{told}export LIBRARY_PATH={shlex.quote(folder)}", [f"-L{folder}"])


def _header_folders(name: str, failure: Failure) -> list[str]:
    own = python.building()
    folders = [*(own.matching(*_IN_PACKAGES) if own else ()), *([own.include] if own else ()), *_of_mpi(name, "-I")]
    compilers = (failure.compiler, os.path.realpath(failure.compiler), failure.facts.fact("host", failure.job))
    prefixes = [
        failure.system.variable("CONDA_PREFIX"),
        *(os.path.dirname(os.path.dirname(each)) for each in compilers),
    ]
    for prefix in filter(None, dict.fromkeys([*prefixes, "/usr/local", "/usr"])):
        below = (path for each in _IN_PREFIX for path in sorted(glob.glob(f"{glob.escape(prefix)}/{each}")))
        folders += [path for path in below if not re.fullmatch(_NO_SEARCH_FOLDERS, path) and path != "/usr/include"]
    # A project's own config.h is not some other project's.
    is_telling = "/" in name or not re.fullmatch(
        r"(config|version|common|utils?|types|defs|macros|api|core)\.h(pp)?", name
    )
    holding = providers.unique([folder for folder in folders if is_telling and os.path.isfile(f"{folder}/{name}")])
    return [folder for folder in holding if _fits(components.with_header, name, folder, failure)]


def _libraries(name: str, failure: Failure) -> list[str]:
    folders = [*_of_mpi(name, "-L"), *providers.prefix_folders(failure.compiler, failure.system)]
    folders += providers.usual_folders(python.building(), failure.system)
    searched = {os.path.realpath(each) for each in inputs.SYSTEM_FOLDERS}
    paths = providers.libraries_in([each for each in folders if os.path.realpath(each) not in searched])
    paths = [path for path in paths if providers.stem(path) == name]
    return [path for path in paths if _fits(components.with_library, name, os.path.dirname(path), failure)]


def _fits(lookup: components.Lookup, name: str, folder: str, failure: Failure) -> bool:
    """A part of a toolkit must be of the release in use. Those that are released by themselves need only its major."""
    for product in layout.Product:
        if row := lookup(name, product, ""):
            ours = failure.installation(product) if product in failure.products else None
            theirs = layout.holding(product, [folder], failure.system)
            if not (ours and theirs and "{major}" in row.pip):
                return "{major}" in row.pip
            packages = [each for each in theirs.packages() if each.startswith(row.pip.partition("{")[0])]
            return not packages or row.pip.format(major=ours.version.partition(".")[0]) in packages
    return True


def _of_mpi(name: str, option: str) -> list[str]:
    wrapper = name.startswith("mpi") and (shutil.which("mpicxx") or shutil.which("mpicc"))
    words = process.ask([wrapper, "-show"]).text.split() if wrapper else []
    return [word.removeprefix(option) for word in words if word.startswith(option)]


def submodule(failure: Failure) -> str:
    """One that is empty, and where the command would have looked."""
    for name in failure.missing_headers[:1]:
        sources = [os.path.dirname(os.path.abspath(source.words[0])) for source in failure.job.sources]
        searched = [*sources, *values_of(failure.job.args, "-I", "-isystem", "-iquote")]
        places = [os.path.abspath(f"{folder}/{name}") for folder in searched]
        for top, path in empty_submodules([*sources, os.getcwd()]):
            if any(place.startswith(f"{top}/{path}/") for place in places):
                return f"{name} was looked for in the submodule {path}, which is empty.\n{how_to_fetch(top)}"
    return ""


def empty_submodules(starts: list[str]) -> Iterator[tuple[str, str]]:
    for top in locate.upward(starts):
        for path in re.findall(r"(?m)^\s*path\s*=\s*(.*?)/?\s*$", files.read_text(f"{top}/.gitmodules")):
            if not set(files.listing(f"{top}/{path}")) - {".git"}:
                yield top, path


def how_to_fetch(top: str) -> str:
    if os.path.exists(f"{top}/.git"):
        return f"This fetches it: git -C {shlex.quote(top)} submodule update --init --recursive"
    return "An archive of a repository leaves its submodules out. Get the sources with git clone --recursive."


def system_package(failure: Failure) -> str:
    wanted = [*failure.missing_headers[:1], *(f"-l{name}" for name in failure.missing_libraries[:1])]
    if failure.is_configure_probe or not wanted or is_explained(failure):
        return ""
    command = system_packages.command_for(wanted[0], failure.system)
    return command and f"{wanted[0]} is not on this machine. This installs it:\n  {command}"
