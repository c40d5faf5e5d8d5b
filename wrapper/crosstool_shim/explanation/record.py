"""An explanation as plain data: what `--json` prints, and what the text is made from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from crosstool_shim.cache import reasons
from crosstool_shim.context import Context
from crosstool_shim.errors import Uncacheable
from crosstool_shim.invocation import Invocation
from crosstool_shim.plan import Step

Record = dict[str, Any]


def of(invocation: Invocation, context: Context, plan: Sequence[Step], outcomes: Sequence[str]) -> Record:
    """`outcomes` says for each step what the cache did, or would do."""
    trace = context.trace
    commands = [
        {
            "step": step.title,
            "argv": command.argv,
            "env": dict(command.env),
            "files": dict(command.files),
            "copies": dict(command.copies),
            "cache": outcomes[number] if number < len(outcomes) else "not run",
        }
        for number, step in enumerate(plan)
        for command in step.commands
    ]
    return {
        "input": [*invocation.launcher, invocation.compiler, *invocation.words],
        "cwd": context.places.cwd,
        "root": context.places.root,
        "settings_files": context.settings.files,
        "toolchain": [choice._asdict() for choice in trace.choices],
        "changes": [change._asdict() for change in trace.changes],
        "warnings": trace.warnings,
        "commands": commands,
    }


def prospect(step: Step, context: Context) -> str:
    try:
        if not context.caching:
            raise Uncacheable("cache_off")
        if isinstance(step.caching, Uncacheable):
            raise step.caching
        step.caching.key_fields()
    except Uncacheable as refusal:
        if refusal.counter != "input_missing":  # An earlier step may write it.
            return f"not cached: {reasons.describe(refusal.counter, refusal.detail)}"
    return "cacheable"
