"""The last compile's copy of each file that may be guessed."""

from __future__ import annotations

import contextlib
import os

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store
from crosstool_shim.model.pipeline import Action
from crosstool_shim.util import files


class Guesses:
    def __init__(self, store: Store, *, are_wanted: bool) -> None:
        """Unless they are wanted, the files are only kept for the next compile."""
        self._store = store
        self.are_wanted = are_wanted
        self._last: dict[str, tuple[str, bytes | None]] = {}

    def best_for(self, action: Action) -> bytes | None:
        """The last compile's copy is offered once, and after that this compile's draft."""
        assert action.guess
        last = None if action.writes[0] in self._last else self._recall(action)
        return (last or action.guess.draft()) if self.are_wanted else None

    def _recall(self, action: Action) -> bytes | None:
        assert action.guess
        (path,), question = action.writes, action.guess.question()
        name = f"{files.digest_text('guess', path, *question)}.{layout.MEMO}" if question is not None else ""
        self._last[path] = name, self._store.get(name) if name else None
        return self._last[path][1]

    def remember(self, action: Action, real: bytes) -> None:
        name, last = self._last.get(action.writes[0], ("", None))
        if name and real != last:
            with contextlib.suppress(OSError):
                self._store.put(name, real)

    def hold_readers_of(self, path: str) -> bool:
        """The observer waits at a dangling link. It may be there already, and some file systems have none."""
        with contextlib.suppress(OSError):
            os.symlink("not yet written", path)
        return os.path.islink(path)
