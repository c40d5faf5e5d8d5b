"""Which of several pieces of device code a GPU runs, as its driver would choose."""

from __future__ import annotations

import re
from collections.abc import Collection

#: The GPUs that each of AMD's generic targets serves, the narrowest first.
_GENERIC = {
    "gfx9-4-generic": r"gfx9(4[0-2]|50)",
    "gfx9-generic": r"gfx90[02469c]",
    "gfx10-1-generic": r"gfx101\w",
    "gfx10-3-generic": r"gfx103\w",
    "gfx11-generic": r"gfx11[05]\w",
    "gfx12-generic": r"gfx120\w",
    "amdgcnspirv": r"gfx\w+",
}


def best_cuda(gpu: str, offered: Collection[str], *, is_machine_code: bool) -> str:
    """Names are such as 86 and 90a. Machine code serves one generation, and PTX all later ones too."""

    def rank(name: str) -> tuple[int, int]:
        return int(name.rstrip("af")), " fa".index(name.lstrip("0123456789") or " ")

    def runs(name: str) -> bool:
        (number, specific), (own, _) = rank(name), rank(gpu)
        if name.endswith("a"):
            return number == own
        return number <= own and (number // 10 == own // 10 or not (is_machine_code or specific))

    return max(filter(runs, offered), key=rank, default="")


def best_hip(gpu: str, offered: Collection[str]) -> list[str]:
    """Each variant stays, such as gfx90a:xnack+, unless the GPU is named with the opposite feature."""
    processor, *features = gpu.split(":")
    opposites = {feature[:-1] + ("+" if feature.endswith("-") else "-") for feature in features}
    for name in (processor, *(name for name, served in _GENERIC.items() if re.fullmatch(served, processor))):
        parts = (each.split(":") for each in offered)
        if fitting := [":".join(each) for each in parts if each[0] == name and opposites.isdisjoint(each)]:
            return fitting
    return []
