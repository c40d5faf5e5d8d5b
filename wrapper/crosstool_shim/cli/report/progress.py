"""What the compiles of this user are doing now."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from crosstool_shim.cli.report.builds import StepRecord, printable
from crosstool_shim.model.statistics import StageOutcome
from crosstool_shim.util import files, process_table, units
from crosstool_shim.util.lock_dir import LockDir, Topic

#: Linux notes the time of a write to a terminal only once in this many seconds.
_TERMINAL_TICK = 8
_FIRST_SILENCE, _LONGEST_SILENCE = 4, 60


def steps(lock_dir: LockDir | None, earlier: Sequence[StepRecord] = ()) -> list[dict[str, Any]]:
    """The oldest first. `earlier` gives the time that each took when it last ran."""
    last = {(call.cwd, call.output): call.ms - call.wait_ms for call in earlier if call.tool_ms}
    now, found = time.time(), []
    for posted, about in sorted(lock_dir.live(Topic.STEPS) if lock_dir else (), key=lambda each: each[1]["at"]):
        call = StepRecord(**{name: about.get(name, "") for name in ("cwd", "root", "title", "source", "output")})
        running, waits_for = [([], ""), *posted.lines()[1:]][-1]
        stages = [
            {"tool": tool or call.title.partition(" ")[0], "arch": arch, "remote": how == StageOutcome.REMOTE}
            | {"seconds": round(now - began, 1)}
            for tool, arch, how, began in running
        ]
        milliseconds = last.get((call.cwd, call.output))
        found.append(
            {"name": call.name, "folder": printable(call.project or call.cwd), "run": about["run"]}
            | {"seconds": round(now - about["at"], 1), "last_seconds": milliseconds and milliseconds / 1000}
            | {"stages": stages, "waits_for": waits_for or None, "memory_bytes": _memory(about["pid"], posted.path)}
        )
    return found


def _memory(pid: int, posted: str) -> int | None:
    """None for a process in a sandbox, whose id means another process here."""
    descriptors = files.listing(f"/proc/{pid}/fd")
    if not any(os.path.realpath(f"/proc/{pid}/fd/{each}") == os.path.realpath(posted) for each in descriptors):
        return None
    sizes = (process_table.read(each.pid, "statm").split()[1:2] for each in process_table.descendants(pid))
    return sum(int(size[0]) for size in sizes if size) * os.sysconf("SC_PAGE_SIZE")


def doing(step: dict[str, Any]) -> str:
    stages = (
        " ".join(filter(None, [each["tool"], each["arch"], each["remote"] and "on the farm"]))
        for each in step["stages"]
    )
    return printable(", ".join(stages)) or (f"waits for {step['waits_for']}" if step["waits_for"] else "in the shim")


def overview(listed: Sequence[dict[str, Any]]) -> str:
    waits = Counter(step["waits_for"] for step in listed if step["waits_for"] and not step["stages"])
    memory = units.size(sum(step["memory_bytes"] or 0 for step in listed))
    counts = [
        f"{len(listed) - waits.total()} running",
        *(f"{count} waiting for {what}" for what, count in waits.items()),
    ]
    return f"{', '.join(counts)}; {memory} in use"


class Ticker:
    """Gives a terminal a line when the build has been silent for a while."""

    def __init__(self, lock_dir: LockDir | None, journal: str) -> None:
        self._lock_dir, self._journal, self._patience = lock_dir, journal, _FIRST_SILENCE
        self._last = time.time()

    def tick(self) -> None:
        try:
            written = (int(os.fstat(2).st_mtime) | _TERMINAL_TICK - 1) + 1
            if time.time() - max(written, self._last) >= self._patience and os.tcgetpgrp(2) == os.getpgrp():
                for line in self._lines():
                    # The spaces wrap only if the build has left a line unfinished, which then stays whole.
                    width = os.get_terminal_size(2).columns or 80
                    os.write(2, os.fsencode(f"{' ' * width}\rshim: {line}\n"))
                    self._last, self._patience = time.time(), min(2 * self._patience, _LONGEST_SILENCE)
        except OSError:
            pass  # The terminal is gone.

    def _lines(self) -> Iterator[str]:
        listed = [step for step in steps(self._lock_dir) if step["run"] == self._journal]
        for oldest in sorted(listed, key=lambda step: not step["stages"])[:1]:
            done = files.head(self._journal, -1).count(b"\n")
            name, seconds = os.path.basename(oldest["name"]), units.duration(oldest["seconds"])
            yield f"{done} done, {overview(listed)}. {name}: {doing(oldest)}, {seconds}"
