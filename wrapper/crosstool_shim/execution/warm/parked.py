"""Runs a stage as a copy of a parked tool."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping

from crosstool_shim.cache.local import stats
from crosstool_shim.execution.stages import runs
from crosstool_shim.execution.warm import job, parking
from crosstool_shim.execution.warm.stage import WarmRun, WarmStage
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.util import environment, files
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.process import Background, Captured, Result


class ParkedStage(WarmStage):
    def _run(self) -> WarmRun:
        offset, needed_at = self._wanted()
        record = self._begin(offset, needed_at)
        if not (record or self._holder):
            return None
        self._form.lay_out()
        if record and (outcome := (yield from self._park(record, offset))):
            return outcome
        return (yield from self._advance(parking.NEVER, {}))

    def _park(self, record: LockFile, offset: int) -> WarmRun:
        """A tool that can't be parked runs to its end, and then there is a result."""
        began = time.monotonic() - (self._holder.parsed.milliseconds / 1000 if self._holder else 0)
        try:
            with parking.listening(record.lines()[0]) as listener, job.opened() as owner:
                passed = {
                    parking.LISTENER: listener.fileno(),
                    parking.RECORD: record.descriptor,
                    parking.JOB: owner.fileno(),
                }
                result, found = yield from self._advance(offset, passed)
            if not (processes := record.lines()[1:]):
                self._compile.counts[f"{stats.COLD}.{Cold.NOT_PARKED}"] += not result.status
                return result, found
            if not self._needs_only_its_text(found):
                raise RunsCold(Cold.NOT_PARKED)
            found.update(self._inherited)
            seconds, size = time.monotonic() - began, parking.resident_bytes(processes[0])
            self._publish(record, offset, result, found, seconds, size)
        finally:
            self._pool.abandon(record)
        return None

    def _needs_only_its_text(self, found: Accesses) -> bool:
        """A later compile has other intermediate files. cicc reserves a name by making an empty one."""
        has_written = any(files.head(path, 1) for path in found.intermediates_written)
        return found.intermediates <= {self._form.path} and not has_written

    def _advance(self, offset: int, passed: Mapping[int, int]) -> runs.Tools:
        """From the start, or from where the holder stands. The result has all that was printed since the start."""
        argv, holder, cwd = self._form.argv, self._holder, self._stage.cwd

        def start(env: Mapping[str, str]) -> Background:
            if not holder:
                return Captured(argv, env, cwd, passed)
            return parking.Resumed(holder, environment.for_child(argv[0], dict(env)), cwd, passed)

        env = {**self._env, parking.VARIABLE: f"{offset} {self._form.path}"}
        result, found = yield from runs.observed(self._compile.observation, argv[0], env, start)
        if holder:
            before = Entry.from_json(holder.parsed.entry)
            stdout, stderr = os.fsencode(before.stdout) + result.stdout, os.fsencode(before.stderr) + result.stderr
            result = Result(result.status, stdout, stderr, result.truncated, result.peak_bytes)
        if result.status and not (result.status > 0 and self._compile.pipeline.is_final(result.stderr)):
            raise RunsCold(Cold.CRASHED)
        return result, found
