"""Runs a stage with a precompiled header in place of the start of its text."""

from __future__ import annotations

import os
import time
from collections.abc import Generator, Sequence

from crosstool_shim.execution.stages import runs
from crosstool_shim.execution.warm import keeper
from crosstool_shim.execution.warm.stage import WarmRun, WarmStage
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.model.warm import Cut, Precompilable
from crosstool_shim.util.lock_dir import LockFile
from crosstool_shim.util.process import Background, Captured, Result


class PrecompiledStage(WarmStage[Precompilable]):
    #: Making one costs more than the first use saves.
    repeats = 2
    bytes_per_byte = 40

    def _run(self) -> WarmRun:
        limit, needed_at = self._wanted()
        if self._is_a_gain(limit) and (record := self._begin((cut := self._form.cut(limit)).offset, needed_at)):
            yield from self._make(record, cut)
        if not self._holder:
            return None
        borrowed = keeper.borrow(self._holder, self._form.header)
        try:
            parsed = self._holder.parsed
            return (yield from self._observed(self._form.using(Cut(parsed.offset, parsed.preamble))))
        finally:
            borrowed.remove()

    def _make(self, record: LockFile, cut: Cut) -> Generator[Background, Result, None]:
        began = time.monotonic()
        try:
            result, found = yield from self._observed(self._form.making(cut))
            if result.status or result.text:
                raise RunsCold(Cold.NOT_PARKED)
            keeper.start(self._form.header, record)
            self._publish(record, cut, result, found, time.monotonic() - began, os.path.getsize(self._form.header))
        finally:
            self._pool.abandon(record)

    def _observed(self, argv: Sequence[str]) -> runs.Run:
        return runs.observed(
            self._compile.observation, argv[0], self._env, lambda env: Captured(argv, env, self._stage.cwd)
        )
