"""A compile in the words that clangd understands. It needs only those that shape the source's meaning."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.installation import in_use
from crosstool_shim.compilers.installation.layout import Product
from crosstool_shim.config import locate
from crosstool_shim.config.context import Context
from crosstool_shim.model.arguments import Arg, Dialect, Trait, leaves
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language

_WITH_A_VALUE = ("-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "--sysroot")
_SHAPING = (
    r"-stdlib=.*|-O[0-3s]?|-pthread|-f(no-)?(exceptions|rtti|gpu-rdc|char8_t|(un)?signed-char)"
    r"|-m(arch=.*|avx.*|sse.*|fma|f16c)"
)
#: gcc's alone.
_UNKNOWN_TO_CLANG = (
    r"-f(no-)?(canonical-system-headers|gnu-unique|keep-inline-dllexport|modules-ts|module-mapper=.*|deps-.*|tree-.*"
    r"|ipa-.*|fat-lto-objects|lifetime-dse.*|var-tracking.*|concepts-diag.*|strict-volatile-bitfields)|-specs=.*|-Werror"
)


def words_for(compiler: str, args: Sequence[Arg], language: str, context: Context) -> list[str]:
    """Without the source."""
    if language not in (Language.CUDA, Language.HIP):
        kept = (arg for arg in args if not (arg.is_input or arg.name == "-o" or arg.has(Trait.DEPFILE)))
        words = (word for arg in kept if not re.fullmatch(_UNKNOWN_TO_CLANG, arg.text) for word in arg.words)
        is_nvccs = any(arg.dialect is Dialect.NVCC for arg in args) or "nvcc" in os.path.basename(compiler)
        return ["clang++", *_shaping(args)] if is_nvccs else [compiler, *words, "-Wno-unknown-warning-option"]
    product = Product.CUDA if language == Language.CUDA else Product.ROCM
    toolkit = in_use.find(product, compiler, [], context, may_search=True)
    marks = ("cuda_runtime.h", "thrust/version.h") if product is Product.CUDA else ("hip/hip_runtime.h",)
    folders = dict.fromkeys(toolkit.header_folder(name) for name in marks) if toolkit else {}
    search = [word for folder in folders if folder not in ("", "/usr/include") for word in ("-isystem", folder)]
    named = " ".join(arg.text for arg in args if arg.has(Trait.ARCH))
    own = _for_cuda(named, Job(args)) if product is Product.CUDA else _for_hip(named)
    return ["clang++", "-std=c++17", *own, *_shaping(args), *search]


def _shaping(args: Sequence[Arg]) -> Iterator[str]:
    for arg in leaves(args):
        if arg.name in _WITH_A_VALUE and arg.value:
            yield from (f"{arg.name}={arg.value}",) if arg.name == "--sysroot" else (arg.name, arg.value)
        elif arg.name == "-std":
            yield f"-std={arg.value}"
        elif re.fullmatch(_SHAPING, arg.text):
            yield arg.text


def _for_cuda(named: str, job: Job) -> list[str]:
    """clang finds no toolkit that conda or pip has laid out, so it is told what it would have learnt from one."""
    # An older clangd refuses an architecture that it does not know, and parses for the host in any case.
    arch = min(max(map(int, re.findall(r"(?:sm|compute)_(\d+)", named)), default=75), 90)
    overlay = f"{locate.built_in_folder()}/overlays/clangd"
    words = ["-xcuda", f"--cuda-gpu-arch=sm_{arch}", "-nocudalib", "-nocudainc", "--no-cuda-version-check"]
    words += ["-Wno-unknown-cuda-version", "-Xclang", "-target-sdk-version=12.0", "-idirafter", overlay]
    words += ["-fgpu-rdc"] if job.relocatable else []
    return [*words, "-include", "__clang_cuda_runtime_wrapper.h"]


def _for_hip(named: str) -> list[str]:
    arch = next(iter(re.findall(r"gfx\w+", named)), "gfx906")
    # Older releases of HIP use a macro that newer ones of clang lack.
    width = f"-D__AMDGCN_WAVEFRONT_SIZE={64 if arch.startswith('gfx9') else 32}"
    words = ["-xhip", f"--offload-arch={arch}", "-nogpulib", "-nogpuinc", width, "-Wno-macro-redefined"]
    return [*words, "-Wno-deprecated-pragma", "-include", "__clang_hip_runtime_wrapper.h"]
