"""What a resumed compile gets from the process that was parked, and so must have in common with its caller."""

from __future__ import annotations

import os
import re

from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.util import environment, execroot, files

_INHERITED = r"(?m)^(?:Umask|[UG]id|Groups|SigBlk|SigIgn|Cap\w+|NoNewPrivs|Seccomp\w*|Cpus_allowed|Mems_allowed):.*"
_OWN_FILES = ("limits", "cgroup", "oom_score_adj", "personality", "attr/current")
_NAMESPACES = ("mnt", "pid", "user", "ipc", "net", "uts")


def describe(cwd: str) -> list[str]:
    """Raises RunsCold where no process should be left behind."""
    status = files.read_text("/proc/self/status")
    if not re.search(r"(?m)^TracerPid:\s0$", status) or execroot.is_execroot(cwd):
        raise RunsCold(Cold.SANDBOX)
    root = os.stat("/")
    return [
        *re.findall(_INHERITED, status),
        *(files.read_text(f"/proc/self/{name}") for name in _OWN_FILES),
        *(files.stamp(f"/proc/self/ns/{name}").rpartition(":")[2] for name in _NAMESPACES),
        f"{root.st_dev} {root.st_ino} {os.getpriority(os.PRIO_PROCESS, 0)} {os.sched_getscheduler(0)}",
        environment.others_preloaded(os.environ.get("LD_PRELOAD", "")),
    ]
