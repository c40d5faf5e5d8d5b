"""The tools behind a driver, and the files that they are given."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Collection, Iterator

from crosstool_shim import conditions
from crosstool_shim.discovery.evidence import Evidence
from crosstool_shim.plan import Discovery
from crosstool_shim.storage.memo import Memo
from crosstool_shim.system import files, process
from crosstool_shim.toolchain import programs, scripts

#: What follows these is text or an output's name, even if a file of that name happens to exist.
_NO_INPUT_FOLLOWS = {
    *("-o", "-D", "-U", "-x", "-include", "-imacros", "-MD", "-MMD", "-MF", "-MT", "-MQ", "-dependency-file"),
    *("-dumpbase", "-dumpdir", "-auxbase", "-auxbase-strip", "-main-file-name", "-full-main-file-name"),
    *("-split-dwarf-file", "-split-dwarf-output", "-coverage-notes-file", "-coverage-data-file", "-stack-usage-file"),
    *("-object-file-name", "-dwarf-debug-flags", "--orig_src_file_name", "--orig_src_path_name"),
}
_NO_INPUT_INSIDE = ("-D", "-MF", "-MT", "-output", "-coverage-", "-fdebug-", "-ffile-", "-fmacro-", "-frandom-seed")
_READ_BY_DRIVER = r"(?m)^(?:Reading specs from |Configuration file: )(.+)$"


def add_programs(found: Discovery, evidence: Evidence, drivers: list[str], memo: Memo) -> str:
    """Returns the text of the scripts among them."""
    named = [
        *drivers,
        *re.findall(r"(?m)^COLLECT_GCC=(.+)$", evidence.listing),
        *(argv[0] for argv in evidence.commands),
    ]
    # gcc takes the first of its parts that it finds in these, before it tries PATH.
    prefixes = [
        folder for line in re.findall(r"(?m)^COMPILER_PATH=(.+)$", evidence.listing) for folder in line.split(":")
    ]
    prefixes += re.findall(r"'-B' '([^']+)'", evidence.listing)
    text = ""
    for name in dict.fromkeys(named):
        if os.path.basename(name) in ("as", "cc1", "cc1plus", "objcopy"):
            found.add(
                conditions.EXISTS, *(prefix + each for prefix in prefixes for each in (os.path.basename(name), "specs"))
            )
        if "/" not in name:
            found.add(conditions.PROGRAM, name)
        if path := name if "/" in name else programs.on_path(name):
            text += _add_program(found, path, memo)
    for path in (*evidence.tools, *_configurations(found, evidence.listing), *evidence.sought):
        found.add(conditions.TOOL if os.path.isfile(path) else conditions.EXISTS, path)
    # clang takes the headers of the newest gcc that it finds.
    installations = re.findall(r"(?m)^Selected GCC installation: (.+)/[^/\n]+$", evidence.listing)
    found.add(conditions.LISTING, *installations, *evidence.tool_folders)
    for folder in re.findall(r"(?m)^InstalledDir: (.+)$", evidence.listing):
        found.add(conditions.EXISTS, *_default_configurations(folder, evidence.listing, drivers))
    return text


def _configurations(found: Discovery, listing: str) -> list[str]:
    """gcc's specs may read variables, and clang's files may include others."""
    paths = list(dict.fromkeys(re.findall(_READ_BY_DRIVER, listing)))
    for path in paths:
        text = files.read_text(path)
        found.add(conditions.VARIABLE, *re.findall(r"%:getenv\((\w+)", text))
        named = (
            os.path.join(os.path.dirname(path), name) for name in re.findall(r"(?:^|\s)@(?:<CFGDIR>/)?(\S+)", text)
        )
        paths += [each for each in dict.fromkeys(map(os.path.normpath, named)) if each not in paths]
    return paths


def _default_configurations(folder: str, listing: str, drivers: list[str]) -> Iterator[str]:
    """Since release 16, clang reads these if they are there."""
    modes = {"clang", "clang++", *map(os.path.basename, drivers)}
    for target in re.findall(r"(?m)^Target: (\S+)$", listing)[:1]:
        yield from (f"{folder}/{name}.cfg" for name in (target, *modes, *(f"{target}-{mode}" for mode in modes)))


def _add_program(found: Discovery, path: str, memo: Memo) -> str:
    if not os.path.isfile(path):
        found.add(conditions.EXISTS, path)
        return ""
    reach = scripts.Reach(path)
    found.add(conditions.TOOL, *reach.files)
    found.add(conditions.EXISTS, *reach.looked_for)
    found.add(conditions.PROGRAM, *reach.programs)
    found.add(conditions.VARIABLE, *sorted(reach.variables))
    if not reach.text:
        for name, library in _libraries(path, memo):
            found.add(conditions.LIBRARY, name)
            found.add(conditions.TOOL if library else conditions.EXISTS, library or path)
    return reach.text


def _libraries(program: str, memo: Memo) -> list[tuple[str, str]]:
    """Most of clang is in shared libraries. LD_LIBRARY_PATH is left to the LIBRARY condition."""

    def ask() -> tuple[list[tuple[str, str]], list[str]]:
        ldd = programs.on_path("ldd", first=["/usr/bin"])
        text = process.ask([ldd, os.path.realpath(program)], {"LD_LIBRARY_PATH": ""}).text if ldd else ""
        rows = re.findall(r"(?m)^\s+(\S+) => (?:(/.*) \(0x|not found)", text)
        return rows, [program, *(path for _, path in rows if path)]

    return memo.remember(["libraries", os.path.realpath(program)], ask)


def named_inputs(evidence: Evidence, outputs: Collection[str]) -> Iterator[str]:
    """Every file that a command names: plugins, device libraries, precompiled headers, ignore lists, profiles."""
    for argv in evidence.commands:
        for before, word in itertools.pairwise(argv):
            if before in _NO_INPUT_FOLLOWS or word.startswith(_NO_INPUT_INSIDE):
                continue
            pieces = [*re.split("[=,]", word)[1:], word.partition("=")[2]] if word[:1] == "-" else [word.lstrip("@")]
            yield from (path for path in pieces if os.path.isfile(path) and os.path.abspath(path) not in outputs)
