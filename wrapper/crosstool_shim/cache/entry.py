"""One stored result, and what must still hold for it to be right."""

from __future__ import annotations

import bisect
import itertools
import os
from collections.abc import Iterator
from typing import Any

from crosstool_shim import conditions
from crosstool_shim.cache.observer import ABSENT, Observer
from crosstool_shim.system import files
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

    def differences(self, observer: Observer, *, confirm: bool = True) -> Iterator[Difference]:
        """Lazily, and the dearest check last. Without `confirm`, no preprocessor runs."""
        last = []
        for kind, subject, value, stamp in self.conditions:
            if kind == conditions.PREPROCESSED:
                last.append((kind, subject, value, stamp))
            elif not observer.holds(kind, subject, value, stamp):
                yield _describe(kind, observer.places.local(subject), value, observer.value(kind, subject))
        for folder, paths in self.missing.items():
            local = observer.places.local(folder)
            for path in self._appeared(local, observer.possibly_in(local, paths)):
                yield Difference("new_file", f"{os.path.normpath(path)} is new, and is where a header was looked for")
        if confirm and not all(observer.holds(*condition) for condition in last):
            yield Difference("new_file", "a header named through a macro appeared or vanished")

    def on_files_only(self) -> Entry:
        kinds = (conditions.FILE, conditions.TOOL, conditions.EXISTS, conditions.LEADS, conditions.LISTING)
        return self._replace(conditions=[each for each in self.conditions if each[0] in kinds])

    def without_stamps(self) -> Entry:
        """A stamp vouches for a file's content only on the machine that took it."""
        return self._replace(conditions=[(kind, subject, value, "") for kind, subject, value, _ in self.conditions])

    def _appeared(self, folder: str, paths: list[str]) -> Iterator[str]:
        """`paths` were missing from `folder`. Each is a header's name, or with a slash a folder that starts some."""
        for path in paths:
            if os.access(f"{folder}/{path}", os.F_OK):
                names = self._names_under(path) if path.endswith("/") else [path]
                yield from (f"{folder}/{name}" for name in names if files.is_file_like(f"{folder}/{name}"))

    def _names_under(self, start: str) -> Iterator[str]:
        later = itertools.islice(self.names, bisect.bisect_left(self.names, start), None)
        return itertools.takewhile(lambda name: name.startswith(start), later)


def _describe(kind: str, subject: str, before: str, now: str) -> Difference:
    event = "is new" if before == ABSENT else "is gone" if now == ABSENT else "changed"
    match kind:
        case conditions.FILE:
            return Difference("header", f"{subject} {event}", subject)
        case conditions.EXISTS:
            return Difference("new_file", f"{subject} {event}")
        case conditions.LEADS:
            return Difference("new_file", f"{subject} leads to {now}, and led to {before}")
        case conditions.TOOL | conditions.LISTING | conditions.LIBRARY:
            return Difference("tool", f"the toolchain's {subject} {event}")
        case conditions.PROGRAM:
            return Difference("tool", f"PATH leads {subject} to {now}, and led it to {before}")
        case conditions.VARIABLE:
            return Difference("variable", f"the variable {subject} {event}")
        case conditions.PLACE:
            folder = before.partition("\0")[0]
            return Difference("path", f"the stored object holds the path {folder}; cache.map_paths may avoid that")
        case conditions.IDENTITY:
            return Difference("path", f"the stored object is tied to {before}, and this is {now}")
        case conditions.TERMINAL:
            return Difference("terminal", "the stored warnings were for another terminal or locale")
    return Difference("machine", f"the {kind} changed")
