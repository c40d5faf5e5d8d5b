"""Stages' results in the cache. A key is made of the stage's real inputs, so an entry needs next to no conditions."""

from __future__ import annotations

import itertools
import os
import re
from typing import Any

from crosstool_shim import conditions
from crosstool_shim.cache import replay
from crosstool_shim.cache.observer import Observer
from crosstool_shim.context import Context
from crosstool_shim.pipeline import FOLDER, Identity, Stage
from crosstool_shim.storage import layout
from crosstool_shim.storage.store import encode_json, get_json
from crosstool_shim.system import environment, files
from crosstool_shim.system.process import Result
from crosstool_shim.tuples import NamedTuple

#: Outputs that are source text, whose line markers can be moved to another checkout.
_TEXT_SUFFIXES = (".cpp", ".c")
_MARKER_END = re.compile(rb"\n# ?(?:line )?\d+ \Z")


class Keys(NamedTuple):
    exact: str  # for this checkout
    portable: str  # for any; empty if there is none
    private: bool


class Results:
    def __init__(self, context: Context) -> None:
        self._store = context.store
        self._shared = context.shared_cache
        self._places = context.places
        self._observer = Observer(context.places, context.memo, "", str)
        self._afresh = environment.switched_on("SHIM_RECACHE")

    def keys(self, identity: Identity) -> Keys:
        bases = self._places.bases
        words = (
            [self._places.cwd, self._places.logical_cwd, *identity.words] if not identity.portable else identity.words
        )
        joined = "\0".join(words)
        for name, folder in bases.items():
            joined = re.sub(re.escape(folder) + r"(?=[/=\0]|\Z)", name, joined)
        texts = [
            files.digest(_with_markers_moved(text, {folder: name for name, folder in bases.items()}))
            for text in identity.texts
        ]
        portable = files.digest_text(layout.FORMAT, "stage", joined, *texts)
        # The two together give back all that was taken out.
        exact = files.digest_text(portable, *words, *(f"{name}={folder}" for name, folder in bases.items()))
        return Keys(exact, portable * identity.portable, identity.private)

    def restore(self, stage: Stage, keys: Keys) -> Result | None:
        if self._afresh:
            return None
        names = [f"{key}.{layout.STAGE}" for key in (keys.portable, keys.exact) if key]
        for entry in filter(None, (get_json(self._store, name) for name in names)):
            if self._holds(stage, entry) and (result := self._deliver(stage, entry)):
                return result
        for name, entry in self._shared.stages(names) if self._shared else ():
            if self._shared and self._holds(stage, entry) and self._shared.bring(entry["outputs"]):
                self._store.put(name, encode_json(entry))
                self._shared.count("stage_hits")
                return self._deliver(stage, entry)
        return None

    def _holds(self, stage: Stage, entry: dict[str, Any]) -> bool:
        values = (self._observer.value(kind, subject) == value for kind, subject, value in entry["conditions"])
        return len(entry["outputs"]) == len(stage.outputs) and all(values)

    def _deliver(self, stage: Stage, entry: dict[str, Any]) -> Result | None:
        """None if a blob is gone."""
        moves = replay.moves_from(entry["bases"], self._places)
        for path, blob in zip(stage.outputs, entry["outputs"], strict=True):
            if (data := self._store.get(blob)) is None:
                return None
            files.write(path, _with_markers_moved(data, moves) if path.endswith(_TEXT_SUFFIXES) else data)
        stdout, stderr = (os.fsencode(replay.moved(entry[stream], moves, str)) for stream in ("stdout", "stderr"))
        return Result(0, stdout, stderr)

    def save(self, stage: Stage, keys: Keys, result: Result) -> None:
        blobs, portable = [], bool(keys.portable)
        bases = self._places.bases
        for path in stage.outputs:
            data = files.read(path)
            rest = (
                _with_markers_moved(data, dict.fromkeys(bases.values(), "")) if path.endswith(_TEXT_SUFFIXES) else data
            )
            portable &= not any(os.fsencode(folder) in rest for folder in bases.values())
            blobs.append(f"{files.digest(data)}.{layout.BLOB}")
            self._store.put(blobs[-1], data)
        streams = {"stdout": os.fsdecode(result.stdout), "stderr": os.fsdecode(result.stderr)}
        entry = {"outputs": blobs, "bases": bases, "conditions": self._behind(result.text), **streams}
        self._store.put(name := f"{keys.portable if portable else keys.exact}.{layout.STAGE}", encode_json(entry))
        if self._shared:
            self._shared.offer(*blobs, name)

    def _behind(self, printed: str) -> list[tuple[str, str, str]]:
        """A diagnostic may quote a line of the file that it names."""
        if not printed:
            return []
        plain = re.sub(r"\x1b\[[0-9;]*[mK]", "", printed)
        named = dict.fromkeys(re.findall(r"(?m)^([^\n:]+):\d+:", plain))
        quoted = [(conditions.FILE, self._places.portable(path)) for path in named if not path.startswith(FOLDER)]
        return [
            (kind, subject, self._observer.value(kind, subject))
            for kind, subject in ((conditions.TERMINAL, ""), *quoted)
        ]

    def peak_bytes(self, name: str) -> int:
        return int(get_json(self._store, self._peak_name(name)) or 0)

    def remember_peak(self, name: str, peak: int) -> None:
        self._store.put(self._peak_name(name), encode_json(peak))

    def _peak_name(self, name: str) -> str:
        return f"{files.digest_text('peak', name)}.{layout.MEMO}"


def _with_markers_moved(text: bytes, moves: dict[str, str]) -> bytes:
    for old, new in moves.items():
        # Splitting at the path is many times faster than trying a pattern at each line.
        before, after = (os.fsencode(f'"{folder}/') for folder in (old, new))
        *pieces, last = text.split(before)
        ends = (
            after if _MARKER_END.search(piece[-40:] if n else b"\n" + piece[-40:]) else before
            for n, piece in enumerate(pieces)
        )
        text = b"".join([*itertools.chain.from_iterable(zip(pieces, ends, strict=True)), last])
    return text
