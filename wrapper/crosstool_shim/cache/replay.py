"""Puts a stored result in place."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping

from crosstool_shim.cache.local.store import Store
from crosstool_shim.model.base_dirs import BaseDirs, moved
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.plan import BESIDE, BESIDE_ENDING, DEPFILE, STANDARD_OUTPUT, Depfile
from crosstool_shim.util import depfiles, files, process
from crosstool_shim.util.startup.tuples import NamedTuple


class Outputs(NamedTuple):
    """Where an action's results go."""

    paths: Mapping[str, str]  # by role, the main one first
    depfile: Depfile | None = None
    are_optional: bool = False  # but for the main one. More may then be written beside that.
    #: Given an output's path, its bytes and the moves from another checkout: its bytes for this one.
    adapt: Callable[[str, bytes, Mapping[str, str]], bytes] | None = None

    def paths_for(self, entry: Entry) -> dict[str, str] | None:
        """None if the entry lacks one that is needed, or has one that there is no place for."""
        paths = dict(self.paths)
        needed = list(paths)[:1] if self.are_optional else list(paths)
        for role in entry.outputs if self.are_optional else ():
            if role.startswith(BESIDE) and re.fullmatch(BESIDE_ENDING, ending := role.removeprefix(BESIDE)):
                paths[role] = os.path.splitext(paths[needed[0]])[0] + ending
        fits = set(needed) <= entry.outputs.keys() <= paths.keys()
        return {role: path for role, path in paths.items() if role in entry.outputs} if fits else None


class Delivery(NamedTuple):
    """A stored result, as this call gets it."""

    #: Each one's path, its blob unless it differs from that, and its content. The main one is last: once a build
    #: system sees it, the rest is there.
    outputs: list[tuple[str, str, bytes]]
    result: process.Result
    prints_result: bool = False

    def write(self) -> process.Result:
        """Raises OSError if an output can't be written."""
        for path, _, data in self.outputs:
            files.write_atomically(path, data)
        return self.result

    def show(self) -> None:
        process.show_result(self.result.stdout) if self.prints_result else process.show(1, self.result.stdout)
        process.show(2, self.result.stderr)


def delivery_of(entry: Entry, outputs: Outputs, store: Store, base_dirs: BaseDirs) -> Delivery | None:
    """None if it does not fit, a blob is gone, or something that is no file stands in an output's place."""
    moves, depfile = base_dirs.moves_from(entry.bases), outputs.depfile
    if (paths := {} if entry.status else outputs.paths_for(entry)) is None:
        return None
    contents = []
    for role, path in reversed(paths.items()):
        blob = entry.outputs[role]
        data = store.get(blob)
        if data is None or (path != STANDARD_OUTPUT and files.is_special(path)):
            return None
        if role == DEPFILE and depfile and (moves or depfile.target != entry.depfile_target):
            blob, data = "", os.fsencode(_depfile(os.fsdecode(data), entry, depfile, moves))
        elif moves and outputs.adapt:
            blob, data = "", outputs.adapt(path, data, moves)
        contents.append((path, blob, data))
    stdout, stderr = (os.fsencode(moved(text, moves)) for text in (entry.stdout, entry.stderr))
    if contents and contents[0][0] == STANDARD_OUTPUT:
        return Delivery([], process.Result(0, contents[0][2], stderr), prints_result=True)
    return Delivery(contents, process.Result(entry.status, stdout, stderr))


def _depfile(stored: str, entry: Entry, depfile: Depfile, moves: dict[str, str]) -> str:
    text = moved(stored, moves, depfiles.escape)
    if moved(entry.depfile_target, moves, depfiles.escape) != depfile.target:
        text = depfiles.retarget(text, depfile.target)
    if text == stored:
        return text
    # Longer names break the lines elsewhere. That is done again only if it gives the stored file back.
    styles = (style for style in depfile.styles if depfiles.wrapped(stored, style) == stored)
    return next((depfiles.wrapped(text, style) for style in styles), text)
