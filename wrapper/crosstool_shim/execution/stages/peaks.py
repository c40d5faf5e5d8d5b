"""How much memory each tool took when it last ran."""

from __future__ import annotations

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store, encode_json, get_json
from crosstool_shim.util import files


class Peaks:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, name: str) -> int:
        """In bytes. 0 if it is not known."""
        return int(get_json(self._store, _file_for(name)) or 0)

    def remember(self, name: str, peak: int) -> None:
        try:
            self._store.put(_file_for(name), encode_json(peak))
        except OSError:
            pass  # It is guessed again.


def _file_for(name: str) -> str:
    return f"{files.digest_text('peak', name)}.{layout.MEMO}"
