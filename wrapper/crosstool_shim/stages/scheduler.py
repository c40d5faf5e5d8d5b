"""Runs a pipeline's stages as their inputs become ready and the budget allows."""

from __future__ import annotations

import contextlib
import os
import select
import time
from collections import Counter
from typing import TYPE_CHECKING

from crosstool_shim.context import Context
from crosstool_shim.discovery.observation import Observation
from crosstool_shim.errors import Interrupted, Uncacheable, Unsplittable
from crosstool_shim.found import Discovery
from crosstool_shim.generation.guard import open_board
from crosstool_shim.observer.watch import Watch
from crosstool_shim.pipeline import FOLDER, Pipeline, Stage
from crosstool_shim.stages.budget import Budget, Grant
from crosstool_shim.stages.results import Keys, Results
from crosstool_shim.system.process import Captured, Result
from crosstool_shim.tuples import NamedTuple

if TYPE_CHECKING:
    from crosstool_shim.remote.executor import Away, Executor

_RETRY_MS = 25


class _Running(NamedTuple):
    stage: Stage
    process: Captured
    watch: Watch
    grant: Grant
    began: float


class Scheduler:
    def __init__(self, pipeline: Pipeline, observation: Observation, context: Context, source: str) -> None:
        """`source` tells this compile's stages from another's, for their peak memory."""
        self._pipeline = pipeline
        self._source = source
        self._env = {**(context.scratch.lend() if pipeline.needs_own_tmpdir else {}), **pipeline.env}
        self._observation = observation
        self._results = Results(context)
        self._budget = Budget(open_board(context), context.settings)
        self._waiting = sorted(pipeline.stages, key=lambda stage: -stage.urgency)
        self._ready: dict[Stage, int] = {}  # with its likely peak
        self._running: list[_Running] = []
        self._away: list[Away] = []
        self._activity = context.activity
        self._executor: Executor | None = None
        if context.settings.text("remote.executor") and any(stage.parcel for stage in pipeline.stages):
            from crosstool_shim.remote import executor

            self._executor = executor.Executor(context, pipeline.env, afresh=context.system.switched_on("SHIM_RECACHE"))
        self._keys: dict[Stage, Keys] = {}
        self._done: dict[Stage, Result] = {}
        self._made: dict[Stage, Discovery] = {}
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
        finally:
            for away in self._away:
                away.end()
            if self._executor:
                self._executor.server.close()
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
            unblocked = (stage for stage in self._waiting if all(each in self._done for each in stage.after))
            following = next((stage for stage in unblocked if stage in wanted), None)
            for stage in sorted(self._ready, key=lambda stage: -stage.urgency):
                # A core is kept for a more urgent stage that is yet to be looked up.
                if (following and following.urgency > stage.urgency) or (stage in wanted and not self._start(stage)):
                    break
            if following is None:
                pending = (*self._ready, *(away.stage for away in self._away))
                return bool(self._running) or any(stage in wanted for stage in pending)
            self._waiting.remove(following)
            self._look_up(following)

    def _look_up(self, stage: Stage) -> None:
        began = time.time()
        if not stage.prepare():
            self._done[stage] = Result(0)
            return
        if stage.identity:
            self._keys[stage] = self._results.keys(stage.identity())
            if reused := self._results.restore(stage, self._keys[stage]):
                self._observation.found.update(reused[1])
                self._finish(stage, *reused, "reused", began)
                return
        if away := self._executor and self._executor.send(stage):
            self._away.append(away)
        else:
            self._make_ready(stage)

    def _make_ready(self, stage: Stage) -> None:
        remembered = self._results.peak_bytes(f"{self._source} {stage.name}") if stage.identity else 0
        self._ready[stage] = remembered or stage.likely_bytes()

    def _start(self, stage: Stage) -> bool:
        grant = self._budget.request(self._ready[stage])
        if grant is None:
            return False
        try:
            watch = self._observation.watch(stage.argv[0], self._env)
            self._running.append(_Running(stage, Captured(stage.argv, watch.env, stage.cwd), watch, grant, time.time()))
        except BaseException:
            self._budget.release(grant)
            raise
        del self._ready[stage]
        return True

    def _collect(self) -> None:
        poller = select.poll()
        local = (descriptor for each in self._running for descriptor in each.process.descriptors)
        for descriptor in (*local, *(away.descriptor for away in self._away)):
            poller.register(descriptor, select.POLLIN)
        readable = {descriptor for descriptor, _ in poller.poll(_RETRY_MS if self._ready else 200)}
        for each in list(self._running):
            if result := each.process.step(readable):
                self._running.remove(each)
                self._budget.release(each.grant)
                each.watch.without_refusals(result.stderr)
                found = self._observation.take(each.watch)
                if each.watch.was_refused:
                    raise Unsplittable("stage_failed")
                self._finish(each.stage, result, found, "ran", each.began)
        for away in list(self._away):
            self._collect_from_afar(away, is_over=away.descriptor in readable)

    def _collect_from_afar(self, away: Away, *, is_over: bool) -> None:
        if not is_over and not away.is_overdue(self._budget.has_idle_core):
            return
        self._away.remove(away)
        if not is_over:
            away.end()
        if is_over and (result := away.collect()):
            self._observation.found.update(away.found)
            self._finish(away.stage, result, away.found, "remote", away.began)
        else:
            self._make_ready(away.stage)

    def _finish(self, stage: Stage, result: Result, found: Discovery, how: str, began: float) -> None:
        stage.result = self._done[stage] = result
        self._activity.add_stage(stage.tool, stage.arch, how, began, result.peak_bytes)
        if stage.identity:
            self.counts[how] += 1
            if how != "reused":
                self._made[stage] = found

    def save(self) -> None:
        for stage, found in self._made.items():
            result = self._done[stage]
            # It runs again next time.
            with contextlib.suppress(OSError, Uncacheable):
                if result.peak_bytes:
                    # A stage that was killed needed more than it got.
                    peak = result.peak_bytes * (2 if result.status < 0 else 1)
                    self._results.remember_peak(f"{self._source} {stage.name}", peak)
                is_known = not (found.trouble or found.written) and self._read_only_its_own(stage, found)
                if stage.is_stored and is_known and not result.status and not result.truncated:
                    self._results.save(stage, self._keys[stage], result, found)

    def _read_only_its_own(self, stage: Stage, found: Discovery) -> bool:
        """Its key covers the intermediate files that its command names, and those that its back end knows of."""
        words = " ".join([*stage.argv, *stage.also_reads])
        return all(os.path.basename(path) in words for path in found.intermediates if path.startswith(FOLDER))
