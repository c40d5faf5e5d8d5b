"""Where GPU toolchains are installed: by variables, conda, pip and system packages."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator

from crosstool_shim.errors import MissingTool
from crosstool_shim.settings.model import KEYS, Settings
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import programs
from crosstool_shim.toolchain.programs import Tool
from crosstool_shim.tuples import NamedTuple


class Family(NamedTuple):
    title: str
    setting: str
    names: tuple[str, ...]
    program_variables: tuple[str, ...]
    root_variables: tuple[str, ...]
    wheel_roots: tuple[str, ...]
    system_roots: tuple[str, ...]
    install: str


CUDA = Family(
    "CUDA",
    "toolchain.nvcc",
    ("nvcc",),
    ("CUDACXX",),
    ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR"),
    ("nvidia/cu*",),
    ("/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", "/opt/nvidia/hpc_sdk/*/*/compilers", "/usr/lib/cuda", "/usr"),
    "pip install nvidia-cuda-nvcc nvidia-cuda-cccl",
)
ROCM = Family(
    "HIP",
    "toolchain.hipcc",
    ("hipcc",),
    (),
    ("HIP_PATH", "ROCM_PATH", "ROCM_HOME", "ROCM_ROOT"),
    ("_rocm_sdk_devel", "_rocm_sdk_core"),
    ("/opt/rocm", "/opt/rocm-*", "/opt/rocm/hip", "/usr/lib64/rocm", "/usr"),
    "apt-get install hipcc libamdhip64-dev rocm-device-libs",
)
SYCL = Family(
    "SYCL",
    "toolchain.sycl",
    ("icpx", "compute++"),
    (),
    ("CMPLR_ROOT", "ONEAPI_ROOT", "DPCPP_ROOT", "COMPUTECPP_TOOLKIT_PATH", "COMPUTECPP_DIR", "ComputeCpp_DIR"),
    (),
    ("/opt/intel/oneapi/compiler/latest", "/opt/intel/oneapi/compiler/*", "/usr/local/computecpp", "/opt/computecpp"),
    "conda install -c conda-forge dpcpp_linux-64",
)
FAMILIES = (CUDA, ROCM, SYCL)
_BIN_FOLDERS = ("bin", "linux/bin", "compiler/latest/bin")


def find(family: Family, settings: Settings, names: tuple[str, ...] = ()) -> Tool:
    """The setting if there is one, and otherwise the first found. `names` narrows the search."""
    system = settings.system
    if named := settings.text(family.setting):
        origin = settings.origin(family.setting)
        inside = programs.usable(_programs_under(named, family.names), system) if "/" in named else iter(())
        return Tool(next(inside, None) or programs.require(named, origin, _remedy(family), system), f"set by {origin}")
    return discover(family, system, names)


def discover(family: Family, system: System, names: tuple[str, ...] = ()) -> Tool:
    for path, why in _candidates(family, names or family.names, system):
        if next(programs.usable([path], system), None):
            return Tool(path, why)
    variables = ", ".join(f"${name}" for name in (*family.program_variables, *family.root_variables, "CONDA_PREFIX"))
    raise MissingTool(
        f"cannot find {' or '.join(names or family.names)}, which {family.title} code needs.\n"
        f"Looked in {variables}, on PATH ({':'.join(programs.search_path(system))}), "
        f"in this Python's packages, and in {', '.join(family.system_roots)}.\n"
        f"{_remedy(family)} To install one: {family.install}"
    )


def _remedy(family: Family) -> str:
    return f"Set {KEYS[family.setting].variable}, or {family.setting} in shim.yaml, to the compiler's path."


def _candidates(family: Family, names: tuple[str, ...], system: System) -> Iterator[tuple[str, str]]:
    for variable in family.program_variables:
        if os.path.basename(path := system.variable(variable)) in names and "/" in path:
            yield path, f"named by ${variable}"
    for variable in family.root_variables:
        if root := system.variable(variable):
            yield from ((path, f"under ${variable}") for path in _programs_under(root, names))
    yield from ((f"{folder}/{name}", "first on PATH") for name in names for folder in programs.search_path(system))
    for root, why in _roots(family, system):
        yield from ((path, why) for path in _programs_under(root, names))


def _roots(family: Family, system: System) -> Iterator[tuple[str, str]]:
    if conda := system.variable("CONDA_PREFIX"):
        yield conda, "in the conda environment"
    yield sys.prefix, "in the shim's Python environment"
    packages = [folder for folder in sys.path if folder.endswith("-packages")]
    for prefix in filter(None, (system.variable("VIRTUAL_ENV"), conda)):
        packages += expand(f"{prefix}/lib/python3*/site-packages", system)
    for folder in packages:
        yield from (
            (root, "from a pip wheel") for wheel in family.wheel_roots for root in expand(f"{folder}/{wheel}", system)
        )
    yield from (
        (root, "in a usual system folder") for pattern in family.system_roots for root in expand(pattern, system)
    )


def _programs_under(root: str, names: tuple[str, ...]) -> list[str]:
    return [f"{root}/{folder}/{name}" for name in names for folder in _BIN_FOLDERS] + [f"{root}/{names[0]}"]


def expand(pattern: str, system: System) -> list[str]:
    """The paths that match, the highest version first."""
    head, star, tail = pattern.partition("*")
    if not star:
        return [pattern]
    folder, start = os.path.split(head)
    names = [name for name in system.listing(folder) if name.startswith(start)]
    names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)], reverse=True)
    return [path for name in names for path in expand(f"{folder}/{name}{tail}", system)]
