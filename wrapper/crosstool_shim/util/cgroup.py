"""The limits of this process's control group and of those above it, in versions 1 and 2."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from crosstool_shim.util import files

_TOP = "/sys/fs/cgroup"
#: Version 1 shows the lack of a limit as a number above this.
_NO_LIMIT = 1 << 60
#: Of a limit past which the kernel kills the whole group, as under Kubernetes. No retry can follow there.
_SPARED_SHARE = 0.2


def cpu_quotas() -> Iterator[float]:
    """In cores."""
    for folder in _folders("cpu"):
        text = _read(folder, "cpu.max") or f"{_read(folder, 'cpu.cfs_quota_us')} {_read(folder, 'cpu.cfs_period_us')}"
        if found := re.fullmatch(r"(\d+) ([1-9]\d*)", text):
            yield int(found[1]) / int(found[2])


def free_bytes() -> int:
    """What can be had without swapping or being killed."""
    found = re.search(r"MemAvailable:\s*(\d+)", files.read_text("/proc/meminfo"))
    amounts = [int(found[1]) << 10 if found else _NO_LIMIT]
    for folder in _folders("memory"):
        # Past memory.high the kernel stalls every process of the group.
        limits = (_read(folder, name) for name in ("memory.max", "memory.high", "memory.limit_in_bytes"))
        limit = min(filter(str.isdigit, limits), key=int, default="")
        if not limit or int(limit) > _NO_LIMIT:
            continue
        used = _read(folder, "memory.current") or _read(folder, "memory.usage_in_bytes")
        if used.isdigit():
            # The kernel drops cached files first.
            cached = dict(re.findall(r"(?m)^(?:total_)?((?:in)?active_file) (\d+)", _read(folder, "memory.stat")))
            spared = int(int(limit) * _SPARED_SHARE) if _read(folder, "memory.oom.group") == "1" else 0
            amounts.append(int(limit) - spared - int(used) + sum(map(int, cached.values())))
    return min(amounts)


def kills() -> int:
    """How many processes the kernel has killed for want of memory, in any group."""
    found = re.search(r"(?m)^oom_kill (\d+)", files.read_text("/proc/vmstat"))
    return int(found[1]) if found else 0


def _folders(controller: str) -> Iterator[str]:
    for line in files.read_text("/proc/self/cgroup").splitlines():
        _, names, path = line.split(":", 2)
        if not names or controller in names.split(","):
            while True:
                yield f"{_TOP}/{names}{path}"
                if path == os.path.dirname(path):
                    break
                path = os.path.dirname(path)


def _read(folder: str, name: str) -> str:
    return files.read_text(f"{folder}/{name}").strip()
