"""A line of JSON for each step that ran or hit, for `shim report`. The launcher appends to it too."""

from __future__ import annotations

import os
import time

from crosstool_shim.cache.local.store import Store, encode_json
from crosstool_shim.model.statistics import StageOutcome
from crosstool_shim.util import environment, process_table
from crosstool_shim.util.lock_dir import LockDir, Topic
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.startup.hints import Any

#: Past this it is renamed to NAME.1, and a new one begins.
MAX_BYTES = 16 << 20
#: The outermost of these above us tells one build from the next.
BUILD_TOOLS = ("make", "gmake", "ninja", "ninja-build", "samu", "scons")
#: The search ends at a name that starts so: a Python script or a test runner may run many builds under one make.
ABOVE_BUILDS = "py"


class Activity:
    """What one step did."""

    def __init__(self) -> None:
        self.began = time.time()
        self.fields: dict[str, Any] = {}
        #: Those of the fields that are known before the step runs, and hold for a replay of it too.
        self.about_step: dict[str, Any] = {}
        #: Where `shim status` reads of it, once it has more to do than to hit.
        self.lock_dir: LockDir | None = None
        self._posted: LockFile | None = None
        self._shown: tuple[list[Any], str] = [], ""
        self._waiting_since = 0.0

    def show(self, running: list[Any], waits_for: str = "") -> None:
        """`running` has each tool's name, architecture, place and start. With none, the time counts as a wait."""
        if (running, waits_for) == self._shown:
            return
        now, self._shown = time.time(), (running, waits_for)
        if self._waiting_since:
            self._add("wait_ms", now - self._waiting_since)
        self._waiting_since = now if waits_for and not running else 0
        try:
            if self.lock_dir and not self._posted:
                own = {"at": self.began, "run": os.environ.get(environment.RUN_JOURNAL, ""), "pid": os.getpid()}
                self._posted = self.lock_dir.create(Topic.STEPS, {**self.about_step, **own})
            if self._posted:
                self._posted.add(self._shown)
        except OSError:
            self.lock_dir = None

    def end(self) -> None:
        if self._posted:
            self._posted.remove()
        self._posted = None

    def add_tool_time(self, began: float) -> None:
        self._add("tool_ms", time.time() - began)

    def _add(self, name: str, seconds: float) -> None:
        self.fields[name] = self.fields.get(name, 0) + round(seconds * 1000)

    def add_stage(self, tool: str, arch: str, how: StageOutcome, began: float, peak_bytes: int = 0) -> None:
        """For a stage that has just ended."""
        times = [round((began - self.began) * 1000), round((time.time() - began) * 1000)]
        self.fields.setdefault("stages", []).append([tool, arch, how, *times, peak_bytes])
        self.saw_peak(peak_bytes)
        if how is not StageOutcome.REUSED:
            self.add_tool_time(began)

    def saw_peak(self, peak_bytes: int) -> None:
        self.fields["peak"] = max(self.fields.get("peak", 0), peak_bytes)


def paths(store: Store) -> tuple[str, str]:
    """The older part, and the current one."""
    return f"{store.folder}/journal.1", f"{store.folder}/journal"


def line_end(fields: dict[str, Any]) -> bytes:
    """What follows the times and the build, which whoever appends the line puts in front."""
    return encode_json(fields)[1:] + b"\n"


def append(store: Store | None, activity: Activity) -> None:
    """`shim run` has a journal of its own too, since its compiles may use any cache or none."""
    of_run = os.environ.get(environment.RUN_JOURNAL, "")
    milliseconds = (time.time() - activity.began) * 1000
    build = os.path.basename(of_run) or _build()
    line = f'{{"at":{activity.began:.3f},"ms":{milliseconds:.0f},"build":"{build}",'.encode() + line_end(
        activity.fields
    )
    try:
        if of_run:
            with open(os.open(of_run, os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as file:
                file.write(line)
    except OSError:
        pass  # The run has ended.
    try:
        if store:
            _append(store, line)
    except OSError:
        pass


def _append(store: Store, line: bytes) -> None:
    older, path = paths(store)
    store.prepare()
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, store.file_mode)
    try:
        # One write, which the kernel keeps whole among parallel compiles.
        os.write(descriptor, line)
        status = os.fstat(descriptor)
        if status.st_size > limit(store) and os.path.samestat(status, os.lstat(path)):
            os.replace(path, older)
        if store.shared:
            os.fchmod(descriptor, store.file_mode)
    finally:
        os.close(descriptor)


def limit(store: Store) -> int:
    return min(MAX_BYTES, store.limit // 64)


def _build() -> str:
    """A process's id and its start time, which together never repeat."""
    found = ""
    for ancestor in process_table.ancestors():
        if ancestor.name.startswith(ABOVE_BUILDS):
            break
        if ancestor.name in BUILD_TOOLS:
            found = f"{ancestor.pid}-{ancestor.started}"
    return found
