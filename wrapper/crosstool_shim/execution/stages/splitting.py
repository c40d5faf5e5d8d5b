"""Runs a step as its stages, or says that the plain command must run."""

from __future__ import annotations

import contextlib
import os
from collections import Counter

from crosstool_shim.cache.local import stats
from crosstool_shim.config.context import Context
from crosstool_shim.execution.observer.observation import Observation
from crosstool_shim.execution.stages import folder
from crosstool_shim.execution.stages.budget import Budget
from crosstool_shim.execution.stages.executor import Executor
from crosstool_shim.execution.stages.guesses import Guesses
from crosstool_shim.execution.stages.local import LocalExecutor
from crosstool_shim.execution.stages.peaks import Peaks
from crosstool_shim.execution.stages.results import Results
from crosstool_shim.execution.stages.runs import Compile
from crosstool_shim.execution.stages.scheduler import Scheduler
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import Action, Observed, Pipeline
from crosstool_shim.model.plan import Expansion, Step
from crosstool_shim.model.statistics import StageOutcome, Uncacheable, Unsplit, Unsplittable
from crosstool_shim.util import elf, files, process
from crosstool_shim.util.errors import UserError, is_debugging, say
from crosstool_shim.util.process import Result


class Split:
    def __init__(self, step: Step, expansion: Expansion, observation: Observation, context: Context) -> None:
        self._step = step
        self._expansion = expansion
        self._context = context
        self._output = next(iter(step.outputs.values()))
        self._observation = observation
        self._counts = Counter[str]()

    def run(self) -> Result | None:
        """None if the plain command must run. Nothing has been printed then."""
        try:
            if folder.is_mounted():
                raise Unsplittable(Unsplit.NO_PROC)
            try:
                result = self._run()
            finally:
                folder.unmount()
        except Unsplittable as refusal:
            reason = refusal.reason
        except (OSError, UserError, Uncacheable):
            reason = Unsplit.STAGE_FAILED
        except Exception:
            if is_debugging():
                raise
            reason = Unsplit.INTERNAL_ERROR
        else:
            stats.add(self._context.store, +self._counts)
            process.show(1, result.stdout)
            process.show(2, result.stderr)
            return result
        self._observation.found = Accesses()
        self._expansion.abandon()
        stats.add(self._context.store, {f"{stats.UNSPLIT}.{reason}": 1})
        return None

    def _run(self) -> Result:
        context = self._context
        folder.mount(self._expansion.folder)
        pipeline = self._expansion.pipeline(self._observation.ask)
        source = (
            context.base_dirs.project_path(self._step.possible_inputs.sources[0]) if self._step.possible_inputs else ""
        )
        is_checked = context.settings.text("stages") == "check"
        # Under `check`, nothing is stored until the whole has been compared.
        results = Results(context.cache, holds_back=is_checked)
        with contextlib.ExitStack() as servers:
            scheduler = self._scheduler(pipeline, source, results, servers)
            result = scheduler.run()
        result = result._replace(stderr=pipeline.prelude + result.stderr)
        if is_checked and not result.status:
            self._check(pipeline)
        results.release()
        if result.status and not (result.status > 0 and pipeline.is_final(result.stderr)):
            raise Unsplittable(Unsplit.STAGE_FAILED)
        # Some of them are written in this process, where the observer does not look.
        self._observation.found.written.update(map(files.in_real_folder, self._step.paths_by_role.values()))
        self._counts[f"{stats.STAGE}.wrong_guess"] = scheduler.wrong_guesses
        if saved_ms := self._counts[f"{stats.WARM}.{stats.SAVED_MS}"]:
            context.activity.fields.update(warm_stages=self._counts[f"{stats.WARM}.used"], warm_ms=saved_ms)
        return result

    def _scheduler(self, pipeline: Pipeline, source: str, results: Results, servers: contextlib.ExitStack) -> Scheduler:
        context = self._context
        afresh, has_farm = context.cache.is_afresh, context.settings.text("remote.executor")
        budget = Budget(context.lock_dir, context.settings)
        env = {**(context.scratch.lend() if pipeline.needs_own_tmpdir else {}), **pipeline.env}
        compile = Compile(source, pipeline, self._observation, context, self._counts)
        executors: list[Executor] = [LocalExecutor(compile, env, results, budget)]
        if has_farm and any(action.remote_command or action.expand for action in pipeline.actions):
            from crosstool_shim.execution.farm.farm import Farm

            executors.insert(0, farm := Farm(context, pipeline.env, budget.has_idle_core, afresh=afresh))
            servers.callback(farm.server.close)
        # An action that was sent away may still be uploading its files when a guess is replaced.
        guesses = Guesses(context.store, are_wanted=not (afresh or has_farm))
        peaks = Peaks(context.store, source)
        return Scheduler(
            pipeline.actions, executors, budget, peaks, self._note, results, guesses, context.activity.show
        )

    def _note(self, action: Action, observed: Observed, how: StageOutcome, began: float) -> None:
        result, found = observed
        self._observation.found.update(found)
        self._context.activity.add_stage(action.tool or action.name, action.arch, how, began, result.peak_bytes)
        if action.inputs or how is StageOutcome.REMOTE:
            self._counts[f"{stats.STAGE}.{how}"] += 1

    def _check(self, pipeline: Pipeline) -> None:
        reference = pipeline.reference()
        if reference is None:
            self._counts[f"{stats.STAGE}.not_comparable"] = 1
            return
        ours = {
            path: files.read(path)
            for path in (self._output, *([self._step.depfile.path] if self._step.depfile else []))
        }
        os.mkdir(empty := self._context.scratch.fresh_path("reference"))
        folder.mount(empty)
        reference.prepare()
        failed = process.ask(reference.argv, {**reference.env, "TMPDIR": empty}).status
        folder.mount(self._expansion.folder)
        differing = (
            ["all: the plain command failed"]
            if failed
            else elf.differences(ours[self._output], files.read(self._output))
        )
        if differing:
            say(f"warning: the stages of {self._output} differ from the plain compiler in {', '.join(differing[:5])}.")
            say("The plain compiler's result is used. Set SHIM_STAGES=off, and please report this.")
            raise Unsplittable(Unsplit.CHECK_FAILED)
        for path, data in ours.items():
            files.write_atomically(path, data)
        self._counts[f"{stats.STAGE}.checked"] = 1
