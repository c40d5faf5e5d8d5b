"""The SYCL compilers: Intel's icpx and Codeplay's ComputeCpp."""

from __future__ import annotations

from collections.abc import Sequence

from crosstool_shim.compilers.kind import Kind, Toolchain
from crosstool_shim.model.languages import Language


def _intel_version(values: Sequence[str]) -> str:
    """20250301 is 2025.3.1."""
    (number,) = values
    return f"{number[:4]}.{int(number[4:6] or 0)}.{int(number[6:] or 0)}"


ICPX = Kind(
    "icpx",
    "sycl.icpx.Icpx",
    commands=("icx", "icpx", "dpcpp"),
    macros=("__INTEL_LLVM_COMPILER",),
    version_from=_intel_version,
    links=(Language.SYCL,),
    runtime=Language.SYCL,
)
COMPUTECPP = Kind(
    "computecpp",
    "sycl.computecpp.ComputeCpp",
    program=r"compute\+\+",
    banner="ComputeCpp",
    commands=("compute++",),
    leaves_links_to_host=True,
)
SYCL = Toolchain(
    language=Language.SYCL,
    title="SYCL",
    setting="toolchain.sycl",
    names=("icpx", "compute++"),
    program_variables=(),
    root_variables=(
        "CMPLR_ROOT",
        "ONEAPI_ROOT",
        "DPCPP_ROOT",
        "COMPUTECPP_TOOLKIT_PATH",
        "COMPUTECPP_DIR",
        "ComputeCpp_DIR",
    ),
    wheel_roots=(),
    system_roots=(
        "/opt/intel/oneapi/compiler/latest",
        "/opt/intel/oneapi/compiler/*",
        "/usr/local/computecpp",
        "/opt/computecpp",
    ),
    install="conda install -c conda-forge dpcpp_linux-64",
)
