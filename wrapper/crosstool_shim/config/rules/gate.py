"""Decides whether a built-in change is made to a command: at once, after a failure, or not at all."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence

from crosstool_shim.config.context import Context
from crosstool_shim.model.arguments import Arg, words_of
from crosstool_shim.model.changes import ChangeClass, Declared
from crosstool_shim.model.rules import Rule
from crosstool_shim.model.trace import Change

#: The id of a change whose failure has been seen, and what its `confirm` found.
Failure = tuple[str, str]


class Gate:
    def __init__(self, context: Context, *, routed: bool, failures: Sequence[Failure] = ()) -> None:
        """`routed`: the shim chose the compiler, so there is no plain command to leave alone."""
        self._settings, self.trace = context.settings, context.trace
        self.routed = routed
        self.failures = failures
        #: The back end's changes that were held back until the command fails.
        self.waiting: dict[str, Declared] = {}
        #: Set for a build system's test of a flag. It tells the words that are not what is being tested.
        self.is_exempt: Callable[[Sequence[str]], bool] | None = None

    def findings_for(self, name: str) -> list[str]:
        return [finding for each, finding in self.failures if each == name]

    def is_asked_for(self, name: str) -> bool:
        return name in self._settings.enabled

    def is_under_test(self, words: Sequence[str]) -> bool:
        return bool(self.is_exempt and words and not self.is_exempt(words))

    def class_of(self, change: Declared | Rule) -> ChangeClass:
        """Why it is being made, to this command."""
        if self.findings_for(change.id):
            return ChangeClass.FAILED
        if change.kind in ("", ChangeClass.SETTING) or self.is_asked_for(change.id):
            return ChangeClass.SETTING
        if change.kind == ChangeClass.SAME:
            return ChangeClass.SAME
        if self.routed:
            return ChangeClass.TRANSLATION
        return ChangeClass.LOST if change.kind == ChangeClass.LOST else ChangeClass.REFUSED

    def is_open(self, change: Declared, *, certain: bool = True) -> bool:
        """`certain` is false where its class may not hold for this command. It then waits, as a translation does."""
        if change.id in self._settings.disabled:
            return False
        is_certain = self.routed or (certain and change.kind is not ChangeClass.TRANSLATION)
        is_due = self.is_asked_for(change.id) or self.findings_for(change.id)
        if is_due or (is_certain and change.kind is not ChangeClass.FAILED):
            return True
        if change.error and change.id not in self.waiting:
            self.waiting[change.id] = change
            self.trace.waiting.append(
                Change(change.id, _caller(), change.reason, [], [], ChangeClass.FAILED, change.error)
            )
        return False

    def makes(
        self, change: Declared, before: Iterable[Arg], after: Iterable[str], *, certain: bool = True, why: str = ""
    ) -> bool:
        """Whether `after` is to stand in place of `before`. If so, that is noted. `why` is a more exact reason."""
        old, new = words_of(before), list(after)
        if old == new:
            return True
        if (change.is_about_flags and self.is_under_test(old)) or not self.is_open(change, certain=certain):
            return False
        self.trace.changes.append(Change(change.id, _caller(), why or change.reason, old, new, self.class_of(change)))
        return True

    def words_for(self, change: Declared, arg: Arg, after: Sequence[str], *, certain: bool = True) -> Sequence[str]:
        """`after`, or else the argument as it was. One that we added is no part of the command that is left alone."""
        if arg.is_added and change.id not in self._settings.disabled:
            if tuple(after) != arg.words:
                noted = Change(change.id, _caller(), change.reason, [*arg.words], [*after], ChangeClass.TRANSLATION)
                self.trace.changes.append(noted._replace(spells_a_rule=True))
            return after
        return after if self.makes(change, [arg], after, certain=certain) else arg.words


def _caller() -> str:
    """The line that asked for the change."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
