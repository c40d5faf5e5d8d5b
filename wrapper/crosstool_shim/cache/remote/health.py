"""What one process learnt about a server, for the others. One that cost time is left alone for a while."""

from __future__ import annotations

import os
import time
from typing import Any

from crosstool_shim.cache.local import tally
from crosstool_shim.cache.local.store import Store
from crosstool_shim.model.address import Address
from crosstool_shim.util import files
from crosstool_shim.util.startup.enums import StrEnum


class Use(StrEnum):
    READING = "reading"
    WRITING = "writing"
    EXECUTING = "executing"


PAUSES_SECONDS = (30, 120, 480, 900)
_PREFIX = "server-"
_FORGOTTEN_SECONDS = 7 * 86400


class Health:
    def __init__(self, store: Store, address: Address, use: Use) -> None:
        self._store = store
        self._path = f"{store.folder}/{_PREFIX}{files.digest_text(address.shown, use)}"
        #: Whether this process is the one that tries again after a pause.
        self.is_retrying = False

    def read(self) -> dict[str, Any]:
        """Empty if the last use went well. Else its `error` and `time`, and `until` when the server is left alone."""
        return tally.read(self._path)

    def admits(self) -> bool:
        if self.is_retrying or not (known := self.read()).get("until"):
            return True
        if _is_paused(known):
            return False
        try:
            with self._open() as state:
                self.is_retrying = not _is_paused(state)
                state["until"] = max(state.get("until", 0), time.time() + PAUSES_SECONDS[0])
        except OSError:
            pass
        return self.is_retrying

    def failed(self, error: str, *, pause: bool) -> None:
        try:
            with self._open() as state:
                state.update(error=error, time=time.time())
                # Those that failed together count once.
                if self.is_retrying or not _is_paused(state):
                    count = state["pauses"] = state.get("pauses", 0) + 1 if pause else 0
                    state["until"] = pause and time.time() + PAUSES_SECONDS[min(count, len(PAUSES_SECONDS)) - 1]
            self._forget_others()
        except OSError:
            pass
        self.is_retrying = False

    def worked(self) -> None:
        files.remove(self._path)
        self.is_retrying = False

    def _open(self) -> tally.Tally:
        self._store.prepare()
        return tally.Tally(self._path, self._store.file_mode, timeout=0.5)

    def _forget_others(self) -> None:
        for path in (f"{self._store.folder}/{name}" for name in files.listing(self._store.folder)):
            if os.path.basename(path).startswith(_PREFIX) and time.time() - os.path.getmtime(path) > _FORGOTTEN_SECONDS:
                files.remove(path)


def _is_paused(state: dict[str, Any]) -> bool:
    """A pause that ends too far ahead is from a clock that has since been set back."""
    return bool(0 < state.get("until", 0) - time.time() <= PAUSES_SECONDS[-1])
