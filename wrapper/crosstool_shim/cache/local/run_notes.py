"""What the calls of one `shim run` tell it for its summary, beside its journal."""

from __future__ import annotations

import json
import os

from crosstool_shim.util import environment, files
from crosstool_shim.util.startup.tuples import NamedTuple

#: A step has failed; a configure probe has; a file was linked; and two degrees of doubt that it will load.
FAILED, PROBE_FAILED, LINKED, WILL_NOT_LOAD, MAY_NOT_LOAD = "failed", "probe", "linked", "will not", "may not"
_SUFFIX = ".notes"


class Note(NamedTuple):
    kind: str
    subject: str
    text: str
    detail: str


def add(kind: str, subject: str, text: str = "", detail: str = "") -> None:
    """Outside a run it does nothing."""
    if journal := os.environ.get(environment.RUN_JOURNAL):
        try:
            with open(journal + _SUFFIX, "ab", buffering=0) as file:
                file.write(json.dumps([kind, subject, text, detail]).encode() + b"\n")
        except OSError:
            pass  # The run has ended.


def read(journal: str) -> list[Note]:
    notes = []
    for line in files.head(journal + _SUFFIX, -1).splitlines():
        try:
            notes.append(Note(*json.loads(line)))
        except (ValueError, TypeError):
            continue  # A full disk cut it short.
    return notes


def subjects(kind: str) -> list[str]:
    return [note.subject for note in read(os.environ.get(environment.RUN_JOURNAL, "")) if note.kind == kind]
