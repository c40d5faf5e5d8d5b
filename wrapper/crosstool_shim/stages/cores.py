"""The cores that one user's shim processes share. Each is a locked file on the board."""

from __future__ import annotations

import math
import os

from crosstool_shim.settings.model import Settings
from crosstool_shim.system import cgroup
from crosstool_shim.system.board import Board, Notice

_CORES = "cores"


def budget(settings: Settings) -> int:
    if jobs := settings.number("jobs"):
        return jobs
    quotas = [math.ceil(quota) for quota in cgroup.cpu_quotas()]
    return max(1, min([len(os.sched_getaffinity(0)), *quotas]))


def take(board: Board | None, count: int) -> Notice | None:
    """None if all are in use. Closing it gives it back."""
    for number in range(count if board else 0):
        try:
            return board.hold(_CORES, str(number), wait=False) if board else None
        except BlockingIOError:
            continue
        except OSError:
            break
    return None
