"""An explanation as plain data: what `--json` prints, and what the text is made from."""

from __future__ import annotations

from collections.abc import Sequence

from crosstool_shim.config.context import Context
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.model.trace import Change
from crosstool_shim.util.startup.hints import Any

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
            "members": dict(command.members),
            "cache": outcomes[number] if number < len(outcomes) else "not run",
        }
        for number, step in enumerate(plan)
        for command in step.commands
    ]
    return {
        "input": [*invocation.launcher, invocation.compiler, *invocation.words],
        "cwd": context.base_dirs.cwd,
        "root": context.base_dirs.root,
        "settings_files": context.settings.files,
        "toolchain": [choice._asdict() for choice in trace.choices],
        "changes": [_change(change) for change in trace.changes],
        "waiting": [_change(change) | {"error": change.error} for change in _distinct(trace.waiting)],
        "warnings": trace.warnings,
        "commands": commands,
    }


def _change(change: Change) -> Record:
    fields = {name: value for name, value in change._asdict().items() if name not in ("kind", "error")}
    return {**fields, "class": change.kind}


def _distinct(changes: Sequence[Change]) -> list[Change]:
    return [change for number, change in enumerate(changes) if change not in changes[:number]]


def prospect(step: Step, context: Context) -> str:
    try:
        if not context.caching:
            raise Uncacheable(Refusal.CACHE_OFF)
        if isinstance(step.caching, Uncacheable):
            raise step.caching
        step.caching.key_fields()
    except Uncacheable as refusal:
        if refusal.reason != Refusal.INPUT_MISSING:  # An earlier step may write it.
            return f"not cached: {refusal.describe()}"
    return "cacheable"
