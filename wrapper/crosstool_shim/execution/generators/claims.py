"""The lock file that says that a generator is running, or was killed while it ran."""

from __future__ import annotations

import os
import time

from crosstool_shim.config.generator import Generator
from crosstool_shim.util import file_clock, files, locks
from crosstool_shim.util.lock_dir import LockDir, Topic, scope_of
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.startup.hints import Any

_FORGOTTEN_SECONDS = 30 * 86400
#: Processes that one signal kills end within this of each other.
_TOGETHER_SECONDS = 0.2


class Claim:
    """This process's claim. The generator does not inherit the lock: a daemon that it starts would keep it."""

    def __init__(self, lock_dir: LockDir, generator: Generator, unfinished_since: int) -> None:
        # The name says where it writes, so that the launcher passes over it in any other project.
        name = os.urandom(8).hex() + scope_of(os.path.commonpath([base for base, _ in generator.outputs]))
        self._holder = lock_dir.hold(Topic.HOLDERS, name)
        self._lock_file = lock_dir.hold(Topic.GENERATORS, name)
        self._generator = generator
        self._lock_file.add({"generator": generator._asdict(), "since": unfinished_since})

    @property
    def lock(self) -> int:
        """A descriptor. While it is open, the generator counts as being at work."""
        return self._lock_file.descriptor

    def begin(self) -> None:
        base, glob = self._generator.outputs[0]
        mark = file_clock.new_file_in(base if glob else os.path.dirname(base)) or file_clock.new_file_in(
            self._generator.folder
        )
        self._lock_file.add({"began": mark.st_ctime_ns if mark else 1})

    def end(self, failure: str = "") -> None:
        self._lock_file.add({"ended": failure})
        self._lock_file.remove()
        self._holder.remove()


class ForeignClaim:
    """Another process's claim. Its generator is running, or was left unfinished."""

    def __init__(self, lock_dir: LockDir, lock_file: LockFile, posted: dict[str, Any]) -> None:
        self._lock_file = lock_file
        self.generator = Generator(**posted["generator"])
        self._holder = locks.find(lock_dir.path(Topic.HOLDERS, os.path.basename(lock_file.path)))
        self._had_failed = bool(self._fields().get("ended"))
        self._holder_seen: float | None = None
        self._outlived_holder = False

    def _fields(self) -> dict[str, Any]:
        return {name: value for line in self._lock_file.lines() for name, value in line.items()}

    @property
    def is_live(self) -> bool:
        return self._lock_file.is_held() and self._fields().get("ended") != ""

    @property
    def unfinished_since(self) -> int:
        """When the run that never finished began, or 0."""
        fields = self._fields()
        gone = not os.fstat(self._lock_file.descriptor).st_nlink
        return 0 if gone or fields.get("ended") == "" else int(fields["since"] or fields.get("began", 0))

    def is_over(self) -> bool:
        """Whether the generator has ended. A waiting process polls this."""
        if self._holder and self._holder.is_held():
            self._holder_seen = time.monotonic()
        if not self.is_live or self.failure:
            return True
        self._outlived_holder = time.monotonic() - (self._holder_seen or 0) > _TOGETHER_SECONDS
        return False

    @property
    def failure(self) -> str:
        """What happened while we waited. Where only the shim was killed, there is none: the generator runs again."""
        fields = self._fields()
        if (
            "ended" not in fields
            and "began" in fields
            and self._holder_seen
            and not (self._outlived_holder or self.is_live)
        ):
            return f"{self.generator.title} was killed. The next build runs it again."
        return "" if self._had_failed else str(fields.get("ended", ""))

    def forget(self) -> None:
        for lock_file in filter(None, (self._lock_file, self._holder)):
            files.remove(lock_file.path)


def posted(lock_dir: LockDir) -> list[ForeignClaim]:
    found = []
    for lock_file in locks.all_in(lock_dir.path(Topic.GENERATORS)):
        if lines := lock_file.lines():
            work = ForeignClaim(lock_dir, lock_file, lines[0])
            old = time.time() - os.fstat(lock_file.descriptor).st_mtime > _FORGOTTEN_SECONDS
            if work.is_live or (work.unfinished_since and not old and os.path.isdir(work.generator.folder)):
                found.append(work)
            else:
                work.forget()
    return found
