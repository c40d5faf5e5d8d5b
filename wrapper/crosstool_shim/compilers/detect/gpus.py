"""The architectures of this machine's GPUs."""

from __future__ import annotations

import re

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.model import archs
from crosstool_shim.model.archs import Gpus
from crosstool_shim.util import machine, process, programs

#: The driver's tool, then those of the toolkits. Each may take a second to start.
_NVIDIA_QUERIES = (["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"], ["__nvcc_device_query"])
_AMD_QUERIES = (["amdgpu-arch"], ["rocm_agent_enumerator"])


def native(memo: Memo) -> list[str]:
    amd = machine.amd_names(memo.system) or _asked(_AMD_QUERIES, r"gfx(?!000)[0-9a-f]+", memo)
    nvidia = [name.replace(".", "") for name in _asked(_NVIDIA_QUERIES, r"\d+\.?\d", memo)]
    return [*nvidia, *amd]


def named_by(text: str, memo: Memo) -> Gpus:
    if archs.parse_gpus(text).are_native:
        text = " ".join([text, *native(memo)])
    return archs.parse_gpus(text)


def _asked(queries: tuple[list[str], ...], name: str, memo: Memo) -> list[str]:
    system = memo.system
    commands = [[path, *words] for tool, *words in queries if (path := programs.on_path(tool, system))]

    def ask() -> tuple[list[str], list[str] | None]:
        for argv in commands:
            answer = process.ask(argv)
            names = [word for word in re.split(r"[,\s]+", answer.stdout.decode(errors="replace")) if word]
            if not answer.status and (names := sorted({each for each in names if re.fullmatch(name, each)})):
                return names, [argv[0]]
        return [], None  # A driver may be loaded later.

    # Containers share a cache and a boot, and each may be given other GPUs.
    devices = [each for each in system.listing("/dev") if each.startswith(("nvidia", "kfd", "dxg"))] if commands else []
    boot = system.read_text("/proc/sys/kernel/random/boot_id") if commands else ""
    return memo.remember(["GPUs", *(argv[0] for argv in commands), *devices], ask, boot) if commands else []
