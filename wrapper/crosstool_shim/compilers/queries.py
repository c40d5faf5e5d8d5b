"""Asks a compiler what it would run, or what it would preprocess."""

from __future__ import annotations

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import process
from crosstool_shim.util.process import Result


def unobserved(command: Command, stdout_path: str | None = None, *, as_caller: bool = False) -> tuple[Result, Accesses]:
    command.prepare()
    env = {"CCACHE_DISABLE": "1", **command.env}
    return process.ask(command.argv, env, stdout_path, as_caller=as_caller), Accesses()


def gathering(ask: Ask, found: Accesses) -> Ask:
    """As `ask`, and adds to `found` what each tool was seen to do."""

    def asking(command: Command, stdout_path: str | None = None, *, as_caller: bool = False) -> tuple[Result, Accesses]:
        result, seen = ask(command, stdout_path, as_caller=as_caller)
        found.update(seen)
        return result, seen

    return asking


def answer_of(command: Command, ask: Ask = unobserved, stdout_path: str | None = None) -> Result:
    """Raises Uncacheable if the tool fails."""
    result, _ = ask(command, stdout_path)
    if result.status or result.truncated:
        first_error = next((line for line in result.text.splitlines() if "error" in line), "")
        raise Uncacheable(Refusal.SCAN_FAILED, first_error[:200])
    return result
