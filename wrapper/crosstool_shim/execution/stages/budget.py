"""Decides whether another tool may start: by cores, by the jobserver, and by memory.

One user's shim processes share these through the lock folder, in which each core is a locked file.
"""

from __future__ import annotations

import functools
import math
import os
import time

from crosstool_shim.execution.stages.jobserver import Jobserver
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import cgroup, heartbeat
from crosstool_shim.util.errors import say
from crosstool_shim.util.lock_dir import LockDir, Topic
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.startup.tuples import NamedTuple

#: More than any machine has, so whoever asks for it runs alone.
ALL_MEMORY = 1 << 50
_QUIET_SECONDS = 120
_HEADROOM = 0.9


class Grant(NamedTuple):
    core: LockFile | None
    memory: LockFile | None = None
    token: bytes | None = None  # None for the job that the build system gave this process
    kills: int | None = None  # how many the kernel had made for want of memory, where a tool may be run again


def cores_for(settings: Settings) -> int:
    if jobs := settings.number("jobs"):
        return jobs
    return max(1, min([len(os.sched_getaffinity(0)), *map(math.ceil, cgroup.cpu_quotas())]))


class Budget:
    def __init__(self, lock_dir: LockDir | None, settings: Settings) -> None:
        self._lock_dir = lock_dir
        self._cores = cores_for(settings)
        self._is_under_run = settings.system.is_under_run()
        #: Whether a first tool waits for a core too.
        self._is_strict = self._is_under_run or bool(settings.number("jobs"))
        self._has_spoken = False
        self._memory_limit = settings.number("max_memory")
        self._grants: list[Grant] = []
        self._idle_since = time.monotonic()
        #: What the last request that failed was short of.
        self.lacking = "a core"

    @functools.cached_property
    def _jobserver(self) -> Jobserver:
        return Jobserver()

    def request(self, peak_bytes: int | None) -> Grant | None:
        """A first tool runs even with no core free, as the plain compiler would. It waits only for those at work.

        With no `peak_bytes` it never waits, and only keeps others from taking its core for idle.
        """
        if peak_bytes is None:
            self._grants.append(Grant(self._take_core(self._cores)))
            return self._grants[-1]
        first = not self._grants
        limit = self._cores if first else min(self._cores, self._jobserver.jobs or self._cores)
        core = self._take_core(limit) if len(self._grants) < limit else None
        self.lacking = "a core"
        if not core and (not first or (self._is_strict and self._lock_dir)):
            return None
        needs_token = any(grant.token is None for grant in self._grants)
        token = self._jobserver.take() if needs_token else None
        memory = self._reserve(peak_bytes) if token is not None or not needs_token else None
        self._grants.append(
            grant := Grant(core, memory, token, cgroup.kills() if memory and self._is_under_run else None)
        )
        if memory or (first and not self._lock_dir):
            return grant
        self.lacking = "memory" if token is not None or not needs_token else "a job of make's"
        if first and not self._has_spoken and time.monotonic() - self._idle_since > _QUIET_SECONDS:
            say("waiting for memory that other compiles are using.")
            self._has_spoken = True
        idle_since = self._idle_since
        self.release(grant)
        self._idle_since = idle_since
        return None

    def ran_out_of_memory(self, grant: Grant) -> bool:
        return grant.kills is not None and cgroup.kills() > grant.kills

    def may_have_room(self) -> bool:
        """False if a request would fail for want of a core. It is cheaper to ask."""
        return not self._grants or (len(self._grants) < self._cores and self.has_idle_core())

    def has_idle_core(self) -> bool:
        core = self._take_core(self._cores)
        if core:
            core.close()
        return bool(core) or not self._lock_dir

    def release(self, grant: Grant) -> None:
        self._grants.remove(grant)
        if grant.token:
            self._jobserver.give_back(grant.token)
        if grant.memory:
            grant.memory.remove()
        if grant.core:
            grant.core.close()
        self._idle_since = time.monotonic()

    def _take_core(self, count: int) -> LockFile | None:
        """None if all are at work. For each whose holder does nothing, there is one more."""
        number = 0
        while self._lock_dir and number < count:
            try:
                heartbeat.keep_alive(core := self._lock_dir.hold(Topic.CORES, str(number), wait=False))
            except BlockingIOError:
                count += heartbeat.has_lapsed(self._lock_dir.path(Topic.CORES, str(number)))
                number += 1
            except OSError:
                self._lock_dir = None  # No wait for it would end.
            else:
                return core
        return None

    def _reserve(self, peak_bytes: int) -> LockFile | None:
        """Running stages have not all reached their peaks, so the room is what was free before they began."""
        if not self._lock_dir:
            return None
        try:
            turn = _turn(self._lock_dir)
            # What a stopped process has taken is no longer free, and it takes no more.
            reserved = self._lock_dir.live(Topic.MEMORY)
            others = [posted for each, posted in reserved if not heartbeat.has_lapsed(each.path)]
            free = cgroup.free_bytes()
            room = max([free, *(each["room"] for each in others)])
            wanted = peak_bytes + sum(each["bytes"] for each in others)
            fits = wanted <= min(room * _HEADROOM, self._memory_limit or room) and peak_bytes <= free * _HEADROOM
            self._evict_warm(wanted, max(wanted - room * _HEADROOM, peak_bytes - free * _HEADROOM))
            lock_file = (
                self._lock_dir.create(Topic.MEMORY, {"bytes": peak_bytes, "room": room}) if fits or not others else None
            )
            if lock_file:
                heartbeat.keep_alive(lock_file)
            if turn:
                turn.close()
        except BlockingIOError:
            return None
        except OSError:
            self._lock_dir = None
            return None
        return lock_file

    def _evict_warm(self, wanted: int, lacking: float) -> None:
        """Warm compilers give way to real compiles. The free memory counts them already, and `max_memory` does not."""
        if self._lock_dir and (lacking > 0 or self._memory_limit):
            from crosstool_shim.execution.warm import pool

            warm = pool.Pool(self._lock_dir)
            over_limit = wanted + pool.size_of(warm.holders()) - self._memory_limit if self._memory_limit else 0
            warm.give_way(int(max(lacking, over_limit)))


def _turn(lock_dir: LockDir) -> LockFile | None:
    """To look at the reservations. Raises BlockingIOError while another does, unless that one was stopped at it."""
    try:
        heartbeat.keep_alive(turn := lock_dir.hold(Topic.NAMES, Topic.MEMORY, wait=False))
    except BlockingIOError:
        if heartbeat.has_lapsed(lock_dir.path(Topic.NAMES, Topic.MEMORY)):
            return None
        raise
    return turn
