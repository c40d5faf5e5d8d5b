"""Puts stages to the action cache."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.cache import keys, recording
from crosstool_shim.cache.action_cache import ActionCache, Hit, Lookup, Meanwhile
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.replay import Outputs
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import OF_CHECKOUT
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.pipeline import EVIDENCE, FOLDER, Action, Observed, StageInputs
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.model.ties import Evidence, ties
from crosstool_shim.util import files, line_markers
from crosstool_shim.util.process import Result

#: Outputs that are source text, whose line markers can be moved to another checkout.
_TEXT_SUFFIXES = (".cpp", ".c")


class Results:
    def __init__(self, cache: ActionCache, *, holds_back: bool = False) -> None:
        """With `holds_back`, nothing can be found before `release`."""
        self._cache = cache
        self._held: list[tuple[str, Entry]] | None = [] if holds_back else None
        #: Of each action that was looked up, by its `inputs`.
        self._keyed: dict[object, tuple[keys.StageKeys, StageInputs]] = {}

    def release(self) -> None:
        with contextlib.suppress(OSError):
            for slot, entry in self._held or ():
                self._cache.keep(slot, entry)

    def find(
        self, actions: Sequence[Action], meanwhile: Meanwhile | None = None
    ) -> list[Callable[[], Observed] | None]:
        """For each that is in the cache, a function that writes its outputs."""
        hits = self._cache.find(list(map(self._lookup, actions)), meanwhile)
        return [self._restoring(hit, action) if hit else None for action, hit in zip(actions, hits, strict=True)]

    def _key(self, action: Action) -> tuple[keys.StageKeys, StageInputs]:
        assert action.inputs
        own = keys.stage_keys(inputs := action.inputs(), self._cache.base_dirs)
        self._keyed[action.inputs] = own, inputs._replace(texts=())
        return self._keyed[action.inputs]

    def _lookup(self, action: Action) -> Lookup:
        own, _ = self._key(action)
        outputs = Outputs({str(number): path for number, path in enumerate(action.writes)}, adapt=_with_markers_moved)
        distinct = dict.fromkeys((own.portable, own.installed, own.exact))
        return Lookup([f"{key}.{layout.STAGE}" for key in distinct], outputs)

    def _restoring(self, hit: Hit, action: Action) -> Callable[[], Observed]:
        if hit.is_shared and self._cache.shared:
            self._cache.shared.count("stage_hits")
        return lambda: (hit.delivery.write(), recording.accesses_of(hit.entry, hit.checker, action.argv))

    def save(self, action: Action, result: Result, found: Accesses) -> None:
        """If it succeeded, and its key covers each intermediate file that it read."""
        named = " ".join([*action.argv, *action.reads])
        is_covered = all(os.path.basename(path) in named for path in found.intermediates if path.startswith(FOLDER))
        if not is_covered or found.trouble or found.written or result.status or result.truncated:
            return
        cache, (own, inputs) = self._cache, self._keyed.get(action.inputs) or self._key(action)
        with contextlib.suppress(OSError, Uncacheable):  # It runs again next time.
            outputs = {path: files.read(path) for path in action.writes}
            unmarked = dict.fromkeys(cache.base_dirs.bases.values(), "")
            evidence = Evidence(
                action.argv[0],
                [word for word in inputs.words if isinstance(word, str)],
                found,
                {**found.texts_read(), FOLDER: own.naming},
                result.text,
                [
                    _with_markers_moved(path, data, unmarked)
                    for path, data in outputs.items()
                    if not path.endswith(EVIDENCE)
                ],
            )
            tied = ties(cache.base_dirs, evidence, inputs.is_searchable)
            is_shared = inputs.is_searchable and tied.keys().isdisjoint(OF_CHECKOUT)
            key = own.portable if not tied else own.installed if is_shared else own.exact
            by_role = {str(number): data for number, data in enumerate(outputs.values())}
            entry = recording.entry_of(found, by_role, result, cache.checker(), cache.store)
            if self._held is None:
                cache.keep(f"{key}.{layout.STAGE}", entry)
            else:
                self._held.append((f"{key}.{layout.STAGE}", entry))


def _with_markers_moved(path: str, data: bytes, moves: Mapping[str, str]) -> bytes:
    return b"".join(line_markers.moved(data, moves)) if path.endswith(_TEXT_SUFFIXES) else data
