"""Remembers that a step which is not cached has failed, so that the next build goes straight to its repair."""

from __future__ import annotations

import contextlib
import os

from crosstool_shim.cache import recording
from crosstool_shim.cache.action_cache import ActionCache, Lookup
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.replay import Outputs
from crosstool_shim.model.base_dirs import SCRATCH, BaseDirs
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import files
from crosstool_shim.util.process import Result


def recall(step: Step, cache: ActionCache) -> Result | None:
    hit = cache.find_here(Lookup([_slot(step, cache.base_dirs)], Outputs({}), takes_failure=lambda _: True))
    return hit.delivery.result if hit else None


def keep(step: Step, result: Result, cache: ActionCache) -> None:
    if step.evidence and not result.truncated:
        with contextlib.suppress(OSError, Uncacheable):  # It fails again next time.
            entry = recording.failure_of(step.evidence(), result, cache.checker(), cache.store)
            cache.keep(_slot(step, cache.base_dirs), entry, is_offered=False)


def _slot(step: Step, base_dirs: BaseDirs) -> str:
    words = "\0".join(word for command in step.commands for word in (*command.argv, *command.env.values()))
    lasting = words.replace(f"{base_dirs.local(SCRATCH)}-", f"{SCRATCH}/").replace(base_dirs.local(SCRATCH), SCRATCH)
    return f"{files.digest_text('failure', str(os.geteuid()), base_dirs.cwd, lasting)}.{layout.MEMO}"
