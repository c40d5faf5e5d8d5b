"""AMD's hipcc."""

from __future__ import annotations

import os

from crosstool_shim.compilers.kind import Kind, Toolchain
from crosstool_shim.model.languages import Language
from crosstool_shim.util.system import System


def is_stock_script(path: str, system: System) -> bool:
    """ROCm's own Perl script, as opposed to someone's script in front of it."""
    real = system.real_path(path)
    return "hip" in os.path.basename(real) and system.is_file(os.path.join(os.path.dirname(real), "hipvars.pm"))


HIPCC = Kind(
    "hipcc",
    "hip.backend.Hip",
    commands=("hipcc",),
    program=r"hipcc(-[\d.]+|\.bin|\.pl)?",
    banner="HIP version",
    owns_script=is_stock_script,
    links=(Language.HIP,),
    runtime=Language.HIP,
)
ROCM = Toolchain(
    language=Language.HIP,
    title="HIP",
    setting="toolchain.hipcc",
    names=("hipcc",),
    program_variables=(),
    root_variables=("HIP_PATH", "ROCM_PATH", "ROCM_HOME", "ROCM_ROOT"),
    wheel_roots=("_rocm_sdk_devel", "_rocm_sdk_core"),
    system_roots=("/opt/rocm", "/opt/rocm-*", "/opt/rocm/hip", "/usr/lib64/rocm", "/usr"),
    install="apt-get install hipcc libamdhip64-dev rocm-device-libs",
)
