"""The paths that a tool looked for and did not find, in a form that is quick to check."""

from __future__ import annotations

import functools
import itertools
import os
import re
import stat
from collections import defaultdict
from collections.abc import Mapping

from crosstool_shim.execution.observer import records
from crosstool_shim.execution.observer.records import Process, ProcessTree
from crosstool_shim.model import dependencies
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.util.system import System

_SEARCH_OPTIONS = ("-I", "-iquote", "-isystem")
#: With the first, a name may be looked for in no folder that exists. With the second, the folder itself is reported.
_FOLDERS_COUNT = r"-nostdinc|--no-standard-includes|-W(error=)?missing-include-dirs|-Weverything|-v"


def add_absent(found: Accesses, absent: Mapping[str, set[str]], tree: ProcessTree) -> None:
    """`absent` is as `records.by_folder` gives it. Each is filed under the deepest folder that exists."""
    unborn = _absent_search_folders(tree)
    for process in {process for seekers in unborn.values() for process in seekers}:
        found.names |= _names_sought(process, tree)
    by_folder: defaultdict[str, set[str]] = defaultdict(set)
    # Nearly all are plain names, which are moved a folder at a time.
    special = {"", ".", *(path.rpartition("/")[2] for path in unborn)}
    for start, names in absent.items():
        if plain := names - special:
            by_folder[start[:-1] or start or "."] |= plain
    for path in (start + name for start, names in absent.items() for name in special.intersection(names)):
        if path in unborn:
            found.add_missing(path.rstrip("/"), [dependencies.ANY_NAME])
        elif path.endswith(("/", "/.")) and os.path.lexists(path.removesuffix(".").rstrip("/")):
            found.add(Dependency.TYPE, path)  # A file stands where a folder was wanted.
        else:
            folder, slash, name = path.rstrip("/").rpartition("/")
            by_folder[folder or slash or "."].add(name)
    is_folder = functools.cache(os.path.isdir)
    for folder, names in by_folder.items():
        below = ""
        while not is_folder(folder) and folder not in ("/", "."):
            folder, slash, name = folder.rstrip("/").rpartition("/")
            folder, below = folder or slash or ".", f"{name}/{below}"
        found.add_missing(folder, [below + name for name in names] if below else names)


def _absent_search_folders(tree: ProcessTree) -> dict[str, list[Process]]:
    """Folders of headers that a compiler left out for not being there. One may appear, with other headers."""
    if any(map(re.compile(_FOLDERS_COUNT).fullmatch, {word for each in tree.processes for word in each.words})):
        return {}
    unborn: dict[str, list[Process]] = {}
    strict: set[str] = set()
    for process in tree.processes:
        named = {word for before, word in itertools.pairwise(process.words) if before in _SEARCH_OPTIONS}
        joined = [word for word in process.words if word.startswith(_SEARCH_OPTIONS)]
        named.update(word[len(option) :] for option in _SEARCH_OPTIONS for word in joined if word.startswith(option))
        for path in filter(process.found_absent, named):
            unborn.setdefault(path, []).append(process)
    for process in tree.processes:
        strict.update(path for path in unborn if process.found_absent(path) and process not in unborn[path])
    return {path: seekers for path, seekers in unborn.items() if path not in strict}


def _names_sought(process: Process, tree: ProcessTree) -> set[str]:
    """Every path, relative to each folder of the search that holds it. Too many can only cause a miss."""
    folders = {path.rstrip("/") for path in process.did[records.STATUS] if stat.S_ISDIR(tree.statuses[path].mode)}

    @functools.cache
    def starts(folder: str) -> list[int]:
        above = starts(folder.rpartition("/")[0]) if "/" in folder else []
        if folder not in folders:
            return above
        # hipcc searches both a folder and `folder/..`, and no one asked the first for `../name`.
        return [len(folder) + 1] if folder.endswith("/..") else [*above, len(folder) + 1]

    names: set[str] = set()
    for path in itertools.chain(process.absent_paths(), process.did[records.READ], process.did[records.RESOLVED]):
        names.update(path[start:].lstrip("/") for start in starts(path.rpartition("/")[0]))
    return {name for name in names if name.rpartition("/")[2] not in ("", ".", "..")}


def add_programs(found: Accesses, process: Process, system: System) -> None:
    """Shells and drivers search PATH by themselves. Whatever PATH is next time, it must lead to the same programs."""
    folders = [folder.rstrip("/") or folder or "." for folder in system.variable("PATH", os.defpath).split(":")]
    everywhere = set(folders)
    first = {next(filter(os.path.isdir, folders), "")}
    tested, statuses = (records.by_folder(process.did[kind]) for kind in (records.TESTED, records.STATUS))
    for sought, wanted in ((process.absent, everywhere), (tested, everywhere), (statuses, first)):
        for start, names in sought.items():
            if (start.rstrip("/") or start[:1] or ".") in wanted:
                found.add(Dependency.PROGRAM, *filter(None, names))
