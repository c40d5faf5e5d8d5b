"""Puts a stored result in place."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from crosstool_shim import depfiles
from crosstool_shim.cache.entry import Entry
from crosstool_shim.cache.recording import DEPFILE, paths_by_role
from crosstool_shim.places import Places
from crosstool_shim.plan import Step
from crosstool_shim.storage.store import Storage
from crosstool_shim.system import files, process


class Delivery:
    """A stored result, as this call gets it."""

    def __init__(self, outputs: list[tuple[str, str, bytes]], stdout: bytes, stderr: bytes) -> None:
        #: Each one's path, its blob unless it differs from that, and its content. The main one is last: once a
        #: build system sees it, the rest is there.
        self.outputs = outputs
        self.stdout = stdout
        self.stderr = stderr

    def make(self) -> None:
        """Raises OSError if an output can't be written."""
        for path, _, data in self.outputs:
            files.write_atomically(path, data)
        process.show(1, self.stdout)
        process.show(2, self.stderr)


def delivery_of(entry: Entry, step: Step, storage: Storage, places: Places) -> Delivery | None:
    """None if a blob is gone."""
    moves = moves_from(entry.bases, places)
    outputs = []
    for role, path in reversed(paths_by_role(step).items()):
        if blob := entry.outputs.get(role, ""):
            data = storage.get(blob)
            if data is None:
                return None
            if role == DEPFILE and step.depfile and (moves or step.depfile.target != entry.depfile_target):
                text = depfiles.retarget(moved(os.fsdecode(data), moves, depfiles.escape), step.depfile.target)
                blob, data = "", os.fsencode(text)
            outputs.append((path, blob, data))
    return Delivery(outputs, *(os.fsencode(moved(text, moves, str)) for text in (entry.stdout, entry.stderr)))


def moves_from(bases: dict[str, str], places: Places) -> dict[str, str]:
    return {old: places.bases[name] for name, old in bases.items() if places.bases.get(name, old) != old}


def moved(text: str, moves: dict[str, str], spell: Callable[[str], str]) -> str:
    if not moves or not text:
        return text
    spelled = {spell(old): spell(new) for old, new in moves.items()}
    # A path starts after a separator, or after the last letter of a colour code.
    pattern = rf"(?:(?<![\w./-])|(?<=\x1b\[K)|(?<=\dm))({'|'.join(map(re.escape, spelled))})(?=/)"
    return re.sub(pattern, lambda found: spelled[found[1]], text)
