"""AMD's hipcc."""

from __future__ import annotations

from crosstool_shim.compilers.kind import Kind, Toolchain
from crosstool_shim.model.languages import Language

HIPCC = Kind(
    "hipcc",
    "hip.backend.Hip",
    commands=("hipcc",),
    program=r"hipcc(-[\d.]+|\.bin|\.pl)?",
    banner="HIP version",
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
    system_roots=(
        "/opt/rocm",
        "/opt/rocm/core",
        "/opt/rocm/core-*",
        "/opt/rocm-*",
        "/opt/rocm/hip",
        "/usr/lib64/rocm",
        "/usr",
    ),
    install="apt-get install hipcc libamdhip64-dev rocm-device-libs",
    other_names=("amdclang++",),
)
