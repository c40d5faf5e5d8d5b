"""GPU architectures in the spellings of nvcc, CMake, PyTorch and ROCm."""

from __future__ import annotations

import re

from crosstool_shim.util.startup.tuples import NamedTuple

#: nvcc works these out itself.
CUDA_KEYWORDS = ("native", "all", "all-major")
#: As PyTorch 2.14 has them.
_GENERATIONS = {
    "kepler": "35+PTX",
    "kepler+tesla": "37",
    "maxwell": "50 52+PTX",
    "maxwell+tegra": "53",
    "pascal": "60 61+PTX",
    "volta": "70+PTX",
    "volta+tegra": "72",
    "turing": "75+PTX",
    "ampere": "80 86+PTX",
    "ampere+tegra": "87",
    "ada": "89+PTX",
    "hopper": "90+PTX",
    "blackwell": "100 103 120 121+PTX",
    "blackwell+tegra": "110",
    "rubin": "107+PTX",
}


class CudaArch(NamedTuple):
    name: str  # 90a
    binary: bool = True
    ptx: bool = False


def split(text: str) -> list[str]:
    return [item for item in re.split(r"[;,\s]+", re.sub(r"\s+(?=\+PTX)", "", text, flags=re.I)) if item]


def parse_cuda(text: str) -> list[CudaArch]:
    """Raises ValueError with a message for the user."""
    merged: dict[str, CudaArch] = {}
    items = split(text.lower())
    for item in (part for each in items for part in _GENERATIONS.get(each, each).lower().split()):
        if item in CUDA_KEYWORDS:
            if len(items) > 1:
                raise ValueError(f"'{item}' can't be combined with other architectures")
            return [CudaArch(item)]
        found = re.fullmatch(r"(sm_?|compute_)?(\d{1,2})\.?(\d[af]?)(\+ptx|-real|-virtual)?", item)
        if not found:
            raise ValueError(f"'{item}' is not a CUDA architecture. Write, for example, 80, 8.6, sm_90a or 90+PTX")
        name = found[2] + found[3]
        only_ptx = found[1] == "compute_" or found[4] == "-virtual"
        earlier = merged.get(name, CudaArch(name, False, False))
        merged[name] = CudaArch(name, earlier.binary or not only_ptx, earlier.ptx or only_ptx or found[4] == "+ptx")
    return list(merged.values())


def parse_hip(text: str) -> list[str]:
    """Raises ValueError with a message for the user."""
    items = split(text.lower())
    for item in items:
        if not re.fullmatch(r"native|amdgcnspirv|gfx[0-9a-f]+(-\d+)?(-generic)?(:[a-z]+[+-])*", item):
            raise ValueError(f"'{item}' is not an AMD architecture. Write, for example, gfx906 or gfx90a:xnack+")
    return list(dict.fromkeys(items))


def clang_cuda_names(text: str) -> list[str]:
    """clang adds PTX by itself."""
    try:
        return [arch.name if arch.name in CUDA_KEYWORDS else f"sm_{arch.name}" for arch in parse_cuda(text)]
    except ValueError:
        return split(text)


class Gpus(NamedTuple):
    cuda: list[CudaArch]
    hip: list[str]
    are_native: bool = False  # this machine's count too


def parse_gpus(text: str) -> Gpus:
    """Of both makers. Raises ValueError with a message for the user."""
    items = split(text.lower())
    if not items or {"all", "all-major"} & set(items):
        raise ValueError(f"'{text}' names no GPU. Write, for example, native, 86 or gfx942")
    hip = [item for item in items if item.startswith(("gfx", "amdgcn"))]
    cuda = [item for item in items if item not in (*hip, "native")]
    return Gpus(parse_cuda(" ".join(cuda)), parse_hip(" ".join(hip)), "native" in items)
