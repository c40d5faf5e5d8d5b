"""The warm compilers of one user, and the limit on their memory.

Each is held by a process, which keeps a record locked. That process ends with its job, or when the record is removed
or has not been touched for ten minutes, so nothing is ever killed by its id.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence

from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.util import cgroup, lock_dir
from crosstool_shim.util.lock_dir import LockDir, Topic
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple

#: As parking.h has it.
IDLE_SECONDS = 600
#: Of the free memory, where no limit is set.
_SHARE = 1 / 3
_UNFINISHED = "new"
_ENDING_SECONDS = 2


class Parsed(NamedTuple):
    """What a warm compiler has parsed."""

    tool: str
    source: str  # the file that it was made for
    offset: int  # how much of the text
    digest: str  # of that much
    blocks: str  # of that much, as a sighting has them
    entry: dict[str, Any]  # what it read on the way, and what it printed
    milliseconds: int  # that it takes to parse so far
    size: int  # in memory


class Holder(NamedTuple):
    record: LockFile
    address: str
    process: int
    parsed: Parsed

    @property
    def last_used(self) -> float:
        return os.fstat(self.record.descriptor).st_mtime


class Pool:
    def __init__(self, locks: LockDir, limit: int = 0) -> None:
        # The lock folder may be shared, and a record decides what a compile runs.
        self._locks = LockDir(f"{locks.folder}/warm-{os.geteuid()}")
        self._limit = limit

    def holders(self, key: str = "") -> list[Holder]:
        """The least lately used first."""
        found = []
        for record in self._records(key):
            if len(lines := record.lines()) == 3:
                with contextlib.suppress(TypeError):  # Another release wrote it.
                    found.append(Holder(record, lines[0], lines[1], Parsed(**lines[2])))
        return sorted(found, key=lambda holder: holder.last_used)

    def _records(self, key: str = "") -> Iterator[LockFile]:
        if os.path.isdir(self._locks.folder) and lock_dir.is_own_folder(self._locks.folder):
            yield from (record for record, _ in self._locks.live(Topic.WARM, key))

    def begin(self, key: str) -> LockFile | None:
        """A record with a new address. None while another is being made for this key, which would be much the same."""
        if not lock_dir.is_own_folder(self._locks.folder):
            raise RunsCold(Cold.NOT_PARKED)
        try:
            record = self._locks.hold(Topic.WARM, f"{key}-{_UNFINISHED}", wait=False)
        except BlockingIOError:
            return None
        os.ftruncate(record.descriptor, 0)
        record.add(f"shim-warm-{os.urandom(16).hex()}")
        return record

    def publish(self, record: LockFile, parsed: Parsed) -> Holder:
        """For a record to which its process's id has been added. The lock is then that process's alone."""
        record.add(parsed._asdict())
        address, process, _ = record.lines()
        os.rename(record.path, path := record.path.removesuffix(_UNFINISHED) + os.urandom(4).hex())
        record.close()
        return Holder(LockFile(path, os.open(path, os.O_RDONLY)), address, process, parsed)

    def abandon(self, record: LockFile) -> None:
        """Ends its process, unless it has been published."""
        if record.descriptor >= 0:
            record.remove()

    def limit(self) -> int:
        return self._limit or int((cgroup.free_bytes() + size_of(self.holders())) * _SHARE)

    def make_room(self, size: int, needed_at: float) -> bool:
        """Only those go that were last used before `needed_at`, or a cycle would evict each just before its turn."""
        holders = self.holders()
        excess = size_of(holders) + size - self.limit()
        spare = [holder for holder in holders if holder.last_used < needed_at]
        if excess > size_of(spare) or size > cgroup.free_bytes() + size_of(spare):
            return False
        _evict(spare, excess)
        return True

    def trim(self) -> None:
        """A size is only guessed beforehand."""
        holders = self.holders()
        _evict(holders, size_of(holders) - self.limit())

    def give_way(self, size: int) -> None:
        _evict(self.holders(), size)

    def stop(self) -> int:
        """How many there were."""
        records = list(self._records())
        end(records)
        return len(records)


def size_of(holders: Iterable[Holder]) -> int:
    return sum(holder.parsed.size for holder in holders)


def _evict(holders: Iterable[Holder], size: int) -> None:
    chosen: list[Holder] = []
    for holder in holders:
        if size_of(chosen) < size:
            chosen.append(holder)
    end([holder.record for holder in chosen])


def end(records: Sequence[LockFile]) -> None:
    """Waits until their processes are gone. A compile that was resumed from one goes on."""
    for record in records:
        with contextlib.suppress(OSError):
            os.unlink(record.path)
    deadline = time.monotonic() + _ENDING_SECONDS
    while any(record.is_held() for record in records) and time.monotonic() < deadline:
        time.sleep(0.01)
