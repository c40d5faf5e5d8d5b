"""Which toolkit a command uses. A repair takes files from that one alone."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.compilers.detect import identify, search
from crosstool_shim.compilers.hip import ROCM, rocm
from crosstool_shim.compilers.installation import layout
from crosstool_shim.compilers.installation.layout import Installation, Product
from crosstool_shim.compilers.nvcc import CUDA, toolkit
from crosstool_shim.config.context import Context
from crosstool_shim.model.languages import Language
from crosstool_shim.util.errors import MissingTool

TOOLCHAINS = {Product.CUDA: CUDA, Product.ROCM: ROCM}
_PRODUCTS = {Language.CUDA: Product.CUDA, Language.HIP: Product.ROCM}
_DEBIAN_BIN = "/usr/lib/nvidia-cuda-toolkit/bin"


def find(
    product: Product, compiler: str, folders: Sequence[str], context: Context, *, may_search: bool
) -> Installation | None:
    """The compiler's own, else the one that the command's `folders` are in, else the one that the shim would choose."""
    own = of_compiler(compiler, context)
    if own and own.product is product:
        return own
    if named := layout.holding(product, folders, context.system):
        return named
    found = _chosen(product, context) if may_search else None
    # A command that names /usr/local/cuda-11.8 means that release, although it is not there.
    meant = re.findall(rf"/{product.lower()}[-/](\d+(?:\.\d+)?)", " ".join(folders))
    return found if found and all(f"{found.version}.".startswith(f"{each}.") for each in meant) else None


def of_compiler(path: str, context: Context) -> Installation | None:
    """None for a compiler that is no part of a toolkit."""
    system, runtime = context.system, identify.kind_of(path, context.memo).runtime
    product = _PRODUCTS.get(runtime) if runtime else None
    if product is Product.CUDA:
        cuda = toolkit.toolkit(path, context.memo)
        root = "/usr" if cuda.bin == _DEBIAN_BIN else os.path.dirname(os.path.abspath(cuda.bin))
        return Installation(product, root, system, cuda.version)
    if product is Product.ROCM:
        hip = rocm.installation(path, context.memo)
        root = layout.root_of(os.path.dirname(hip.runtime)) if hip.runtime else _two_up(system.real_path(path))
        return Installation(product, root, system, hip.version)
    if os.path.basename(path).startswith("amdclang") and (root := rocm.root_of(path, system)):
        return Installation(Product.ROCM, root, system)
    return None


def _chosen(product: Product, context: Context) -> Installation | None:
    toolchain, system = TOOLCHAINS[product], context.system
    is_set = context.settings.text(toolchain.setting) or any(map(system.variable, toolchain.program_variables))
    # These may name a toolkit that has no compiler.
    roots = filter(None, map(system.variable, toolchain.root_variables))
    if not is_set and (named := layout.holding(product, roots, system)):
        return named
    try:
        return of_compiler(search.find(toolchain, context.settings).path, context)
    except MissingTool:
        others = () if is_set else (root for root, _ in search.roots(toolchain, system))
        return layout.holding(product, others, system)


def _two_up(path: str) -> str:
    return os.path.dirname(os.path.dirname(path))
