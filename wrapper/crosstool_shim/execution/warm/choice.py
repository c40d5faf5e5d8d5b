"""Runs a stage warm where that is worth it, and cold after any doubt. Little is imported for a cold one."""

from __future__ import annotations

import os
from collections.abc import Mapping

from crosstool_shim.cache.local import stats
from crosstool_shim.execution.stages import runs
from crosstool_shim.execution.stages.runs import Compile, Run
from crosstool_shim.model.pipeline import Stage
from crosstool_shim.model.statistics import Cold, RunsCold, Unsplittable
from crosstool_shim.model.warm import MIN_BYTES, WarmOffer
from crosstool_shim.util.errors import is_debugging
from crosstool_shim.util.process import Captured


def run(stage: Stage, env: Mapping[str, str], compile: Compile) -> Run:
    if stage.warm and _is_worth_trying(stage.warm, compile):
        try:
            from crosstool_shim.execution.warm.parked import ParkedStage

            if outcome := (yield from ParkedStage(stage, stage.warm.form(), compile).run()):
                return outcome
        except Exception as error:
            if is_debugging() and not isinstance(error, RunsCold | Unsplittable | OSError):
                raise
            compile.counts[f"{stats.COLD}.{error.reason if isinstance(error, RunsCold) else Cold.CRASHED}"] += 1
    return (
        yield from runs.observed(
            compile.observation, stage.argv[0], env, lambda env: Captured(stage.argv, env, stage.cwd)
        )
    )


def _is_worth_trying(offer: WarmOffer, compile: Compile) -> bool:
    mode = compile.context.settings.text("warm")
    if mode == "off" or compile.context.system.switched_on("SHIM_RECACHE"):
        return False
    return mode == "on" or os.path.getsize(offer.path) >= MIN_BYTES
