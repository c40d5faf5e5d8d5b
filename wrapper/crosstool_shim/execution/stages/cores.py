"""The cores that one user's shim processes share. Each is a locked file in the lock folder."""

from __future__ import annotations

import math
import os

from crosstool_shim.model.settings import Settings
from crosstool_shim.util import cgroup
from crosstool_shim.util.lock_dir import LockDir, LockFile, Topic


def budget(settings: Settings) -> int:
    if jobs := settings.number("jobs"):
        return jobs
    quotas = [math.ceil(quota) for quota in cgroup.cpu_quotas()]
    return max(1, min([len(os.sched_getaffinity(0)), *quotas]))


def take(lock_dir: LockDir | None, count: int) -> LockFile | None:
    """None if all are in use. Closing it gives it back."""
    for number in range(count if lock_dir else 0):
        try:
            return lock_dir.hold(Topic.CORES, str(number), wait=False) if lock_dir else None
        except BlockingIOError:
            continue
        except OSError:
            break
    return None
