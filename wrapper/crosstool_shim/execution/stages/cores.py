"""The cores that one user's shim processes share. Each is a locked file in the lock folder."""

from __future__ import annotations

import math
import os

from crosstool_shim.model.settings import Settings
from crosstool_shim.util import cgroup, heartbeat
from crosstool_shim.util.lock_dir import LockDir, LockFile, Topic


def budget(settings: Settings) -> int:
    if jobs := settings.number("jobs"):
        return jobs
    quotas = [math.ceil(quota) for quota in cgroup.cpu_quotas()]
    return max(1, min([len(os.sched_getaffinity(0)), *quotas]))


def take(lock_dir: LockDir | None, count: int) -> LockFile | None:
    """None if all are at work. Closing it gives it back. For each whose holder does nothing, there is one more.

    Raises OSError if the folder has no locks.
    """
    number = 0
    while lock_dir and number < count:
        try:
            heartbeat.keep_alive(core := lock_dir.hold(Topic.CORES, str(number), wait=False))
        except BlockingIOError:
            count += heartbeat.has_lapsed(lock_dir.path(Topic.CORES, str(number)))
            number += 1
        else:
            return core
    return None
