"""The headers that clang's passes were seen to read. Its own depfile lists those of one pass."""

from __future__ import annotations

import itertools
import os
import re

from crosstool_shim.model.accesses import Accesses, ProgramRun

_OWN_FOLDERS = ("-I", "-iquote")
_SYSTEM_FOLDERS = r"-(internal-(externc-)?|c-|cxx-)?isystem|-idirafter"
_FORCED = ("-include", "-imacros", "-include-internal-header", "-include-internal-footer")


def read_by_passes(found: Accesses) -> dict[str, bool]:
    """Each path, and whether it is a system header."""
    headers: dict[str, bool] = {}
    for run in (run for run in found.runs if run.words[1:2] == ["-cc1"]):
        # The source, device libraries and the like.
        named = {word.rpartition("=")[2] for before, word in itertools.pairwise(run.words) if before not in _FORCED}
        folders = sorted(_search_folders(run), key=lambda each: (-len(each[0]), not each[1]))
        for path in (path for path in run.reads if path not in named):
            is_system = next((is_system for folder, is_system in folders if path.startswith(folder)), False)
            name = path.removeprefix("./")
            headers[name] = headers.get(name, True) and is_system
    return headers


def _search_folders(run: ProgramRun) -> list[tuple[str, bool]]:
    pairs = itertools.pairwise(run.words)
    return [
        (os.path.join(word, ""), before not in _OWN_FOLDERS)
        for before, word in pairs
        if before in _OWN_FOLDERS or re.fullmatch(_SYSTEM_FOLDERS, before)
    ]
