"""One stored result, and what must still hold for it to be right."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator

from crosstool_shim.model import dependencies
from crosstool_shim.model.statistics import Miss
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple


class Difference(NamedTuple):
    reason: Miss
    text: str
    header: str = ""  # the path, if a header changed
    settings: tuple[str, ...] = ()  # those that together would have avoided it


class Entry(NamedTuple):
    dependencies: list[Any]  # kind, subject, value, and for a file its stamp
    names: list[str]  # sorted
    missing: dict[str, list[str]]
    outputs: dict[str, str]  # role to blob
    depfile_target: str
    stdout: str
    stderr: str
    bases: dict[str, str]  # where the root was, for paths in the depfile and the warnings
    milliseconds: int
    status: int = 0  # not 0 for a failure that a repair answers, which has no outputs
    revision: int = 0  # of the checks that it was stored under; see `cache.migration`

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Entry:
        return Entry(*map({**ADDED_FIELDS, **stored}.__getitem__, _STORED_NAMES))

    def to_json(self) -> dict[str, Any]:
        return dict(zip(_STORED_NAMES, self, strict=True))

    def on_files_only(self) -> Entry:
        return self._replace(dependencies=[each for each in self.dependencies if each[0] in dependencies.ON_FILES])

    def without_stamps(self) -> Entry:
        """A stamp vouches for a file's content only on the machine that took it."""
        return self._replace(dependencies=[(kind, subject, value, "") for kind, subject, value, _ in self.dependencies])

    def names_under(self, start: str) -> Iterator[str]:
        later = itertools.islice(self.names, bisect.bisect_left(self.names, start), None)
        return itertools.takewhile(lambda name: name.startswith(start), later)


#: The fields as the format v1 names them.
_STORED_NAMES = ("conditions", *Entry._fields[1:])
#: Those that earlier releases did not write.
ADDED_FIELDS = {"status": 0, "revision": 0}
