"""How much memory each action is likely to take, from what it took when it last ran."""

from __future__ import annotations

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store, encode_json, get_json
from crosstool_shim.model.pipeline import Action
from crosstool_shim.util import files

#: A file that was edited, or built with other flags, may need more than it did.
_MARGIN = 1.15


class Peaks:
    def __init__(self, store: Store, unit: str, group: str = "") -> None:
        """`unit` tells this step's actions from another's. One never measured counts as its `group`'s largest."""
        self._store, self._unit, self._group = store, unit, group

    def likely(self, action: Action) -> int | None:
        """In bytes. None for one that must never wait."""
        if not (guess := action.likely_bytes()):
            return guess
        return int(self._read(f"{self._unit} {action.name}") * _MARGIN) or max(guess, self._read(self._group))

    def remember(self, action: Action, peak: int, *, was_killed: bool) -> None:
        if guess := action.likely_bytes():
            peak = 2 * max(peak, guess) if was_killed else peak  # It needed more than it got.
            try:
                self._store.put(_file_for(f"{self._unit} {action.name}"), encode_json(peak))
                if self._group and peak > max(guess, self._read(self._group)):
                    self._store.put(_file_for(self._group), encode_json(peak))
            except OSError:
                pass  # It is guessed again.

    def _read(self, name: str) -> int:
        return int(get_json(self._store, _file_for(name)) or 0) if name else 0


def _file_for(name: str) -> str:
    return f"{files.digest_text('peak', name)}.{layout.MEMO}"
