"""What a process has from its parent, and so must have in common with one that is to work in its place."""

from __future__ import annotations

import os
import re

from crosstool_shim.util import files, process_table

_INHERITED = rb"(?m)^(?:[UG]id|Groups|TracerPid|Cap\w+|NoNewPrivs|Seccomp\w*|Cpus_allowed|Mems_allowed):.*"
_OWN_FILES = ("limits", "cgroup", "oom_score_adj", "personality", "attr/current")
_NAMESPACES = ("mnt", "pid", "user", "ipc", "net", "uts", "time")


def of(pid: int) -> list[bytes]:
    """All but its umask, its signals, its folder, its variables and its descriptors. Raises OSError."""
    root = os.stat(f"/proc/{pid}/root")
    namespaces = (files.stamp(f"/proc/{pid}/ns/{name}").rpartition(":")[2] for name in _NAMESPACES)
    scheduling = os.getpriority(os.PRIO_PROCESS, pid), os.sched_getscheduler(pid)
    return [
        *re.findall(_INHERITED, process_table.read(pid, "status")),
        *(process_table.read(pid, name) for name in _OWN_FILES),
        repr([*namespaces, root.st_dev, root.st_ino, scheduling]).encode(),
    ]


def masks(pid: int) -> dict[str, str]:
    """Its umask in octal, and its blocked and its ignored signals in hexadecimal."""
    return dict(re.findall(r"(?m)^(Umask|SigBlk|SigIgn):\s(\w+)", os.fsdecode(process_table.read(pid, "status"))))
