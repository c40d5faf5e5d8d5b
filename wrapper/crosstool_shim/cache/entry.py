"""One stored result, and what must still hold for it to be right."""

from __future__ import annotations

import bisect
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

from crosstool_shim import conditions
from crosstool_shim.cache.checker import ABSENT, Checker
from crosstool_shim.system.interface import System
from crosstool_shim.tuples import NamedTuple


class Difference(NamedTuple):
    counter: str  # a key of `reasons.MISSES`
    text: str
    header: str = ""  # the path, if a header changed


class Entry(NamedTuple):
    conditions: list[Any]  # kind, subject, value, and for a file its stamp
    names: list[str]  # sorted
    missing: dict[str, list[str]]
    outputs: dict[str, str]  # role to blob
    depfile_target: str
    stdout: str
    stderr: str
    bases: dict[str, str]  # where the root was, for paths in the depfile and the warnings
    milliseconds: int

    def differences(self, checker: Checker) -> Iterator[Difference]:
        for kind, subject, value, stamp in self.conditions:
            if not checker.holds(kind, subject, value, stamp):
                yield _describe(kind, checker.places.local(subject), value, checker.value(kind, subject))
        for path in self.appeared(checker):
            yield Difference(
                "new_file", f"{_with_a_file(path, checker.system)} is new, and is where one was looked for"
            )

    def holds(self, checker: Checker) -> bool:
        return next(self.differences(checker), None) is None

    def on_files_only(self) -> Entry:
        return self._replace(conditions=[each for each in self.conditions if each[0] in conditions.ON_FILES])

    def without_stamps(self) -> Entry:
        """A stamp vouches for a file's content only on the machine that took it."""
        return self._replace(conditions=[(kind, subject, value, "") for kind, subject, value, _ in self.conditions])

    def appeared(self, checker: Checker) -> Iterator[str]:
        """A missing path that ends in a slash, or is ANY_NAME, stands for those of `names` that start so."""
        system = checker.system
        for portable, missing in self.missing.items():
            folder = checker.places.local(portable)
            for path in system.possibly_in(folder, missing):
                if path == conditions.ANY_NAME:
                    names: Iterable[str] = system.possibly_in(folder, self.names)
                else:
                    names = self._names_under(path) if path.endswith("/") else [path]
                yield from filter(system.exists, (f"{folder.rstrip('/')}/{name}" for name in names))

    def _names_under(self, start: str) -> Iterator[str]:
        later = itertools.islice(self.names, bisect.bisect_left(self.names, start), None)
        return itertools.takewhile(lambda name: name.startswith(start), later)


def _with_a_file(path: str, system: System) -> str:
    """clang asks for a header's folder first, and the header says more."""
    for _ in range(4):
        if system.is_folder(path) and (names := system.listing(path)):
            path += f"/{names[0]}"
    return os.path.normpath(path)


def _describe(kind: str, subject: str, before: str, now: str) -> Difference:
    event = "is new" if before == ABSENT else "is gone" if now == ABSENT else "changed"
    match kind:
        case conditions.FILE | conditions.UNLINKED | conditions.MODIFIED:
            return Difference("header", f"{subject} {event}", subject)
        case conditions.EXISTS | conditions.TYPE | conditions.LINK:
            return Difference("new_file", f"{subject} {event}")
        case conditions.LEADS:
            return Difference("new_file", f"{subject} leads to {now}, and led to {before}")
        case conditions.ALIASES:
            names = subject.split("\0")
            pairs = zip(before.replace(" ", ",").split(","), now.replace(" ", ",").split(","), strict=False)
            first = next((number for number, (old, new) in enumerate(pairs) if old != new), 0) % max(1, len(names) - 1)
            return Difference("new_file", f"{names[first]} has become one with another path, or has stopped being so")
        case conditions.LISTING | conditions.MATCHES:
            folder = subject if kind == conditions.LISTING else subject.rpartition("/")[0]
            return Difference("new_file", f"the names in {folder} changed")
        case conditions.TOOL | conditions.LIBRARY:
            return Difference("tool", f"the toolchain's {subject} {event}")
        case conditions.PROGRAM:
            return Difference("tool", f"PATH leads {subject} to {now}, and led it to {before}")
        case conditions.VARIABLE:
            return Difference("variable", f"the variable {subject} {event}")
        case conditions.PLACE:
            folder = before.partition("\0")[0]
            return Difference("path", f"the stored object holds the path {folder}; cache.map_paths may avoid that")
        case conditions.UNIT:
            cure = "; the `project` setting lets checkouts share it"
            return Difference("path", f"the stored object exports the id of {before}, and this is {now}{cure}")
        case conditions.IDENTITY | conditions.NAME | conditions.POSITION:
            return Difference("path", f"the stored object is tied to {before}, and this is {now}")
        case conditions.TERMINAL:
            return Difference("terminal", "the stored warnings were for another terminal or locale")
    return Difference("machine", f"the {kind} changed")
