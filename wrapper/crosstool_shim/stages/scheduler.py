"""Runs a pipeline's stages as their inputs become ready and the budget allows."""

from __future__ import annotations

import select
from collections import Counter
from typing import NamedTuple

from crosstool_shim.context import Context
from crosstool_shim.errors import Interrupted
from crosstool_shim.generation.guard import open_board
from crosstool_shim.stages.budget import Budget, Grant
from crosstool_shim.stages.model import Pipeline, Stage
from crosstool_shim.stages.results import Keys, Results
from crosstool_shim.system.process import Captured, Result

_RETRY_MS = 25


class _Running(NamedTuple):
    stage: Stage
    process: Captured
    grant: Grant


class Scheduler:
    def __init__(self, pipeline: Pipeline, context: Context, source: str) -> None:
        """`source` tells this compile's stages from another's, for their peak memory."""
        self._pipeline = pipeline
        self._source = source
        self._env = {"TMPDIR": context.scratch.folder, "CCACHE_DISABLE": "1", **pipeline.env}
        self._results = Results(context)
        self._budget = Budget(open_board(context), context.settings)
        self._waiting = sorted(pipeline.stages, key=lambda stage: -stage.urgency)
        self._ready: dict[Stage, int] = {}  # with its likely peak
        self._running: list[_Running] = []
        self._keys: dict[Stage, Keys] = {}
        self._done: dict[Stage, Result] = {}
        self._peaks: dict[Stage, int] = {}
        self.counts: Counter[str] = Counter()

    def run(self) -> Result:
        """As the driver would end: with what each stage printed, up to the first that failed."""
        try:
            while self._advance():
                self._collect()
        except BaseException as error:
            for each in self._running:
                each.process.end(error.signal_number if isinstance(error, Interrupted) else 9)
                self._budget.release(each.grant)
            raise
        total = Result(0, b"", self._pipeline.prelude)
        for stage in self._wanted():
            result = self._done[stage]
            printed = stage.shown(result.stdout), stage.shown(result.stderr)
            total = Result(
                result.status, total.stdout + printed[0], total.stderr + printed[1], total.truncated or result.truncated
            )
        return total

    def _wanted(self) -> list[Stage]:
        stages = self._pipeline.stages
        failed = next(
            (n for n, stage in enumerate(stages) if stage in self._done and self._done[stage].status), len(stages)
        )
        return stages[: failed + 1]

    def _advance(self) -> bool:
        """Starts all that can start. False once there is nothing left to wait for."""
        while True:
            wanted = self._wanted()
            for stage in sorted(self._ready, key=lambda stage: -stage.urgency):
                if stage in wanted and not self._start(stage):
                    break
            unblocked = (stage for stage in self._waiting if all(each in self._done for each in stage.after))
            following = next((stage for stage in unblocked if stage in wanted), None)
            if following is None:
                return bool(self._running) or any(stage in wanted for stage in self._ready)
            self._waiting.remove(following)
            self._look_up(following)

    def _look_up(self, stage: Stage) -> None:
        if not stage.prepare():
            self._done[stage] = Result(0)
            return
        if stage.identity:
            self._keys[stage] = self._results.keys(stage.identity())
            if reused := self._results.restore(stage, self._keys[stage]):
                self._done[stage] = reused
                self.counts["reused"] += 1
                return
        remembered = self._results.peak_bytes(f"{self._source} {stage.name}") if stage.identity else 0
        self._ready[stage] = remembered or stage.likely_bytes()

    def _start(self, stage: Stage) -> bool:
        grant = self._budget.request(self._ready[stage])
        if grant is None:
            return False
        try:
            self._running.append(_Running(stage, Captured(stage.argv, self._env, stage.cwd), grant))
        except BaseException:
            self._budget.release(grant)
            raise
        del self._ready[stage]
        return True

    def _collect(self) -> None:
        poller = select.poll()
        for each in self._running:
            for descriptor in each.process.descriptors:
                poller.register(descriptor, select.POLLIN)
        readable = {descriptor for descriptor, _ in poller.poll(_RETRY_MS if self._ready else 200)}
        for each in list(self._running):
            if result := each.process.step(readable):
                self._running.remove(each)
                self._budget.release(each.grant)
                self._done[each.stage] = result
                if each.stage.identity:
                    self._peaks[each.stage] = each.process.peak_bytes
                    self.counts["ran"] += 1

    def save(self, *, private: bool) -> None:
        """A stage that read the project's files is kept only once those are known not to have changed under it."""
        try:
            for stage, peak in self._peaks.items():
                keys, result = self._keys[stage], self._done[stage]
                if private:
                    # A stage that was killed needed more than it got.
                    self._results.remember_peak(f"{self._source} {stage.name}", peak * (2 if result.status < 0 else 1))
                if keys.private == private and stage.is_stored and not result.status and not result.truncated:
                    self._results.save(stage, keys, result)
        except OSError:
            pass  # They run again next time.
