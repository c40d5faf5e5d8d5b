"""Words for why an entry does not hold."""

from __future__ import annotations

import os

from crosstool_shim.model.dependencies import ABSENT, Dependency
from crosstool_shim.model.entry import Difference
from crosstool_shim.model.statistics import Miss
from crosstool_shim.util.system import System

MAP_PATHS, ROOT, PROJECT = "cache.map_paths", "root", "project"
MAPPING_CURE = f"; {MAP_PATHS} would keep it out"


def new_file(path: str, system: System) -> Difference:
    return Difference(Miss.NEW_FILE, f"{_with_a_file(path, system)} is new, and is where one was looked for")


def _with_a_file(path: str, system: System) -> str:
    """clang asks for a header's folder first, and the header says more."""
    for _ in range(4):
        if system.is_folder(path) and (names := system.listing(path)):
            path += f"/{names[0]}"
    return os.path.normpath(path)


def changed(kind: str, subject: str, before: str, now: str, *, has_moved: bool) -> Difference:
    """`has_moved`: the two values differ only in the checkout's folders."""
    event = "is new" if before == ABSENT else "is gone" if now == ABSENT else "changed"
    match kind:
        case Dependency.MODIFIED if event == "changed":
            return Difference(Miss.FILE_TIME, f"the stored object holds another modification time of {subject}")
        case Dependency.FILE | Dependency.UNLINKED | Dependency.INCLUDER | Dependency.MODIFIED:
            return Difference(Miss.HEADER, f"{subject} {event}", subject)
        case Dependency.EXISTS | Dependency.TYPE | Dependency.LINK:
            return Difference(Miss.NEW_FILE, f"{subject} {event}")
        case Dependency.REAL_PATH:
            return Difference(Miss.NEW_FILE, f"{subject} leads to {now}, and led to {before}")
        case Dependency.ALIASES:
            names = subject.split("\0")
            pairs = zip(before.replace(" ", ",").split(","), now.replace(" ", ",").split(","), strict=False)
            first = next((number for number, (old, new) in enumerate(pairs) if old != new), 0) % max(1, len(names) - 1)
            return Difference(
                Miss.NEW_FILE, f"{names[first]} has become one with another path, or has stopped being so"
            )
        case Dependency.LISTING | Dependency.MATCHES:
            folder = subject if kind == Dependency.LISTING else subject.rpartition("/")[0]
            return Difference(Miss.NEW_FILE, f"the names in {folder} changed")
        case Dependency.TOOL | Dependency.LIBRARY | Dependency.RELOCATED:
            return Difference(Miss.TOOL, f"the toolchain's {subject} {event}")
        case Dependency.PROGRAM:
            return Difference(Miss.TOOL, f"PATH leads {subject} to {now}, and led it to {before}")
        case Dependency.VARIABLE:
            return Difference(Miss.VARIABLE, f"the variable {subject} {event}")
        case Dependency.BASE_DIR | Dependency.UNMAPPED_DIR:
            folder, here = before.partition("\0")[0], now.partition("\0")[0]
            if kind == Dependency.BASE_DIR:
                return Difference(Miss.PATH, f"the stored result depends on the path {folder}, and this is {here}")
            return Difference(
                Miss.PATH, f"the stored object holds the path {folder}{MAPPING_CURE}", settings=(MAP_PATHS,)
            )
        case Dependency.UNIT:
            cure = "; checkouts share it if they have a root and the `project` setting" if has_moved else ""
            text = f"the stored object exports the id of {before}, and this is {now}{cure}"
            return Difference(Miss.PATH, text, settings=(PROJECT, ROOT) if has_moved else ())
        case Dependency.PROJECT_PATH if has_moved:
            return Difference(Miss.PATH, f"the stored object is tied to {before}, for want of a root", settings=(ROOT,))
        case Dependency.PROJECT_PATH | Dependency.NAME | Dependency.RELATIVE_CWD:
            return Difference(Miss.PATH, f"the stored object is tied to {before}, and this is {now}")
        case Dependency.TERMINAL:
            return Difference(Miss.TERMINAL, "the stored warnings were for another terminal or locale")
    return Difference(Miss.MACHINE, f"the {kind} changed")
