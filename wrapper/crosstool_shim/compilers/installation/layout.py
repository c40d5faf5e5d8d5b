"""Where one installed toolkit keeps its files: from its maker's installer, conda, pip's wheels or a distribution."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable

from crosstool_shim.compilers.detect import search
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.system import System

_MACHINE = os.uname().machine
_TARGETS = [f"targets/{name}-linux" for name in (("sbsa", _MACHINE) if _MACHINE == "aarch64" else (_MACHINE,))]
_MULTIARCH = f"lib/{_MACHINE}-linux-gnu"
_RELEASE = rb"Cuda compilation tools, release (\d+\.\d+), V"
#: What a path has after the root of its toolkit.
_BELOW_THE_ROOT = r"(/targets/[^/]+|/extras/CUPTI|/nvvm)?/(include(/.*)?|lib(64|/x64|/[\w-]+-linux-gnu)?(/stubs)?)$"


class Product(StrEnum):
    CUDA = "CUDA"
    ROCM = "ROCm"


#: One of these lies below the root of each.
_MARKS = {
    Product.CUDA: ("include/cuda_runtime_api.h", "bin/nvcc.profile", *_TARGETS),
    Product.ROCM: ("include/hip/hip_version.h", ".info/version", "amdgcn/bitcode"),
}


class Installation:
    def __init__(self, product: Product, root: str, system: System, compiler_version: str = "") -> None:
        self.product, self.root, self.system = product, root, system
        self._compiler_version = compiler_version

    def __str__(self) -> str:
        return " ".join(filter(None, [self.product, self.version, "in", self.root]))

    @property
    def exists(self) -> bool:
        if self.product is Product.CUDA and self.site_packages and self.system.is_folder(self.root):
            return True
        return any(self.system.exists(f"{self.root}/{mark}") for mark in _MARKS[self.product])

    @property
    def is_conda(self) -> bool:
        return self.system.is_folder(f"{self.root}/conda-meta")

    @property
    def site_packages(self) -> str:
        """Empty unless it is made of wheels."""
        found = re.fullmatch(r"(.*)/(?:nvidia/(?:cu|n)\w+|_rocm_sdk_\w+)", self.root)
        return found[1] if found else ""

    @functools.cached_property
    def version(self) -> str:
        """The major and the minor number. Empty if nothing tells."""
        if self._compiler_version:
            return ".".join(self._compiler_version.split(".")[:2])
        if self.product is Product.CUDA and (release := release_in(f"{self.root}/bin/nvcc", self.system)):
            return release
        return next(
            filter(None, (version_of_headers(self.product, each, self.system) for each in self._includes())), ""
        )

    def packages(self) -> dict[str, str]:
        """The versions of what pip or conda has installed, by name."""
        if self.site_packages:
            found = (re.fullmatch(r"(\w+)-(.+)\.dist-info", name) for name in self.system.listing(self.site_packages))
        else:
            found = (
                re.fullmatch(r"(.+)-(.+)-.+\.json", name) for name in self.system.listing(f"{self.root}/conda-meta")
            )
        return {each[1].replace("_", "-"): each[2] for each in found if each}

    def header_folder(self, name: str) -> str:
        """The folder that `#include <name>` needs on the search path. Empty here and below if there is none."""
        # CUDA 13 and ROCm 6 moved headers into folders of their own.
        own = ("cccl", "nvtx3") if self.product is Product.CUDA else (_rocm_folder_of(name),)
        folders = [*self._includes(), *(f"{folder}/{each}" for folder in self._includes() for each in own)]
        return next((folder for folder in folders if self.system.is_file(f"{folder}/{name}")), "")

    def library(self, name: str, *, static: bool = False) -> str:
        """The file for `-lNAME`. Wheels have only names with a version, and a driver's library only a stub."""
        folders = self._below(*(f"{target}/lib" for target in _TARGETS), "lib64", "lib", _MULTIARCH)
        folders += [f"{self.root}/{part}/lib64" for part in ("extras/CUPTI", "nvvm")]
        pattern = rf"lib{re.escape(name)}\.a" if static else rf"lib{re.escape(name)}\.(so(\.\d+)*|a)"
        for folder in (*folders, *(f"{folder}/stubs" for folder in folders)):
            names = [each for each in self.system.listing(folder) if re.fullmatch(pattern, each)]
            for each in sorted(names, key=lambda each: (not each.endswith(".so"), not each.endswith(".a"), len(each))):
                if self.system.is_file(f"{folder}/{each}"):
                    return f"{folder}/{each}"
        return ""

    def tool(self, name: str) -> str:
        folders = self._below("bin", "nvvm/bin", "nvvm/libdevice", "lib/nvidia-cuda-toolkit/bin", "llvm/bin")
        paths = (f"{folder}/{name}" for folder in (*folders, self.device_libraries("")) if folder)
        return next(filter(self.system.is_file, paths), "")

    def device_libraries(self, llvm: str) -> str:
        """ROCm's. Debian has a set for each major version of LLVM, and `llvm` chooses one."""
        own = ("", "lib/", "lib64/", f"{_MULTIARCH}/", "lib/llvm/lib/clang/*/lib/", "lib64/rocm/llvm/lib/clang/*/")
        for start in (*own, f"lib/llvm-{llvm or '*'}/lib/clang/*/"):
            for folder in search.expand(f"{self.root}/{start}amdgcn/bitcode", self.system):
                if self.system.is_file(f"{folder}/ockl.bc"):
                    return folder
        return ""

    def is_shared(self, folder: str) -> bool:
        """Whether other software has files in one of its folders too."""
        is_prefix = self.is_conda or self.root in ("/usr", "/usr/local")
        return is_prefix and folder.removeprefix(f"{self.root}/") in ("include", "lib", "lib64", _MULTIARCH)

    def _includes(self) -> list[str]:
        targets = (f"{target}/include" for target in _TARGETS)
        return [*self._below(*targets, "include"), f"{self.root}/extras/CUPTI/include", f"{self.root}/nvvm/include"]

    def _below(self, *folders: str) -> list[str]:
        return [f"{root}/{folder}" for root in self._roots for folder in folders]

    @functools.cached_property
    def _roots(self) -> list[str]:
        """Its own, and those of the parts that lie beside it."""
        if hpc_sdk := re.fullmatch(r"(.*)/cuda/(\d+\.\d+)", self.root):
            top, version = hpc_sdk.groups()
            return [self.root, f"{top}/math_libs/{version}", f"{top}/comm_libs/{version}/nccl"]
        if not (self.site_packages and self.product is Product.CUDA):
            return [self.root]
        # One environment may have wheels for two major versions, whose names tell them apart.
        wheels = (re.fullmatch(r"nvidia-(.+)-(cu\d+)", name) for name in self.packages())
        majors = {each[1].replace("-", "_"): each[2] for each in wheels if each}
        own = majors.get(os.path.basename(self.root), os.path.basename(self.root))
        beside = [own, *(name for name, major in majors.items() if major == own)]
        return list(dict.fromkeys([self.root, *(f"{self.site_packages}/nvidia/{name}" for name in beside)]))


def root_of(folder: str) -> str:
    """Of a folder of headers or libraries, if that were a toolkit's."""
    return re.sub(_BELOW_THE_ROOT, "", os.path.abspath(folder))


def holding(product: Product, folders: Iterable[str], system: System) -> Installation | None:
    """The first toolkit that one of the folders is in, or would be in."""
    candidates = (Installation(product, root, system) for root in dict.fromkeys(map(root_of, folders)))
    return next((each for each in candidates if each.exists), None)


def release_in(path: str, system: System) -> str:
    """The CUDA release of one of nvcc's tools. Not all of them have a --version."""
    found = re.search(_RELEASE, system.head(path, -1))
    return found[1].decode() if found else ""


def version_of_headers(product: Product, folder: str, system: System) -> str:
    if product is Product.ROCM:
        text = system.read_text(f"{folder}/hip/hip_version.h")
        return ".".join(re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR) +(\d+)", text))
    found = re.search(r"#define CUDART_VERSION +(\d+)", system.read_text(f"{folder}/cuda_runtime_api.h"))
    return f"{int(found[1]) // 1000}.{int(found[1]) % 1000 // 10}" if found else ""


def _rocm_folder_of(header: str) -> str:
    stem = re.sub(r"(_kernel|Xt)?\.h\Z", "", header)
    return {"roctx": "roctracer", "rocm_version": "rocm-core"}.get(stem, stem)
