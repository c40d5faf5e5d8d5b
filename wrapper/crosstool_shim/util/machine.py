"""What `native` means here."""

from __future__ import annotations

import os

from crosstool_shim.util import files, process
from crosstool_shim.util.system import System

_CPU_FIELDS = ("vendor_id", "cpu family", "model", "model name", "stepping", "cache size", "flags", "Features", "cpu")
_AMD_NODES = "/sys/class/kfd/kfd/topology/nodes"


def cpu(system: System) -> str:
    """Every kind of core counts, since a compile may land on any."""
    lines = system.read_text("/proc/cpuinfo").splitlines()
    wanted = {line for line in lines if line.partition(":")[0].strip() in _CPU_FIELDS or line.startswith("CPU ")}
    return files.digest_text(os.uname().machine, *sorted(wanted))


def nvidia_gpus(query_tool: str, system: System) -> str:
    """The architectures that the toolkit's own query sees; empty with no GPU."""
    if not (system.exists("/dev/nvidiactl") or system.exists("/dev/dxg") or system.exists("/dev/nvgpu")):
        return ""
    system.depends_on_more("the GPU")  # Only the query can tell.
    if not system.is_executable(query_tool):
        return files.digest_text(*system.listing("/proc/driver/nvidia/gpus"))
    answer = process.ask([query_tool])
    return "" if answer.status else os.fsdecode(answer.stdout).strip()


def amd_gpus(system: System) -> str:
    properties = (system.read_text(f"{_AMD_NODES}/{node}/properties") for node in system.listing(_AMD_NODES))
    targets = {line for text in properties for line in text.splitlines() if line.startswith("gfx_target_version")}
    return ",".join(sorted(line.split()[-1] for line in targets if line.split()[-1] != "0"))
