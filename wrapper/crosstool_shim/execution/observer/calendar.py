"""__DATE__, __TIME__ and __TIMESTAMP__. A compiler turns a moment into a date only when it expands one of them."""

from __future__ import annotations

import os
import re
import time

from crosstool_shim.execution.observer import ignored, records
from crosstool_shim.execution.observer.ignored import Subject
from crosstool_shim.execution.observer.records import Process
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util import files

_FIXED_DATE = "SOURCE_DATE_EPOCH"
_COMMENT = rb'("(?:[^"\\\n]|\\.)*")|/\*(?s:.)*?\*/|//.*'


def variables_of(process: Process) -> list[str]:
    """Those that it read. clang's driver reads the fixed date in every run, and it matters only where one is made."""
    is_clang = re.match("clang|icp?x|dpcpp", os.path.basename(os.path.realpath(process.program)))
    if not (is_clang or "-cc1" in process.words):
        return list(process.did[records.GETENV])
    others = [name for name in process.did[records.GETENV] if name != _FIXED_DATE]
    return [*others, _FIXED_DATE] if process.did[records.CALENDAR] else others


def add_use(found: Accesses, process: Process) -> None:
    fixed = os.environ.get(_FIXED_DATE, "").strip()
    # That moment may also have been a file's own time, under __TIMESTAMP__.
    read = process.did[records.READ] if fixed in process.did[records.CALENDAR] else ()
    if timed := [path for path in read if _second_of(path) == fixed]:
        found.add(Dependency.MODIFIED, *timed)
        found.add(Dependency.VARIABLE, "TZ")
    moments = [int(moment) for moment in process.did[records.CALENDAR] if moment != fixed]
    if not moments or ignored.is_ignored(Subject.CALENDAR, "", process.name):
        return
    texts = [os.fsencode("\n".join(process.words)), *(files.head(path, -1) for path in process.did[records.READ])]
    code = (re.sub(_COMMENT, rb"\1", text) for text in texts if b"__DATE__" in text or b"__TIME" in text)
    macros = {macro for text in code for macro in re.findall(rb"\b__(?:DATE|TIME|TIMESTAMP)__\b", text)}
    # A name that was pasted together is in no text, but the time is in what the tool wrote.
    minutes = {time.strftime("%H:%M:", time.localtime(moment)).encode() for moment in moments}
    is_today = {time.localtime(moment)[:3] for moment in moments} == {time.localtime()[:3]}
    shows_time = any(
        minute in files.head(path, -1) for path in found.written | found.intermediates_written for minute in minutes
    )
    if macros == {b"__DATE__"} and is_today and not shows_time:
        found.add(Dependency.DATE, "")
    else:
        found.refuse(Refusal.TIME_MACRO, "" if macros else f"{process.name} reads the clock")


def _second_of(path: str) -> str:
    return str(os.stat(path).st_mtime_ns // 10**9) if os.path.isfile(path) else ""
