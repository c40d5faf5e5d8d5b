"""Waiting for another process: with a message, a time limit, and a check for deadlock."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable

from crosstool_shim.model.settings import Settings
from crosstool_shim.util.errors import UserError, say
from crosstool_shim.util.lock_dir import LockDir, Topic
from crosstool_shim.util.startup.hints import Any

#: The generators that this process runs under, outermost first, as JSON: each one's id, name and command.
ENCLOSING = "SHIM_GENERATING"
QUIET_SECONDS = 3.0
_REMINDER_SECONDS = 60.0


class Cycle(UserError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"generators need each other in a cycle: {' -> '.join(names)}.\n"
            "Break it: take one's output out of the other's inputs, or out of the sources that the other compiles."
        )


def enclosing() -> list[list[Any]]:
    try:
        return [[identity, name, command] for identity, name, command in json.loads(os.environ.get(ENCLOSING) or "[]")]
    except (ValueError, TypeError):
        return []


def variable_for(chain: list[list[Any]]) -> dict[str, str]:
    return {ENCLOSING: json.dumps(chain)}


def until(done: Callable[[], bool], what: str, settings: Settings) -> None:
    start, limit = time.monotonic(), settings.values["locks.timeout"].value
    remind = min(QUIET_SECONDS, limit / 2)
    while not done():
        waited = time.monotonic() - start
        if waited > limit:
            raise UserError(
                f"gave up after {limit:g} s of waiting for {what}.\nIf it is only slow, raise SHIM_LOCK_TIMEOUT."
            )
        if waited > remind:
            say(f"waiting for {what}")
            remind += _REMINDER_SECONDS
        time.sleep(min(0.1, 0.005 + waited / 20))


def check_for_cycle(lock_dir: LockDir, wait: dict[str, Any]) -> None:
    """A wait is `certain`, or only a precaution. Whoever holds a precaution in a cycle is the one to give way."""
    others = [other for _, other in lock_dir.live(Topic.WAITS) if other["certain"] or not wait["certain"]]
    inside = [identity for identity, _ in wait["inside"]]
    pending, seen = [(wait["for"], [wait["name"]])], set()
    while pending:
        target, names = pending.pop()
        if target in inside:
            raise Cycle([*(name for _, name in wait["inside"][inside.index(target) :]), *names])
        if target not in seen:
            seen.add(target)
            pending += [(other["for"], [*names, other["name"]]) for other in others if target in dict(other["inside"])]
