"""Puts a stored result in place."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from crosstool_shim import depfiles
from crosstool_shim.cache.entry import Entry
from crosstool_shim.cache.recording import DEPFILE, paths_by_role
from crosstool_shim.cache.store import Storage
from crosstool_shim.places import Places
from crosstool_shim.plan import Step
from crosstool_shim.system import files, process


def replay(entry: Entry, step: Step, storage: Storage, places: Places) -> bool:
    """False if a blob is gone. Raises OSError if an output can't be written."""
    contents: dict[str, bytes] = {}
    for role, blob in entry.outputs.items():
        data = storage.get(blob)
        if data is None:
            return False
        contents[role] = data
    moves = {old: places.bases[name] for name, old in entry.bases.items() if places.bases.get(name, old) != old}
    if step.depfile and DEPFILE in contents:
        text = _moved(os.fsdecode(contents[DEPFILE]), moves, depfiles.escape)
        if moves or step.depfile.target != entry.depfile_target:
            text = depfiles.retarget(text, step.depfile.target)
        contents[DEPFILE] = os.fsencode(text)
    # The main output goes last: once a build system sees it, the rest is there.
    for role, path in reversed(paths_by_role(step).items()):
        if role in contents:
            files.write_atomically(path, contents[role])
    process.show(1, os.fsencode(_moved(entry.stdout, moves, str)))
    process.show(2, os.fsencode(_moved(entry.stderr, moves, str)))
    return True


def _moved(text: str, moves: dict[str, str], spell: Callable[[str], str]) -> str:
    if not moves or not text:
        return text
    spelled = {spell(old): spell(new) for old, new in moves.items()}
    # A path starts after a separator, or after the last letter of a colour code.
    pattern = rf"(?:(?<![\w./-])|(?<=\x1b\[K)|(?<=\dm))({'|'.join(map(re.escape, spelled))})(?=/)"
    return re.sub(pattern, lambda found: spelled[found[1]], text)
