"""Runs a pipeline's stages as their inputs become ready and the budget allows."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from collections import Counter
from collections.abc import Iterable

from crosstool_shim.cache.local import stats
from crosstool_shim.config.context import Context
from crosstool_shim.execution.generators.guard import open_lock_dir
from crosstool_shim.execution.observer.observation import Observation
from crosstool_shim.execution.stages.budget import Budget, Grant
from crosstool_shim.execution.stages.peaks import Peaks
from crosstool_shim.execution.stages.results import Results, StageKeys
from crosstool_shim.execution.stages.runs import Compile, Run
from crosstool_shim.execution.warm import choice
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import FOLDER, Pipeline, Stage, WrongGuess
from crosstool_shim.model.statistics import StageOutcome, Uncacheable, Unsplit, Unsplittable
from crosstool_shim.util import heartbeat
from crosstool_shim.util.errors import Interrupted
from crosstool_shim.util.process import Background, Captured, Result, end_captured
from crosstool_shim.util.startup.hints import TYPE_CHECKING
from crosstool_shim.util.startup.tuples import NamedTuple

if TYPE_CHECKING:
    from crosstool_shim.execution.farm.farm import Farm, RemoteStage

_RETRY_MS = 25


class _Running(NamedTuple):
    stage: Stage
    run: Run
    process: Background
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
        self._budget = Budget(open_lock_dir(context), context.settings, is_strict=context.system.is_under_run())
        self._peaks = Peaks(context.store)
        self._waiting = sorted(pipeline.stages, key=lambda stage: -stage.urgency)
        self._ready: dict[Stage, int] = {}  # with its likely peak
        self._running: list[_Running] = []
        #: Those that were started before their late input was there, while they were still waiting.
        self._started_early: set[Stage] = set()
        self._remote: list[RemoteStage] = []
        self._activity = context.activity
        self._farm: Farm | None = None
        if context.settings.text("remote.executor") and any(stage.remote_command for stage in pipeline.stages):
            from crosstool_shim.execution.farm import farm as executor

            self._farm = executor.Farm(context, pipeline.env, afresh=context.system.switched_on("SHIM_RECACHE"))
        self._keys: dict[Stage, StageKeys] = {}
        self._done: dict[Stage, Result] = {}
        self._unsaved: dict[Stage, Accesses] = {}
        #: Under `check`, nothing is stored until the whole has been compared.
        self._saves_early = context.settings.text("stages") != "check"
        #: By their names in the statistics.
        self.counts: Counter[str] = Counter()
        self._compile = Compile(source, pipeline, observation, context, self.counts)

    def run(self) -> Result:
        """As the driver would end: with what each stage printed, up to the first that failed."""
        try:
            while self._advance():
                while not self._collect() and not (self._ready and self._budget.may_have_room()):
                    pass
        except BaseException as error:
            signal_number = error.signal_number if isinstance(error, Interrupted) else signal.SIGKILL
            for each in list(self._running):
                self._end(each, signal_number)
            end_captured(signal_number)
            raise
        finally:
            for remote in self._remote:
                remote.end()
            if self._farm:
                self._farm.server.close()
        total = Result(0, b"", self._pipeline.prelude)
        for stage in self._wanted():
            result = self._done[stage]
            printed = stage.shown(result.stdout), stage.shown(result.stderr)
            total = Result(
                result.status, total.stdout + printed[0], total.stderr + printed[1], total.truncated or result.truncated
            )
        return total

    def _end(self, running: _Running, signal_number: int) -> bool:
        """False if its tool may live on."""
        has_ended = running.process.end(signal_number)
        self._running.remove(running)
        running.run.close()
        self._budget.release(running.grant)
        return has_ended

    def _end_surely(self, running: _Running) -> None:
        """For a stage whose outputs will be written again."""
        if not self._end(running, signal.SIGKILL):
            raise Unsplittable(Unsplit.STAGE_FAILED)

    def _start_over(self, wrong: Iterable[Stage]) -> None:
        void = set(wrong)
        for stage in self._pipeline.stages:
            if not void.isdisjoint(stage.after):
                void.add(stage)
        for each in [each for each in self._running if each.stage in void]:
            self._end_surely(each)
        for stage in void:
            for table in (self._ready, self._done, self._unsaved):
                table.pop(stage, None)
        waiting = (stage for stage in self._pipeline.stages if stage in void or stage in self._waiting)
        self._waiting = sorted(waiting, key=lambda stage: -stage.urgency)
        self.counts[f"{stats.STAGE}.wrong_guess"] += 1

    def _wanted(self) -> list[Stage]:
        """Up to the first that failed."""
        stages = self._pipeline.stages
        failed = [stages.index(stage) for stage, result in self._done.items() if result.status]
        return stages[: min(failed) + 1] if failed else stages

    def _advance(self) -> bool:
        """Starts all that can start. False once there is nothing left to wait for."""
        while True:
            wanted = self._wanted()
            for each in [each for each in self._running if each.stage not in wanted]:
                self._end(each, signal.SIGKILL)  # The driver would have stopped before it.
            unblocked = (stage for stage in self._waiting if all(each in self._done for each in stage.after))
            following = next((stage for stage in unblocked if stage in wanted), None)
            for stage in sorted(self._ready, key=lambda stage: -stage.urgency):
                # A core is kept for a more urgent stage that is yet to be looked up.
                if following and following.urgency > stage.urgency:
                    break
                if stage in wanted:
                    if not self._start(stage, self._ready[stage]):
                        break
                    del self._ready[stage]
            if following:
                self._waiting.remove(following)
                self._look_up(following)
            elif self._running and all(each.stage in self._waiting for each in self._running):
                # It holds the core or the memory of the very stage that it waits for.
                self._end_surely(self._running[0])
            else:
                self._start_early()
                pending = (*self._ready, *(remote.stage for remote in self._remote))
                return bool(self._running) or any(stage in wanted for stage in pending)

    def _start_early(self) -> None:
        """Gives idle cores to the stages that lack only a late input."""
        for stage in self._waiting:
            late = stage.late_input
            if not late or self._ready or stage in self._started_early or stage not in self._wanted():
                continue
            lacking = [each for each in stage.after if each not in self._done]
            if lacking == [late.settling] and self._running_of(late.writer) and self._budget.may_have_room():
                # The observer waits at a dangling link. It may be there already, and some file systems have none.
                with contextlib.suppress(OSError):
                    os.symlink("not yet written", late.path)
                if os.path.islink(late.path) and self._start(stage, self._likely_peak(stage)):
                    self._started_early.add(stage)

    def _running_of(self, stage: Stage) -> _Running | None:
        return next((each for each in self._running if each.stage is stage), None)

    def _look_up(self, stage: Stage) -> None:
        began = time.time()
        try:
            has_tool = stage.prepare()
        except WrongGuess as wrong:
            self._start_over(wrong.stages)
            has_tool = False
        if not has_tool:
            self._done[stage] = Result(0)
            return
        if stage.inputs:
            self._keys[stage] = self._results.keys(stage.inputs())
            reused = self._results.restore(stage, self._keys[stage])
            if reused and (early := self._running_of(stage)):
                self._end_surely(early)  # It may have written over what was restored.
                reused = self._results.restore(stage, self._keys[stage])
            if reused:
                self._observation.found.update(reused[1])
                self._finish(stage, *reused, StageOutcome.REUSED, began)
                return
        if self._running_of(stage):
            return
        if remote := self._farm and self._farm.send(stage):
            self._remote.append(remote)
        else:
            self._make_ready(stage)

    def _make_ready(self, stage: Stage) -> None:
        self._ready[stage] = self._likely_peak(stage)

    def _likely_peak(self, stage: Stage) -> int:
        remembered = self._peaks.of(f"{self._source} {stage.name}") if stage.inputs else 0
        return remembered or stage.likely_bytes()

    def _start(self, stage: Stage, peak_bytes: int) -> bool:
        grant = self._budget.request(peak_bytes)
        if grant is None:
            return False
        try:
            run = choice.run(stage, {**self._env, **stage.tuning}, self._compile)
            began = time.time()
            self._running.append(_Running(stage, run, next(run), grant, began))
        except BaseException:
            self._budget.release(grant)
            raise
        return True

    def _collect(self) -> bool:
        """Waits a moment. Whether a tool has ended."""
        before = [*self._running, *self._remote]
        poller = select.poll()
        local = (descriptor for each in self._running for descriptor in each.process.descriptors)
        for descriptor in (*local, *(remote.descriptor for remote in self._remote)):
            poller.register(descriptor, select.POLLIN)
        # While no stage waits for a core, one may be idle. Otherwise the saving would come after the last tool.
        while self._unsaved and self._saves_early and not (self._ready or poller.poll(0)):
            self._save(next(iter(self._unsaved)))
        readable = {descriptor for descriptor, _ in poller.poll(_RETRY_MS if self._ready else 200)}
        # A resumed tool is no descendant of ours. With nothing running, we wait for others that are at work.
        heartbeat.beat(
            is_busy=not self._running or not all(isinstance(each.process, Captured) for each in self._running)
        )
        for each in list(self._running):
            if result := each.process.step(readable):
                self._running.remove(each)
                self._go_on(each, result)
        for remote in list(self._remote):
            self._collect_remote(remote, is_over=remote.descriptor in readable)
        return before != [*self._running, *self._remote]

    def _go_on(self, running: _Running, result: Result) -> None:
        """One of a stage's tools has ended."""
        try:
            self._running.append(running._replace(process=running.run.send(result)))
        except StopIteration as end:
            self._budget.release(running.grant)
            if running.stage in self._waiting:
                return  # It ended without its late input, as after an error, and runs again in its turn.
            result, found = end.value
            self._observation.found.update(found)
            self._finish(running.stage, result, found, StageOutcome.RAN, running.began)
        except BaseException:
            self._budget.release(running.grant)
            raise

    def _collect_remote(self, remote: RemoteStage, *, is_over: bool) -> None:
        if not is_over and not remote.is_overdue(self._budget.has_idle_core):
            return
        self._remote.remove(remote)
        if not is_over:
            remote.end()
        if is_over and (result := remote.collect()):
            self._observation.found.update(remote.found)
            self._finish(remote.stage, result, remote.found, StageOutcome.REMOTE, remote.began)
        else:
            self._make_ready(remote.stage)

    def _finish(self, stage: Stage, result: Result, found: Accesses, how: StageOutcome, began: float) -> None:
        stage.result = self._done[stage] = result
        self._activity.add_stage(stage.tool, stage.arch, how, began, result.peak_bytes)
        if stage.inputs:
            self.counts[f"{stats.STAGE}.{how}"] += 1
            if how != StageOutcome.REUSED:
                self._unsaved[stage] = found

    def save(self) -> None:
        for stage in list(self._unsaved):
            self._save(stage)

    def _save(self, stage: Stage) -> None:
        result, found = self._done[stage], self._unsaved.pop(stage)
        # It runs again next time.
        with contextlib.suppress(OSError, Uncacheable):
            if result.peak_bytes:
                # A stage that was killed needed more than it got.
                peak = result.peak_bytes * (2 if result.status < 0 else 1)
                self._peaks.remember(f"{self._source} {stage.name}", peak)
            is_known = not (found.trouble or found.written) and self._read_only_its_own(stage, found)
            if stage.is_stored and is_known and not result.status and not result.truncated:
                self._results.save(stage, self._keys[stage], result, found)

    def _read_only_its_own(self, stage: Stage, found: Accesses) -> bool:
        """Its key covers the intermediate files that its command names, and those that its back end knows of."""
        words = " ".join([*stage.argv, *stage.also_reads])
        return all(os.path.basename(path) in words for path in found.intermediates if path.startswith(FOLDER))
