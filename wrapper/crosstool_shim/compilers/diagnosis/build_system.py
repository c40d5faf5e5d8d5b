"""Which build a command is part of, so that advice can name that build's own settings."""

from __future__ import annotations

from crosstool_shim.config import installers
from crosstool_shim.config.context import Context
from crosstool_shim.model.arguments import values_of
from crosstool_shim.model.job import Job
from crosstool_shim.util.startup.tuples import NamedTuple

#: pip's, uv's and build's. With no isolation and an old setup.py, only the folder tells.
_INSTALLER_VARIABLES = ("PIP_BUILD_TRACKER", "_PYPROJECT_HOOKS_BUILD_BACKEND", "PEP517_BUILD_BACKEND", "UV")


class BuildOptions(NamedTuple):
    """Each fits into a sentence: "Run fewer compiles at once with ...", "Choose architectures with ..."."""

    fewer_jobs: str
    cuda_archs: str = "the build's -gencode flags"
    hip_archs: str = "the build's --offload-arch flags"


_CMAKE = BuildOptions(
    "cmake --build --parallel 2, or a lower -j",
    "-DCMAKE_CUDA_ARCHITECTURES",
    "-DCMAKE_HIP_ARCHITECTURES or -DGPU_TARGETS",
)


def of(job: Job, context: Context) -> BuildOptions:
    system, cwd, output = context.system, context.base_dirs.cwd, job.output or ""
    is_pytorchs = any(macro.startswith("TORCH_EXTENSION_NAME") for macro in values_of(job.args, "-D"))
    is_cmakes = "CMakeFiles/" in output or system.exists("CMakeCache.txt") or system.is_folder("CMakeFiles")
    is_mesons = system.is_folder("meson-private")
    is_installers = (
        any(map(system.variable, _INSTALLER_VARIABLES)) or installers.unpacked_source(cwd) or "build/temp." in output
    )
    if context.settings.has_sandbox_root or output.startswith("bazel-out/"):
        return BuildOptions(
            "--jobs=2", "--@rules_cuda//cuda:archs or HERMETIC_CUDA_COMPUTE_CAPABILITIES", "TF_ROCM_AMDGPU_TARGETS"
        )
    if system.variable("CONDA_BUILD"):
        return BuildOptions("CPU_COUNT=2 and MAX_JOBS=2", "CUDAARCHS or TORCH_CUDA_ARCH_LIST")
    if is_installers and is_cmakes:
        archs = (f"CMAKE_ARGS=-DCMAKE_{language}_ARCHITECTURES=..." for language in ("CUDA", "HIP"))
        return BuildOptions("CMAKE_BUILD_PARALLEL_LEVEL=2 and MAX_JOBS=2 in the environment", *archs)
    if is_installers and is_mesons:
        return BuildOptions("pip's -Ccompile-args=-j2")
    if is_cmakes:
        return _CMAKE
    if is_pytorchs or is_installers:
        return BuildOptions("MAX_JOBS=2 in the environment", "TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH")
    if system.variable("CARGO_MANIFEST_DIR"):
        return BuildOptions("cargo's --jobs 2")
    if is_mesons:
        return BuildOptions("meson compile -j 2", "-Dcuda_args")
    return BuildOptions("a lower -j for make" if system.variable("MAKELEVEL") else "a lower -j")
