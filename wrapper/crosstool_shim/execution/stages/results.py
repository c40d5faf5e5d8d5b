"""Stages' results in the cache. A key is made of a stage's command and of the files that earlier stages gave it."""

from __future__ import annotations

import contextlib
import os
import re

from blake3 import blake3

from crosstool_shim.cache import recording, replay
from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json, get_json
from crosstool_shim.config.context import Context
from crosstool_shim.execution.stages.peaks import Peaks
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.anchors import anchored
from crosstool_shim.model.base_dirs import mentions
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.pipeline import FOLDER, Action, StageInputs
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import files, line_markers
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

#: Outputs that are source text, whose line markers can be moved to another checkout.
_TEXT_SUFFIXES = (".cpp", ".c")


class StageKeys(NamedTuple):
    exact: str  # for this checkout
    portable: str  # for any; empty if there is none


class Results:
    def __init__(self, context: Context, source: str) -> None:
        """`source` tells this compile's stages from another's, for their peak memory."""
        self._source, self._peaks = source, Peaks(context.store)
        self._context = context
        self._store = context.store
        self._shared = context.shared_cache
        self._base_dirs = context.base_dirs
        self._afresh = context.system.switched_on("SHIM_RECACHE")

    def _checker(self) -> Checker:
        return Checker(self._base_dirs, self._context.memo, System(self._context.system.clock))

    def keys(self, inputs: StageInputs) -> StageKeys:
        bases = self._base_dirs.bases
        words = inputs.words if inputs.portable else [self._base_dirs.cwd, self._base_dirs.logical_cwd, *inputs.words]
        joined = "\0".join(words)
        for name, folder in bases.items():
            joined = re.sub(rf"(?:(?<![\w./-])|(?<=-[A-Za-z])){re.escape(folder)}(?=[/=\0]|\Z)", name, joined)
        digests, is_portable = [], inputs.portable
        for text in inputs.texts:
            hasher = blake3()
            for piece in line_markers.moved(text, {folder: name for name, folder in bases.items()}):
                hasher.update(piece)
                # A message that quotes such a line must keep the path that the line has.
                is_portable = is_portable and not any(mentions(piece, folder) for folder in bases.values())
            digests.append(hasher.hexdigest(files.DIGEST_BYTES))
        portable = files.digest_text(layout.FORMAT, str(layout.EPOCH), "stage", joined, *digests)
        # The two together give back all that was taken out.
        exact = files.digest_text(portable, *words, *(f"{name}={folder}" for name, folder in bases.items()))
        return StageKeys(exact, portable if is_portable else "")

    def restore(self, action: Action, keys: StageKeys) -> tuple[Result, Accesses] | None:
        """What it printed, and what it rests on."""
        if self._afresh:
            return None
        names = [f"{key}.{layout.STAGE}" for key in (keys.portable, keys.exact) if key]
        for entry in (Entry.from_json(kept) for name in names if (kept := get_json(self._store, name))):
            if (found := self._if_it_holds(action, entry)) and (result := self._deliver(action, entry)):
                return result, found
        for name, entry in self._shared.stages(names) if self._shared else ():
            found = self._if_it_holds(action, entry)
            if self._shared and found and self._shared.bring(entry.outputs.values()):
                self._store.put(name, encode_json(entry.to_json()))
                self._shared.count("stage_hits")
                result = self._deliver(action, entry)
                return (result, found) if result else None
        return None

    def _if_it_holds(self, action: Action, entry: Entry) -> Accesses | None:
        fits = list(entry.outputs) == _roles(action)
        if not entry.revision:
            from crosstool_shim.cache import retired

            entry = entry.without_stamps()
            fits = fits and not retired.is_retired(entry, self._base_dirs, self._context.memo)
        return recording.accesses_if_it_holds(entry, self._checker(), action.argv) if fits else None

    def _deliver(self, action: Action, entry: Entry) -> Result | None:
        """None if a blob is gone."""
        moves = replay.moves_from(entry.bases, self._base_dirs)
        for path, blob in zip(action.writes, entry.outputs.values(), strict=True):
            if (data := self._store.get(blob)) is None:
                return None
            if moves and path.endswith(_TEXT_SUFFIXES):
                data = b"".join(line_markers.moved(data, moves))
            files.write(path, data)
        stdout, stderr = (os.fsencode(replay.moved(text, moves, str)) for text in (entry.stdout, entry.stderr))
        return Result(0, stdout, stderr)

    def likely_peak(self, action: Action) -> int:
        remembered = self._peaks.of(f"{self._source} {action.name}") if action.inputs else 0
        return remembered or action.likely_bytes()

    def remember_peak(self, action: Action, result: Result) -> None:
        if result.peak_bytes:
            # One that was killed needed more than it got.
            self._peaks.remember(f"{self._source} {action.name}", result.peak_bytes * (2 if result.status < 0 else 1))

    def save(self, action: Action, keys: StageKeys, result: Result, found: Accesses) -> None:
        """If it succeeded, and its key covers each intermediate file that it read."""
        named = " ".join([*action.argv, *action.reads])
        is_covered = all(os.path.basename(path) in named for path in found.intermediates if path.startswith(FOLDER))
        if is_covered and not (found.trouble or found.written or result.status or result.truncated):
            with contextlib.suppress(OSError, Uncacheable):  # It runs again next time.
                self._save(action, keys, result, found)

    def _save(self, action: Action, keys: StageKeys, result: Result, found: Accesses) -> None:
        """Raises Uncacheable if an input has changed since the stage read it."""
        folders = self._base_dirs.bases.values()
        outputs = dict(zip(_roles(action), map(files.read, action.writes), strict=True))
        is_portable = bool(keys.portable) and action.is_portable(found, list(outputs.values()))
        for path, data in zip(action.writes, outputs.values(), strict=True):
            rest = line_markers.moved(data, dict.fromkeys(folders, "")) if path.endswith(_TEXT_SUFFIXES) else [data]
            is_portable = is_portable and not any(os.fsencode(folder) in piece for piece in rest for folder in folders)
        own = [
            path
            for run in found.runs
            for path in run.reads
            if self._base_dirs.portable(os.path.abspath(path))[0] == "<"
        ]
        is_portable &= not any(mentions(files.head(path, -1), folder) for path in own for folder in folders)
        tie = anchored(self._base_dirs, found, action.argv[0])
        is_portable &= not any(self._base_dirs.portable(path).startswith(tuple(tie)) for path in own)
        entry = recording.entry_of(found, outputs, result, self._checker(), self._store)
        name = f"{keys.portable if is_portable else keys.exact}.{layout.STAGE}"
        self._store.put(name, encode_json(entry.to_json()))
        if self._shared:
            self._shared.offer(*entry.outputs.values(), name)


def _roles(action: Action) -> list[str]:
    return list(map(str, range(len(action.writes))))
