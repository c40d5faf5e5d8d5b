"""Runs actions on this machine: warm where that is worth it, and cold after any doubt."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping

from crosstool_shim.cache.local import stats
from crosstool_shim.execution.stages import runs
from crosstool_shim.execution.stages.budget import Budget
from crosstool_shim.execution.stages.results import Results
from crosstool_shim.execution.stages.runs import Compile
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import Action, Observed, Pause, Tools
from crosstool_shim.model.statistics import Cold, RunsCold, StageOutcome, Unsplittable
from crosstool_shim.model.warm import MIN_BYTES, WarmOffer
from crosstool_shim.util.errors import is_debugging
from crosstool_shim.util.process import Background, Captured, Result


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
    """It is also the `Workshop` of the actions' strategies."""

    outcome = StageOutcome.RAN

    def __init__(self, compile: Compile, env: Mapping[str, str], results: Results, budget: Budget) -> None:
        self._compile, self._env, self._results, self._budget = compile, env, results, budget

    def has_room(self) -> bool:
        return True

    def start(self, action: Action) -> ToolRun:
        return ToolRun(action.strategy(self) if action.strategy else self.run(action))

    def restore(self, action: Action) -> Observed | None:
        (restore,) = self._results.find([action])
        return restore() if restore else None

    def save(self, action: Action, found: Accesses) -> None:
        self._results.save(action, Result(0), found)

    @contextlib.contextmanager
    def idle_cores(self, most: int) -> Iterator[int]:
        with contextlib.ExitStack() as held:
            count = 0
            while count < most and (grant := self._budget.request(0)):
                held.callback(self._budget.release, grant)
                count += 1
            yield count

    def count(self, name: str) -> None:
        self._compile.counts[f"{stats.STAGE}.{name}"] += 1

    def run(self, action: Action, pause: Pause | None = None) -> Tools:
        compile = self._compile
        if action.warm and self._is_worth_trying(action.warm):
            try:
                from crosstool_shim.execution.warm.stage import WarmStage

                if observed := (yield from WarmStage(action, action.warm.form(), compile, pause).run()):
                    return observed
            except Exception as error:
                if is_debugging() and not isinstance(error, RunsCold | Unsplittable | OSError):
                    raise
                compile.counts[f"{stats.COLD}.{error.reason if isinstance(error, RunsCold) else Cold.CRASHED}"] += 1
        argv, env = action.argv, {**self._env, **action.tuning}

        def start(env: Mapping[str, str]) -> Captured:
            return Captured(argv, env, action.cwd)

        return (yield from runs.observed(compile.observation, argv[0], env, start, pause))

    def _is_worth_trying(self, offer: WarmOffer) -> bool:
        context = self._compile.context
        mode = context.settings.text("warm")
        if mode == "off" or context.cache.is_afresh:
            return False
        return mode == "on" or os.path.getsize(offer.path) >= MIN_BYTES
