"""A header, a library or a tool was not found: it lies elsewhere in the toolkit, or its package is not installed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.installation import components, in_use, tables
from crosstool_shim.compilers.installation.components import Component
from crosstool_shim.compilers.installation.layout import Installation, Product
from crosstool_shim.compilers.link import inputs
from crosstool_shim.model.arguments import values_of
from crosstool_shim.model.languages import Language
from crosstool_shim.util import process, versions

_CRASH = (
    r"internal compiler error|Internal Compiler Error|Segmentation fault|died due to signal (?!9|15|2\b)\d+"
    r"|PLEASE submit a bug report|LLVM ERROR|Illegal instruction|\[signal (?:4|6|7|8|11)\]|\[exit 13[2-69]\]"
)
_BROKEN_TOOL = (
    r"cannot execute '[^'\n]+'|error trying to exec '[^'\n]+'|error while loading shared libraries: [^:\n]+"
    r"|version `GLIBC[^'\n]+' not found|cannot find '?(?:ld|S?crt\w*\.o|libgcc\w*\.a)\b"
    r"|Can't locate \S+\.pm|Can't exec |invalid linker name"
)
#: Such a line may quote anything.
_ABOUT_THE_SOURCE = r"\s|.*(:\d+|\(\d+\)): (error|warning|note)\b"
_MARKERS = ("cuda_runtime_api.h", "hip/hip_version.h")
_TOOLKIT_NAME = r"cuda(?!\w*/)|nv[A-Z_a-z]|hip[/A-Z_a-z]|roc(?!k)"
_COMPILERS_LIBRARIES = (
    "stdc++",
    "c++",
    "c++abi",
    "gcc",
    "gcc_s",
    "c",
    "m",
    "rt",
    "dl",
    "pthread",
    "gomp",
    "omp",
    "atomic",
    "sycl",
)
_COMPILERS_HEADERS = (
    "bits/*",
    "gnu/*",
    "asm/*",
    "sycl/*",
    "CL/sycl*",
    "omp.h",
    "features.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "math.h",
    "string.h",
)
_CXX_HEADERS = (
    "cmath",
    "cstdlib",
    "cstdio",
    "cstddef",
    "cstdint",
    "new",
    "iostream",
    "string",
    "vector",
    "type_traits",
    "utility",
)


def header_in_toolkit(failure: Failure) -> str:
    for name in failure.missing_headers:
        for installation in _installations_for(name, failure):
            if folder := installation.header_folder(name):
                # The toolkit's own folder comes before /usr/include, which may hold another toolkit.
                return f"{'-idirafter' if installation.is_shared(folder) else '-isystem'}\0{folder}"
    return ""


def device_libraries(failure: Failure) -> str:
    installation = failure.installation(Product.ROCM)
    llvm = failure.facts.fact("host_version", failure.job).partition(".")[0]
    return installation.device_libraries(llvm) if installation else ""


def hip_platform(failure: Failure) -> str:
    """An older macro for it, or else the variable, tells which. With neither, hipcc's own choice is AMD too."""
    macros = " ".join(values_of(failure.job.args, "-D"))
    if "__HIP_PLATFORM_AMD__" in macros or "__HIP_PLATFORM_NVIDIA__" in macros:
        return ""
    by_variable = failure.system.variable("HIP_PLATFORM").startswith("nv") and "__HIP_PLATFORM_HCC__" not in macros
    is_nvidias = "__HIP_PLATFORM_NVCC__" in macros or by_variable or failure.products == [Product.CUDA]
    return f"-D__HIP_PLATFORM_{'NVIDIA' if is_nvidias else 'AMD'}__"


def package(failure: Failure) -> str:
    for product in failure.products:
        if any(_components(failure, product)) and (installation := failure.installation(product)):
            for file, component in _absent(failure, installation):
                return _told(file, component, installation)
    return ""


def core_packages(installation: Installation) -> Iterator[str]:
    """Those that nearly every build needs."""
    for header in ("cuda_runtime_api.h", "crt/host_config.h", "nv/target", "hip/hip_runtime_api.h"):
        component = components.with_header(header, installation.product, installation.version)
        if component and not installation.header_folder(header):
            yield _told(header, component, installation)


def _told(file: str, component: Component, installation: Installation) -> str:
    how = components.how_to_install(component, installation)
    return f"{file} is part of {component.name}, which {installation} lacks. {how}"


def toolkit(failure: Failure) -> str:
    if failure.is_configure_probe:
        return ""
    for product in Product:
        for file in _components(failure, product):
            if product not in failure.products:
                is_shared = any(_components(failure, failure.products[0]))
                return "" if is_shared else _of_the_other_maker(file, product)
            if failure.installation(product):
                return ""
            toolchain = in_use.TOOLCHAINS[product]
            named = (each for each in failure.named_folders if product.lower() in each)
            stale = [f"The command names {each}, which does not exist." for each in named if not os.path.exists(each)]
            remedy = f"Set {toolchain.root_variables[0]} to its folder, or install it: {toolchain.install}"
            return "\n".join(
                [f"{file} is part of {product}, and no {product} that fits was found.", *stale[:1], remedy]
            )
    return ""


def standard_library(failure: Failure) -> str:
    """clang takes the newest gcc's folder, also where only that gcc's C parts are installed."""
    chooses = [arg.text for arg in failure.job.args if arg.text.startswith(("--gcc-", "--sysroot", "-stdlib="))]
    if "-stdlib=libc++" in chooses or failure.job.names & {"-nostdinc", "-nostdinc++", "-nostdlibinc"}:
        return ""
    is_cxx = failure.facts.languages(failure.job) != {Language.C}
    if not (is_cxx and ({*_CXX_HEADERS} & {*failure.missing_headers} or "stdc++" in failure.missing_libraries)):
        return ""
    answer = process.ask([failure.facts.fact("host", failure.job), *chooses, "-v"]).text
    if not (chosen := re.search(r"Selected GCC installation: (.*)", answer)):
        return ""
    folder = os.path.normpath(chosen[1])
    if _has_cxx_library(folder, failure):
        return ""
    version = os.path.basename(folder).partition(".")[0]
    told = f"clang has chosen gcc {version} in {folder}, which has no C++ library."
    told += f" This installs it:\n  sudo apt-get install libstdc++-{version}-dev"
    whole = [
        each
        for each in search.expand(f"{os.path.dirname(folder)}/*", failure.system)
        if _has_cxx_library(each, failure)
    ]
    has_option = versions.parse(failure.facts.fact("host_version", failure.job)) >= (16,)
    return f"{told}\nOr add --gcc-install-dir={whole[0]}" if whole and has_option else told


def stale_variable(failure: Failure) -> str:
    """Only one whose value is in the messages is the cause."""
    for name, value, lacks in stale_variables(failure):
        if value in failure.text or (name.endswith("DEVICE_LIB_PATH") and "device library" in failure.text):
            return f"{name} is {value}, which {lacks}. Unset it, or set it to the folder of the toolkit in use."
    return ""


def stale_variables(failure: Failure) -> Iterator[tuple[str, str, str]]:
    system = failure.system
    needs = {
        Product.CUDA: {
            **dict.fromkeys(in_use.TOOLCHAINS[Product.CUDA].root_variables, ("include", "targets", "bin/nvcc")),
            "CICC_PATH": ("cicc",),
        },
        Product.ROCM: {
            **dict.fromkeys(("ROCM_PATH", "HIP_PATH", "ROCM_HOME"), ("include/hip", "llvm/bin/clang", "bin/hipcc")),
            **dict.fromkeys(("DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH"), ("ockl.bc",)),
            "HIP_CLANG_PATH": ("clang", "clang++"),
        },
    }
    for product in failure.products:
        for name, marks in needs[product].items():
            if (value := system.variable(name)) and not any(system.exists(f"{value}/{mark}") for mark in marks):
                yield name, value, f"has no {marks[0]}" if system.exists(value) else "does not exist"


def toolchain_fault(failure: Failure) -> str:
    """As opposed to an error in the user's code, or a header or library of the user's own that is missing."""
    said = "\n".join(line for line in failure.text.splitlines() if not re.match(_ABOUT_THE_SOURCE, line))
    if re.search(_CRASH, said):
        return "the compiler has crashed"
    if re.search(_BROKEN_TOOL, said) or (failure.missing_tools and not failure.errors) or "doesn't exist!" in said:
        return "a part of the toolchain can't be run or found"
    if failure.is_configure_probe:
        return ""  # It asks for what may well be missing.
    for name in failure.missing_headers:
        is_compilers = name in _CXX_HEADERS or tables.matches(name, _COMPILERS_HEADERS)
        if is_compilers or _is_wanted_by_the_toolchain(name, failure):
            return f"the toolchain's header {name} is missing"
    named = [word for _, word in inputs.named(failure.job.args, failure.system) if word.startswith("-l")]
    for name in failure.missing_libraries:
        if name in _COMPILERS_LIBRARIES or re.match(_TOOLKIT_NAME, name) or not any(name in each for each in named):
            return f"the toolchain's library {name} is missing"
    return ""


def _is_wanted_by_the_toolchain(header: str, failure: Failure) -> bool:
    found = re.search(rf"(?m)^([^:(\n]+)[:(][^\n]*error[^\n]*{re.escape(header)}", failure.text)
    includer = os.path.abspath(found[1]) if found else ""
    if re.search(r"/include/c\+\+/|/lib/(gcc|clang)/", includer):
        return True
    folders = filter(None, (each.header_folder(marker) for each in failure.installations() for marker in _MARKERS))
    return any(
        includer.startswith(f"{folder}/hip/" if folder == "/usr/include" else f"{folder}/") for folder in folders
    )


def _of_the_other_maker(file: str, product: Product) -> str:
    if product is Product.CUDA:
        return f"{file} is part of CUDA, and this compiles for AMD. hipify-perl turns the source into HIP."
    return f"{file} is part of ROCm, and this compiles for CUDA. Use hipcc, with HIP_PLATFORM=nvidia for NVIDIA's GPUs."


def _has_cxx_library(gcc_folder: str, failure: Failure) -> bool:
    headers = f"{gcc_folder}/../../../../include/c++/{os.path.basename(gcc_folder)}/cmath"
    has_headers = failure.system.exists(headers) or failure.system.exists(f"{gcc_folder}/include/c++/cmath")
    return has_headers and (
        "stdc++" not in failure.missing_libraries or failure.system.exists(f"{gcc_folder}/libstdc++.so")
    )


def _installations_for(header: str, failure: Failure) -> Iterator[Installation]:
    products = (product for product in failure.products if components.with_header(header, product))
    return filter(None, map(failure.installation, products))


def _components(failure: Failure, product: Product) -> Iterator[str]:
    """The missing files that are the product's."""
    yield from (name for name in failure.missing_headers if components.with_header(name, product))
    yield from (f"-l{name}" for name in failure.missing_libraries if components.with_library(name, product))
    yield from (name for name in failure.missing_tools if components.with_tool(name, product))


def _absent(failure: Failure, installation: Installation) -> Iterator[tuple[str, Component]]:
    """A header that is missing from a package which is there was misspelt, removed, or added in a later release."""
    release = installation.product, installation.version
    for name in failure.missing_headers:
        if (row := components.with_header(name, *release)) and not installation.header_folder(row.headers[0]):
            yield name, row
    for name in failure.missing_libraries:
        if (row := components.with_library(name, *release)) and not installation.library(name):
            yield f"-l{name}", row
    for name in failure.missing_tools:
        if (row := components.with_tool(name, *release)) and not installation.tool(name):
            yield name, row
