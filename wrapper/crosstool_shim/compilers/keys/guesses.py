"""Lets stages start on the last compile's copy of a small file, before the stage that writes it has ended."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.config.context import Context
from crosstool_shim.model.pipeline import Stage, WrongGuess
from crosstool_shim.util import files


class Guess:
    def __init__(self, path: str, question: Sequence[str], context: Context) -> None:
        """`path` is for the readers alone. `question` tells this compile's file from another's."""
        self.path = path
        self._store = context.store
        self._name = f"{files.digest_text('guess', path, *question)}.{layout.MEMO}"
        # A stage that was sent away may still be uploading its files when the guess is replaced.
        is_wanted = not (context.system.switched_on("SHIM_RECACHE") or context.settings.text("remote.executor"))
        self._last = self._store.get(self._name)
        self._best = self._last if is_wanted else None
        self._written: bytes | None = None
        self._readers: list[Stage] = []

    def add_reader(self, reader: Stage, settling: Stage) -> None:
        """`settling` is the stage that calls `settle`. It must come first in the pipeline."""
        self._readers.append(reader)
        if self._best is None:
            reader.after.append(settling)

    def write(self) -> bool:
        """As a reader's `prepare`."""
        if self._best is not None and self._best != self._written:
            files.write(self.path, self._best)
            self._written = self._best
        return True

    def settle(self, real: bytes) -> None:
        """Raises WrongGuess if a reader was given anything else."""
        self._best = real
        if real != self._last:
            with contextlib.suppress(OSError):
                self._store.put(self._name, real)
        if self._written not in (None, real):
            raise WrongGuess(self._readers)
