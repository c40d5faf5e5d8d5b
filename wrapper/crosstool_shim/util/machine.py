"""What `native` means here."""

from __future__ import annotations

import functools
import os
import re

from crosstool_shim.util import files, process
from crosstool_shim.util.system import System

_CPU_FIELDS = ("vendor_id", "cpu family", "model", "model name", "stepping", "cache size", "flags", "Features", "cpu")
_NVIDIA_DEVICES = ("/dev/nvidiactl", "/dev/dxg", "/dev/nvgpu")
_NVIDIA_GPUS = "/proc/driver/nvidia/gpus"
#: Each prints the architectures of the GPUs: nvcc's, then clang's.
NVIDIA_QUERIES = ("__nvcc_device_query", "nvptx-arch", "offload-arch")
_AMD_NODES = "/sys/class/kfd/kfd/topology/nodes"


def cpu(system: System) -> str:
    """Every kind of core counts, since a compile may land on any."""
    lines = system.read_text("/proc/cpuinfo").splitlines()
    wanted = {line for line in lines if line.partition(":")[0].strip() in _CPU_FIELDS or line.startswith("CPU ")}
    return files.digest_text(os.uname().machine, *sorted(wanted))


def nvidia_gpus(query_tool: str, system: System) -> str:
    """The architectures that the toolkit's own query sees; empty with no GPU."""
    if not any(map(system.exists, _NVIDIA_DEVICES)):
        return ""
    system.depends_on_more("the GPU")  # Only the query can tell.
    if not system.is_executable(query_tool):
        # A model has one architecture. The variables choose among the GPUs, by their order.
        cards = (system.read_text(f"{_NVIDIA_GPUS}/{slot}/information") for slot in system.listing(_NVIDIA_GPUS))
        models = [model for card in cards for model in re.findall(r"(?m)^Model:\s*(.*)", card)]
        return files.digest_text(*models, *map(system.variable, ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")))
    return _answer_of(query_tool)


@functools.cache
def _answer_of(query_tool: str) -> str:
    """It starts the driver, which takes a quarter of a second or more."""
    answer = process.ask([query_tool])
    return "" if answer.status else os.fsdecode(answer.stdout).strip()


def query_beside(compiler: str, system: System) -> str:
    folder = os.path.dirname(system.real_path(compiler))
    return next(filter(system.is_executable, (f"{folder}/{name}" for name in NVIDIA_QUERIES[1:])), "")


def amd_gpus(system: System) -> str:
    properties = (system.read_text(f"{_AMD_NODES}/{node}/properties") for node in system.listing(_AMD_NODES))
    targets = {line for text in properties for line in text.splitlines() if line.startswith("gfx_target_version")}
    return ",".join(sorted(line.split()[-1] for line in targets if line.split()[-1] != "0"))


def amd_names(system: System) -> list[str]:
    """The kernel's 90010 is gfx90a."""
    numbers = map(int, filter(None, amd_gpus(system).split(",")))
    return [f"gfx{number // 10000}{number // 100 % 100:x}{number % 100:x}" for number in numbers]
