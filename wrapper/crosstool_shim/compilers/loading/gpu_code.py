"""The device code that a binary holds, and whether a GPU and its driver can run it."""

from __future__ import annotations

import ctypes
import re
import struct
from collections.abc import Iterator

from crosstool_shim.compilers.loading.binary import Binary
from crosstool_shim.compilers.loading.linkage import Problem
from crosstool_shim.model.archs import Gpus
from crosstool_shim.model.best_code import best_cuda, best_hip
from crosstool_shim.util import fatbins, versions
from crosstool_shim.util.fatbins import Image

SECTIONS = (".nv_fatbin", "__nv_relfatbin", ".hip_fatbin")
#: Most releases of CUDA have a PTX version four below their own. These came later.
_RELEASES_OF_PTX = {(8, 6): (12, 7), (8, 7): (12, 8), (8, 8): (12, 9)}
_MAX_EMPTY_BYTES = 1 << 14


class GpuCode:
    def __init__(self, file: Binary) -> None:
        """Raises ValueError."""
        try:
            sections = map(file.section, SECTIONS[:2])
            self._cuda = [unit for section in sections for unit in fatbins.cuda_units(section) if unit]
            self._hip = [list(unit) for unit in fatbins.hip_units(file.section(SECTIONS[2])) if unit]
        except struct.error:
            raise ValueError("has device code that is damaged or cut short") from None
        images = [image for unit in self._cuda for image in unit]
        self.cuda, self.ptx = (_in_order(images, kind) for kind in (fatbins.CUBIN, fatbins.PTX))
        self.hip = sorted({arch for unit in self._hip for arch in unit})
        self.release = _release(images)
        self._cuda = [unit for unit in self._cuda if not all(map(_is_empty, unit))]

    def verdicts(self, gpus: Gpus, driver: str) -> Iterator[tuple[str, str, Problem | None]]:
        """Each GPU's name, how it runs the code, and what stops it. `driver` is the CUDA release that it supports."""
        for gpu in (each.name for each in gpus.cuda) if self._cuda else ():
            yield f"sm_{gpu}", *self._on_nvidia(gpu, versions.parse(driver)[:2])
        for gpu in gpus.hip if self._hip else ():
            lacking = sum(not best_hip(gpu, unit) for unit in self._hip)
            fix = f"Build it with --offload-arch={gpu}. For PyTorch's extensions set PYTORCH_ROCM_ARCH={gpu}"
            cause = f"{_share(lacking, len(self._hip))} no code for {gpu}"
            yield (gpu, "no", Problem("gpu", gpu, cause, fix)) if lacking else (gpu, "machine code", None)
        for name, has_others in (("NVIDIA", self._cuda and not gpus.cuda), ("AMD", self._hip and not gpus.hip)):
            if has_others and (gpus.cuda or gpus.hip) and not (self._cuda and self._hip):
                yield "any", "no", Problem("gpu", name, f"its code is for {name}'s GPUs", "Build it for these GPUs.")

    def _on_nvidia(self, gpu: str, driver: tuple[int, ...]) -> tuple[str, Problem | None]:
        chosen = [_best(gpu, unit, fatbins.CUBIN) or _best(gpu, unit, fatbins.PTX) for unit in self._cuda]
        number = gpu.rstrip("af")
        fix = f"Build it with -gencode=arch=compute_{gpu},code=sm_{gpu}. "
        fix += f"For PyTorch's extensions set TORCH_CUDA_ARCH_LIST={number[:-1]}.{number[-1]}"
        if lacking := chosen.count(None):
            cause = f'{_share(lacking, len(chosen))} no code for sm_{gpu}, so a launch fails with "no kernel image"'
            return "no", Problem("gpu", f"sm_{gpu}", cause, fix)
        supported = ".".join(map(str, driver))
        if driver and versions.parse(self.release)[:1] > driver[:1]:
            cause = f"it was built with CUDA {self.release}, and the driver supports {supported}"
            return "no", Problem("driver", supported, cause, f"Update the driver, or build with CUDA {driver[0]}.")
        ptx = [image.version for image in chosen if image and image.kind == fatbins.PTX]
        needed = max((_RELEASES_OF_PTX.get(each, (each[0] + 4, each[1])) for each in ptx), default=(0, 0))
        if driver and needed > driver:
            cause = (
                f"sm_{gpu} would run its PTX, which needs a driver for CUDA {needed[0]}.{needed[1]}, not {supported}"
            )
            return "no", Problem("driver", supported, cause, f"Update the driver. Or: {fix}")
        return "PTX, which the driver compiles" if ptx else "machine code", None


def driver_release() -> str:
    """Empty with no driver."""
    number = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(number))
    except (OSError, AttributeError):
        return ""
    return f"{number.value // 1000}.{number.value % 1000 // 10}" if number.value else ""


def _best(gpu: str, unit: list[Image], kind: int) -> Image | None:
    offered = {image.arch: image for image in unit if image.kind == kind}
    return offered.get(best_cuda(gpu, offered, is_machine_code=kind == fatbins.CUBIN))


def _is_empty(image: Image) -> bool:
    """nvcc's link adds a unit with no code and no PTX, which no launch ever loads."""
    is_small = image.kind == fatbins.CUBIN and len(image.packed) < _MAX_EMPTY_BYTES
    return is_small and not re.search(rb"\.text\.|\.nv\.(global|constant)", image.content())


def _in_order(images: list[Image], kind: int) -> list[str]:
    return sorted(
        {image.arch for image in images if image.kind == kind}, key=lambda name: (int(name.rstrip("af")), name)
    )


def _release(images: list[Image]) -> str:
    for image in sorted(images, key=lambda image: len(image.packed))[:8]:
        if found := re.search(rb"Cuda compilation tools, release (\d+\.\d+)", image.content()):
            return found[1].decode()
    return ""


def _share(lacking: int, units: int) -> str:
    return "it has" if lacking == units else f"{lacking} of its {units} translation units have"
