"""Turns a finished step into an entry, unless an input moved under it."""

from __future__ import annotations

import os
import stat
import time
from typing import Any

from crosstool_shim import conditions
from crosstool_shim.cache.entry import Entry
from crosstool_shim.cache.observer import Observer
from crosstool_shim.errors import Uncacheable
from crosstool_shim.places import Places
from crosstool_shim.plan import Discovery, Step
from crosstool_shim.storage import layout
from crosstool_shim.storage.store import Storage
from crosstool_shim.system import files
from crosstool_shim.system.process import Result

DEPFILE = "depfile"
_WHOLE_SECOND_SLACK_NS = 2 * 10**9


class Start:
    """The moment before a step ran."""

    def __init__(self) -> None:
        self._file_time = time.clock_gettime_ns(files.FILE_CLOCK)
        self._steady_time = time.monotonic_ns()
        self._folders_checked: set[str] = set()

    def milliseconds(self) -> int:
        return (time.monotonic_ns() - self._steady_time) // 10**6

    def precedes(self, status: os.stat_result) -> bool:
        # Some file systems keep only whole seconds, or even ones.
        slack = 0 if status.st_ctime_ns % 10**9 else _WHOLE_SECOND_SLACK_NS
        return status.st_ctime_ns + slack >= self._file_time

    def check_clock(self) -> None:
        by_wall = (time.clock_gettime_ns(files.FILE_CLOCK) - self._file_time) // 10**6
        if by_wall < self.milliseconds() - 100:
            raise Uncacheable("input_changed", "the clock went back, so an edit could pass unseen")

    def stamp_if_unchanged(self, path: str) -> str:
        """The stamp of a file that has led to the same content since before the step."""
        try:
            status = os.stat(path)
            moved = self.precedes(status) or self._route_changed(path)
        except OSError:
            raise Uncacheable("input_missing", path) from None
        if not stat.S_ISREG(status.st_mode):
            raise Uncacheable("special_file", path)
        if moved:
            raise Uncacheable("input_changed", path)
        return files.stamp_of(status)

    def _route_changed(self, path: str) -> bool:
        while path not in self._folders_checked and path not in ("", "/", "/proc/self/cwd"):
            self._folders_checked.add(path)
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                if self.precedes(status) or self._route_changed(os.path.join(os.path.dirname(path), os.readlink(path))):
                    return True
            elif self.precedes(status) and status.st_ctime_ns != status.st_mtime_ns:
                return True  # A folder was renamed. A new file in it would have set both times.
            path = os.path.dirname(path)
        return False


def record(step: Step, found: Discovery, result: Result, start: Start, observer: Observer, storage: Storage) -> Entry:
    """Stores the outputs, and returns the entry that names them."""
    if result.stdout or result.stderr:
        found.add(conditions.TERMINAL, "")
    places = observer.places
    checks: list[Any] = []
    for kind, local in found.conditions:
        subject = places.portable(local)
        value = observer.value(kind, subject)
        # Taken after the content, so that an edit in between shows.
        stamp = start.stamp_if_unchanged(local) if kind in (conditions.FILE, conditions.TOOL) else ""
        if kind == conditions.EXISTS and os.path.isfile(local):
            start.stamp_if_unchanged(local)
        checks.append((kind, subject, value, stamp))
    start.check_clock()
    return Entry(
        checks,
        sorted(found.names),
        {places.portable(folder): sorted(paths) for folder, paths in found.missing.items()},
        _store_outputs(step, start, storage),
        step.depfile.target if step.depfile else "",
        os.fsdecode(result.stdout),
        os.fsdecode(result.stderr),
        places.bases,
        0,
    )


def stamped(entry: Entry, start: Start, places: Places) -> Entry:
    """For one from another machine, whose files' contents were checked after `start`."""

    def stamp(subject: str) -> str:
        try:
            return start.stamp_if_unchanged(places.local(subject))
        except Uncacheable:
            return ""

    kinds = (conditions.FILE, conditions.TOOL)
    checks = [(kind, name, value, stamp(name) if kind in kinds else "") for kind, name, value, _ in entry.conditions]
    return entry._replace(conditions=checks)


def paths_by_role(step: Step) -> dict[str, str]:
    return {**step.outputs, **({DEPFILE: step.depfile.path} if step.depfile else {})}


def _store_outputs(step: Step, start: Start, storage: Storage) -> dict[str, str]:
    blobs = {}
    for position, (role, path) in enumerate(paths_by_role(step).items()):
        if os.path.isfile(path) and start.precedes(os.stat(path)):
            data = files.read(path)
            blobs[role] = f"{files.digest(data)}.{layout.BLOB}"
            storage.put(blobs[role], data)
        elif position == 0:
            raise Uncacheable("no_output", f"{path} was not written")
    return blobs
