"""Lets stages start on the last compile's copy of a small file, before the stage that writes it has ended."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.config.context import Context
from crosstool_shim.model.pipeline import Stage, WrongGuess
from crosstool_shim.util import files


class Guess:
    def __init__(self, path: str, context: Context) -> None:
        """`path` is for the readers alone."""
        self.path = path
        self._store = context.store
        # A stage that was sent away may still be uploading its files when the guess is replaced.
        self.is_wanted = not (context.system.switched_on("SHIM_RECACHE") or context.settings.text("remote.executor"))
        self._name = ""
        self._last: bytes | None = None
        self._best: bytes | None = None
        self._written: bytes | None = None
        self._readers: Sequence[Stage] = ()

    def recall(self, question: Sequence[str], readers: Sequence[Stage], settling: Stage) -> bool:
        """Whether there is a guess. If so, the readers no longer wait for `settling`, the stage that calls `settle`.

        That must come first in the pipeline. `question` tells this compile's file from another's.
        """
        self._name = f"{files.digest_text('guess', self.path, *question)}.{layout.MEMO}"
        self._readers, self._last = readers, self._store.get(self._name)
        self._best = self._last if self.is_wanted else None
        for reader in readers if self._best is not None else ():
            reader.after.remove(settling)
        return self._best is not None

    def write(self) -> bool:
        """As a reader's `prepare`."""
        if self._best is not None and self._best != self._written:
            files.write_atomically(self.path, self._best)
            self._written = self._best
        return True

    def settle(self, real: bytes) -> None:
        """Raises WrongGuess if a reader was given anything else."""
        self._best = real
        if self._name and real != self._last:
            with contextlib.suppress(OSError):
                self._store.put(self._name, real)
        if self._written not in (None, real):
            raise WrongGuess(self._readers)
