"""Runs actions on this machine: warm where that is worth it, and cold after any doubt."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping

from crosstool_shim.cache.local import stats
from crosstool_shim.execution.stages import runs
from crosstool_shim.execution.stages.executor import Observed
from crosstool_shim.execution.stages.runs import Compile, Tools
from crosstool_shim.model.pipeline import Action
from crosstool_shim.model.statistics import Cold, RunsCold, StageOutcome, Unsplittable
from crosstool_shim.model.warm import MIN_BYTES, WarmOffer
from crosstool_shim.util.errors import is_debugging
from crosstool_shim.util.process import Background, Captured


class ToolRun:
    """One tool after another, as when a warm run is thrown away."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._process: Background | None = next(tools)
        self.observed: Observed | None = None

    @property
    def descriptors(self) -> Collection[int]:
        return self._process.descriptors if self._process else ()

    @property
    def is_our_descendant(self) -> bool:
        return isinstance(self._process, Captured)

    def step(self, readable: Collection[int]) -> bool:
        if self._process and (result := self._process.step(readable)):
            self._process = None
            try:
                self._process = self._tools.send(result)
            except StopIteration as end:
                self.observed = end.value
        return self.observed is not None

    def end(self, signal_number: int) -> bool:
        has_ended = not self._process or self._process.end(signal_number)
        self._tools.close()
        return has_ended


class LocalExecutor:
    outcome = StageOutcome.RAN

    def __init__(self, compile: Compile, env: Mapping[str, str]) -> None:
        self._compile, self._env = compile, env

    def start(self, action: Action) -> ToolRun:
        return ToolRun(self._tools(action))

    def _tools(self, action: Action) -> Tools:
        compile = self._compile
        if action.warm and self._is_worth_trying(action.warm):
            try:
                from crosstool_shim.execution.warm.stage import WarmStage

                if observed := (yield from WarmStage(action, action.warm.form(), compile).run()):
                    return observed
            except Exception as error:
                if is_debugging() and not isinstance(error, RunsCold | Unsplittable | OSError):
                    raise
                compile.counts[f"{stats.COLD}.{error.reason if isinstance(error, RunsCold) else Cold.CRASHED}"] += 1
        argv, env = action.argv, {**self._env, **action.tuning}
        return (
            yield from runs.observed(compile.observation, argv[0], env, lambda env: Captured(argv, env, action.cwd))
        )

    def _is_worth_trying(self, offer: WarmOffer) -> bool:
        context = self._compile.context
        mode = context.settings.text("warm")
        if mode == "off" or context.cache.is_afresh:
            return False
        return mode == "on" or os.path.getsize(offer.path) >= MIN_BYTES
