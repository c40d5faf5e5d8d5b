"""Puts a stored result in place."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from crosstool_shim.cache.local.store import Store
from crosstool_shim.model.base_dirs import BaseDirs
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.plan import BESIDE, BESIDE_ENDING, DEPFILE, STANDARD_OUTPUT, Depfile, Step
from crosstool_shim.util import depfiles, files, process


class Delivery:
    """A stored result, as this call gets it."""

    def __init__(
        self, outputs: list[tuple[str, str, bytes]], stdout: bytes, stderr: bytes, *, prints_result: bool = False
    ) -> None:
        #: Each one's path, its blob unless it differs from that, and its content. The main one is last: once a
        #: build system sees it, the rest is there.
        self.outputs = outputs
        self.stdout = stdout
        self.stderr = stderr
        self.prints_result = prints_result

    def make(self) -> None:
        """Raises OSError if an output can't be written."""
        for path, _, data in self.outputs:
            files.write_atomically(path, data)
        if self.prints_result:
            process.show_result(self.stdout)
        else:
            process.show(1, self.stdout)
        process.show(2, self.stderr)


def failure_in(entry: Entry, base_dirs: BaseDirs) -> process.Result:
    moves = moves_from(entry.bases, base_dirs)
    stdout, stderr = (os.fsencode(moved(text, moves, str)) for text in (entry.stdout, entry.stderr))
    return process.Result(entry.status, stdout, stderr)


def paths_of(entry: Entry, step: Step) -> dict[str, str] | None:
    """Where each of the entry's outputs goes, the main one first. None if the step has no place for one."""
    paths = step.paths_by_role
    main_role, main = next(iter(paths.items()))
    for role in entry.outputs:
        if role.startswith(BESIDE) and re.fullmatch(BESIDE_ENDING, ending := role.removeprefix(BESIDE)):
            paths[role] = os.path.splitext(main)[0] + ending
    if main_role not in entry.outputs or not entry.outputs.keys() <= paths.keys():
        return None
    return {role: path for role, path in paths.items() if role in entry.outputs}


def delivery_of(entry: Entry, step: Step, store: Store, base_dirs: BaseDirs) -> Delivery | None:
    """None if a blob is gone, or something that is no file stands in an output's place."""
    moves = moves_from(entry.bases, base_dirs)
    outputs = []
    for role, path in reversed((paths_of(entry, step) or {}).items()):
        blob = entry.outputs[role]
        data = store.get(blob)
        if data is None or (path != STANDARD_OUTPUT and files.is_special(path)):
            return None
        if role == DEPFILE and step.depfile and (moves or step.depfile.target != entry.depfile_target):
            blob, data = "", os.fsencode(_depfile(os.fsdecode(data), entry, step.depfile, moves))
        outputs.append((path, blob, data))
    stdout, stderr = (os.fsencode(moved(text, moves, str)) for text in (entry.stdout, entry.stderr))
    if outputs and outputs[0][0] == STANDARD_OUTPUT:
        return Delivery([], outputs[0][2], stderr, prints_result=True)
    return Delivery(outputs, stdout, stderr) if outputs else None


def _depfile(stored: str, entry: Entry, depfile: Depfile, moves: dict[str, str]) -> str:
    text = moved(stored, moves, depfiles.escape)
    if moved(entry.depfile_target, moves, depfiles.escape) != depfile.target:
        text = depfiles.retarget(text, depfile.target)
    # Longer names break the lines elsewhere. That is done again only if it gives the stored file back.
    styles = (style for style in depfile.styles if depfiles.wrapped(stored, style) == stored)
    return next((depfiles.wrapped(text, style) for style in styles), text)


def moves_from(bases: dict[str, str], base_dirs: BaseDirs) -> dict[str, str]:
    """The innermost first. One that stayed is listed too, since it may lie in one that moved."""
    moves = {old: base_dirs.bases.get(name, old) for name, old in sorted(bases.items(), key=lambda each: -len(each[1]))}
    return moves if any(old != new for old, new in moves.items()) else {}


def moved(text: str, moves: dict[str, str], spell: Callable[[str], str]) -> str:
    if not moves or not text:
        return text
    spelled = {spell(old): spell(new) for old, new in moves.items()}
    # A path starts after a separator, or after the last letter of a colour code.
    pattern = rf"(?:(?<![\w./-])|(?<=\x1b\[K)|(?<=\dm))({'|'.join(map(re.escape, spelled))})(?=/)"
    return re.sub(pattern, lambda found: spelled[found[1]], text)
