"""Remembers that a step which is not cached has failed, so that the next build goes straight to its repair."""

from __future__ import annotations

import os

from crosstool_shim.cache import recording, replay
from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json, get_json
from crosstool_shim.config.context import Context
from crosstool_shim.model.base_dirs import SCRATCH
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import files
from crosstool_shim.util.process import Result
from crosstool_shim.util.system import System


def recall(step: Step, context: Context) -> Result | None:
    if not (step.evidence and step.repair and context.caching) or context.system.switched_on("SHIM_RECACHE"):
        return None
    kept = get_json(context.store, _name(step, context))
    if not (kept and _checker(context).holds(entry := Entry.from_json(kept))):
        return None
    return replay.failure_in(entry, context.base_dirs)


def keep(step: Step, result: Result, context: Context) -> None:
    if not (step.evidence and context.caching) or result.truncated:
        return
    try:
        entry = recording.failure_of(step.evidence(), result, _checker(context), context.store)
        context.store.put(_name(step, context), encode_json(entry.to_json()))
    except (OSError, Uncacheable):
        pass  # It fails again next time.


def _checker(context: Context) -> Checker:
    return Checker(context.base_dirs, context.memo, System(context.system.clock))


def _name(step: Step, context: Context) -> str:
    words = "\0".join(word for command in step.commands for word in (*command.argv, *command.env.values()))
    lasting = words.replace(context.scratch.prefix, SCRATCH)
    return f"{files.digest_text('failure', str(os.geteuid()), context.base_dirs.cwd, lasting)}.{layout.MEMO}"
