"""Finds the part that is of another release than the compiler."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.installation import components, in_use, layout
from crosstool_shim.compilers.installation.components import Component
from crosstool_shim.compilers.installation.layout import Installation, Product
from crosstool_shim.compilers.link import inputs
from crosstool_shim.compilers.nvcc import toolkit
from crosstool_shim.util import process, versions

_TOOLS = ("cudafe++", "cicc", "ptxas", "fatbinary", "nvlink")
_CRT = "crt/host_config.h"
#: The major release whose headers make code call each.
_RELEASES_OF_SYMBOLS = {"cudaGetDeviceProperties_v2": "12", "hipGetDevicePropertiesR0600": "6"}


def tools(failure: Failure) -> Iterator[str]:
    """nvcc takes each from PATH, after its own folders."""
    own = in_use.of_compiler(failure.compiler, failure.context)
    if not own or own.product is not Product.CUDA:
        return
    profile = toolkit.dryrun_variables(process.ask([failure.compiler, "--dryrun", "-E", "-x", "cu", os.devnull]).text)
    folders = [profile.get("CICC_PATH", ""), *profile.get("PATH", failure.system.variable("PATH")).split(":")]
    for name in _TOOLS:
        paths = [os.path.abspath(f"{folder}/{name}") for folder in folders if folder]
        releases = (
            (path, layout.release_in(path, failure.system)) for path in paths if failure.system.is_executable(path)
        )
        path, release = next(releases, ("", ""))
        if not release or release == own.version:
            continue
        told = f"nvcc is from CUDA {own.version}, and its {name} from {release}: {path}."
        if path.startswith(f"{own.root}/") and own.root != "/usr":
            yield f"{told} {_pin(components.with_tool(name, own.product, own.version), own)}"
        elif right := next((path for path, release in releases if release == own.version), ""):
            yield f"{told} Put {os.path.dirname(right)} before {os.path.dirname(path)} on PATH."
        else:
            yield f"{told} It comes from PATH. {_pin(components.with_tool(name, own.product, own.version), own)}"


def headers(failure: Failure) -> Iterator[str]:
    if not (own := in_use.of_compiler(failure.compiler, failure.context)) or not own.version:
        return
    marker = "cuda_runtime_api.h" if own.product is Product.CUDA else "hip/hip_version.h"
    own_folder = own.header_folder(marker)
    for folder in filter(None, [*failure.include_folders, own_folder, "/usr/include"]):
        if release := layout.version_of_headers(own.product, folder, failure.system):
            told = (
                f"The compiler is from {own.product} {own.version}, and the runtime's headers from {release}: {folder}."
            )
            if release != own.version and os.path.realpath(folder) == os.path.realpath(own_folder):
                yield f"{told} {_pin(components.with_header(marker, own.product, own.version), own)}"
            elif release != own.version:
                yield f"{told} {_how_to_drop(folder, failure)}"
            break
    if own.product is Product.CUDA and (crt := components.with_header(_CRT, own.product, own.version)):
        for name, version in own.packages().items():
            if name.startswith(("nvidia-cuda-crt", "cuda-crt")) and not version.startswith(f"{own.version}."):
                yield f"nvcc is from CUDA {own.version}, and its own headers from {name} {version}. {_pin(crt, own)}"
                break


def link(failure: Failure) -> Iterator[str]:
    """Code runs on its own release's runtime and later ones of the same major version."""
    for linked in failure.installations():
        runtime = _runtime_of(failure, linked)
        if not runtime.version:
            continue
        if "Uncompress failed" in failure.text and versions.parse(runtime.version) < (12, 8):
            yield (
                f"An input has device code that a later CUDA has compressed, and this links with {runtime}.\n"
                f"Build that again with {runtime.version}, or link with its own toolkit, which SHIM_NVCC chooses."
            )
        for what, release in _needs(failure, runtime.product):
            needed, present = versions.parse(release), versions.parse(runtime.version)
            if needed[0] != present[0] or needed > present:
                setting = "SHIM_NVCC" if runtime.product is Product.CUDA else "SHIM_HIPCC"
                yield (
                    f"{what} was built with {runtime.product} {release}, and this links with {runtime}.\n"
                    f"Build that again with {runtime.version}, or choose {release} for the link, with -L or {setting}."
                )


def variables(failure: Failure) -> Iterator[str]:
    """Those that point at another toolkit than the compiler's. Build scripts make -I and -L of them."""
    if own := in_use.of_compiler(failure.compiler, failure.context):
        names = (
            *in_use.TOOLCHAINS[own.product].root_variables,
            "CPATH",
            "CPLUS_INCLUDE_PATH",
            "LIBRARY_PATH",
            "LD_LIBRARY_PATH",
        )
        for name in names:
            other = layout.holding(own.product, filter(None, failure.system.variable(name).split(":")), failure.system)
            if other and other.version not in ("", own.version):
                yield f"{name} leads to {other}, and the compiler is from {own}. Make them agree."


def _pin(component: Component | None, installation: Installation) -> str:
    return components.how_to_install(component, installation) if component else ""


def _how_to_drop(folder: str, failure: Failure) -> str:
    root = layout.root_of(folder)
    names = [name for toolchain in in_use.TOOLCHAINS.values() for name in toolchain.root_variables]
    for name in (*names, "CPATH"):
        if root in map(layout.root_of, filter(None, failure.system.variable(name).split(":"))):
            return f"{name} leads there. Set it to the compiler's own toolkit, or use the compiler in {root}."
    return f"Take that folder off the include path, or use the compiler in {root}."


def _runtime_of(failure: Failure, default: Installation) -> Installation:
    """A -L comes before the compiler's own folders."""
    names = ("-lcudart", "-lcudart_static") if default.product is Product.CUDA else ("-lamdhip64",)
    folders = inputs.given_folders(failure.job.args, failure.system)
    paths = filter(None, (inputs.find_library(name, folders, failure.system, static=False) for name in names))
    is_nvlinks = "nvlink" in failure.text
    return (
        default
        if is_nvlinks
        else layout.holding(default.product, map(os.path.dirname, paths), failure.system) or default
    )


def _needs(failure: Failure, product: Product) -> Iterator[tuple[str, str]]:
    """Each input that the messages blame, and the release that it needs."""
    text = failure.text
    if product is Product.CUDA:
        for path, number in re.findall(r"Input file '([^']+)' newer than toolkit \((\d+) vs", text):
            yield path, f"{int(number) // 10}.{int(number) % 10}"
        for each in inputs.files_of(failure.job.args, failure.system):
            # ptxas signs its code, which shows unless that is compressed.
            if os.path.basename(each.path) in text and (release := layout.release_in(each.path, failure.system)):
                yield each.path, release
    runtime = "cudart" if product is Product.CUDA else "amdhip64"
    for major, path in re.findall(rf"lib{runtime}\.so\.(\d+)[\d.]*, needed by (\S+),", text):
        yield path, major
    for symbol, major in _RELEASES_OF_SYMBOLS.items():
        if re.search(rf"undefined (reference to `|symbol: ){symbol}\b", text) and ("hip" in symbol) == (
            product is Product.ROCM
        ):
            yield f"The code that calls {symbol}", major
