"""NVIDIA's nvcc."""

from __future__ import annotations

from crosstool_shim.compilers.kind import Kind, Toolchain
from crosstool_shim.model.languages import Language

NVCC = Kind(
    "nvcc",
    "nvcc.backend.Nvcc",
    program=r"nvcc(-[\d.]+)?",
    commands=("nvcc",),
    banner="Cuda compilation tools",
    links=(Language.CUDA,),
    runtime=Language.CUDA,
)
CUDA = Toolchain(
    language=Language.CUDA,
    title="CUDA",
    setting="toolchain.nvcc",
    names=("nvcc",),
    program_variables=("CUDACXX",),
    root_variables=("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR"),
    wheel_roots=("nvidia/cu*",),
    system_roots=(
        "/usr/local/cuda",
        "/usr/local/cuda-*",
        "/opt/cuda",
        "/opt/nvidia/hpc_sdk/*/*/compilers",
        "/usr/lib/cuda",
        "/usr",
    ),
    install="pip install nvidia-cuda-nvcc nvidia-cuda-cccl",
    own_options=("-dlink", "-ptx", "-cubin", "-fatbin", "-optix-ir", "-ltoir", "-cuda", "-lib"),
)
