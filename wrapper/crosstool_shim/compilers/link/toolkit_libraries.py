"""Mends a link that would not find a library which its toolkit has, in another folder or under a longer name."""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers import probes
from crosstool_shim.compilers.detect import identify
from crosstool_shim.compilers.link import inputs, libraries
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.compilers.nvcc import toolkit
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import Dialect, values_of, words_of
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.util import process
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.compilers.installation.layout import Installation

#: How the names of the toolkits' libraries start, so that other links look for nothing.
STARTS = ("cu", "nv", "npp", "nccl", "hip", "roc", "rccl", "amd", "hsa", "MIOpen")


def mend(link: Link) -> None:
    named = {word: static for _, word, static in inputs.with_linkage(link.args, link.system) if word.startswith("-l")}
    for flag, static in {**dict.fromkeys(_added_by_nvcc(link), False), **named}.items():
        if (
            flag[2:].startswith(STARTS)
            and link.gate.is_open(changes.TOOLKIT_LIBRARY)
            and not _is_found(link, flag, static)
        ):
            _supply(link, flag[2:], static)


def _added_by_nvcc(link: Link) -> list[str]:
    if link.driver.kind.runtime is not Language.CUDA:
        return []
    job = Job(link.args)
    runtime = {"none": "", "shared": "-lcudart"}.get(job.value("-cudart") or "", "-lcudart_static")
    flags = [runtime, "" if job.value("-cudadevrt") == "none" else "-lcudadevrt"]
    return list(filter(None, flags))


def _is_found(link: Link, flag: str, static: bool) -> bool:
    def is_in(folders: list[str]) -> bool:
        return bool(inputs.find_library(flag, folders, link.system, static=static))

    given = inputs.given_folders(link.args, link.system)
    if link.driver.kind.runtime is Language.CUDA:
        given += toolkit.toolkit(link.driver.tool.path, link.context.memo).searched_folders
        # Another toolkit's runtime in a system folder must not stand in for nvcc's own.
        if flag in ("-lcudart_static", "-lcudadevrt"):
            return is_in(given)
    return is_in([*given, *inputs.SYSTEM_FOLDERS]) or is_in(_compilers_folders(link))


def _compilers_folders(link: Link) -> list[str]:
    """Those of a cross compiler, or of conda's."""
    host, memo = link.driver.host_path(Job(link.args)), link.context.memo
    sysroot = [f"--sysroot={folder}" for folder in values_of(link.args, "--sysroot")]

    def probe() -> tuple[list[str], list[str] | None]:
        answer = process.ask([host, *sysroot, "-print-search-dirs"], {"LIBRARY_PATH": os.devnull})
        listed = re.findall(r"(?m)^libraries: =?(.*)", answer.text)
        return [folder for line in listed for folder in line.split(":")], identify.behind(host, memo)

    if not link.system.is_executable(host):
        return []
    return memo.remember(["library folders", *identify.question_about(host, memo), *sysroot], probe)


def _supply(link: Link, name: str, static: bool) -> None:
    installation = _toolkit_with(link, name)
    if not installation:
        return
    if path := installation.library(name, static=static):
        _name_file(link, name, path, installation)
    elif name == "nvToolsExt" and installation.header_folder("nvtx3/nvToolsExt.h"):
        _replace(link, name, "dl", f"{installation} has NVTX as headers alone, which need only libdl.")


def _toolkit_with(link: Link, library: str) -> Installation | None:
    from crosstool_shim.compilers.installation import components, in_use
    from crosstool_shim.compilers.installation.layout import Product

    folders = [*inputs.given_folders(link.args, link.system), *values_of(link.args, "-I", "-isystem")]
    # A configure script that has named no toolkit must get the plain answer.
    may_search = not probes.is_configure_probe(Job(link.args), link.context.base_dirs.cwd)
    for product in Product:
        if components.with_library(library, product):
            return in_use.find(product, link.driver.tool.path, folders, link.context, may_search=may_search)
    return None


def _name_file(link: Link, name: str, path: str, installation: Installation) -> None:
    folder, file = os.path.split(path)
    reason = f"The linker would not find -l{name}, which is {path}."
    if not file.endswith((".so", ".a")):
        _replace(link, name, f":{file}", reason)
        if f"-l{name}" in _added_by_nvcc(link):
            link.args += (added := nvcc_parser.parse(["-cudart=none", f"-l:{file}"]))
            link.gate.makes(changes.TOOLKIT_LIBRARY, [], words_of(added), why=reason)
    # Given to the linker itself, a folder comes after the system's, which other software in it must not hide.
    words = ["-Xlinker", f"-L{folder}"] if installation.is_shared(folder) else [f"-L{folder}"]
    # A program that loaded a stub would find no GPU. A shared library leaves the choice to whoever loads it.
    must_be_loaded = ".so" in file and not folder.endswith("/stubs") and "-shared" not in Job(link.args).names
    if must_be_loaded and libraries.must_be_named(folder, link.system):
        words += ["-Xlinker", "-rpath", "-Xlinker", folder]
    link.add(changes.TOOLKIT_LIBRARY, words, why=reason)


def _replace(link: Link, name: str, new_name: str, reason: str) -> None:
    """Wherever a flag has the name: after -l, as a word of its own, or in a list."""
    pattern = rf"(?:^|(?<=[,=])|(?<=-l)){re.escape(name)}(?=,|\Z)"
    for position, each in enumerate(link.args):
        if each.name in ("-l", "-Wl,", "-Xlinker"):
            words = [re.sub(pattern, new_name, word) for word in each.words]
            link.gate.makes(changes.TOOLKIT_LIBRARY, [each], words, why=reason)
            if tuple(words) != each.words:
                link.args[position] = (nvcc_parser.parse(words) if each.dialect is Dialect.NVCC else parse(words))[0]
