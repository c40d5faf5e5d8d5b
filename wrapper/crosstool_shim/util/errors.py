"""The errors that the shim tells apart, and its voice on standard error."""

from __future__ import annotations

import os
from collections.abc import Iterable


class UserError(Exception):
    """Something that the user must put right. The message names the cause and the way out."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class MissingTool(UserError):
    def __init__(self, message: str) -> None:
        super().__init__(message, status=127)


class Interrupted(BaseException):
    """A signal asked the shim to stop."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


def is_debugging() -> bool:
    """Whether a fault of our own should end in a traceback."""
    return bool(os.environ.get("SHIM_DEBUG"))


def own_fault(error: Exception, harm: str) -> UserError:
    """The error for a fault of ours that can't be worked around."""
    return UserError(
        f"a fault of our own ({error!r}). Going on could build something else, since {harm}.\n"
        "SHIM_DISABLE=1 builds without the shim's rules and settings. SHIM_DEBUG=1 shows more; please report it."
    )


def say(message: str) -> None:
    text = "".join(f"shim: {line}\n" for line in message.splitlines())
    try:
        os.write(2, os.fsencode(text))
    except OSError:
        pass  # A closed standard error must not fail a build.


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    import difflib

    known = sorted(choices)
    folded = word.lower()
    near = difflib.get_close_matches(folded, known, n=1) or [choice for choice in known if folded and folded in choice]
    if near:
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(known)}." if len(known) <= 20 else ""
