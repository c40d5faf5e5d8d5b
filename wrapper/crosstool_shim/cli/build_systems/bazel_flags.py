"""The flags and tools that Bazel's own toolchain would choose for a host compiler.

Its features come from Bazel's own `cc_toolchain_config`. The code that picks that rule's attributes can't be called:
it lives in another place in each release, and a workspace's committed files must suit them all. A test compares the
two toolchains' commands.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from crosstool_shim.util import files, process, programs
from crosstool_shim.util.scratch import Scratch
from crosstool_shim.util.system import System

#: Those that configure Bazel's own toolchain. repository.bzl.in lists them too.
VARIABLES = (
    *("BAZEL_COPTS", "BAZEL_CONLYOPTS", "BAZEL_CXXOPTS", "BAZEL_LINKOPTS", "BAZEL_LINKLIBS", "BAZEL_COMPILER"),
    *("BAZEL_USE_LLVM_NATIVE_COVERAGE", "BAZEL_LLVM_COV", "BAZEL_LLVM_PROFDATA", "GCOV", "AR", "CPLUS_INCLUDE_PATH"),
)
_WARNINGS = (
    *("-Wthread-safety", "-Wself-assign", "-Wunused-but-set-parameter", "-Wno-free-nonheap-object"),
    "-fcolor-diagnostics",
)
_TOOLS = ("ar", "cpp", "dwp", "gcov", "ld", "nm", "objcopy", "objdump", "strip", "c++filt", "llvm-cov", "llvm-profdata")
_TOOL_VARIABLES = {"ar": "AR", "gcov": "GCOV", "llvm-cov": "BAZEL_LLVM_COV", "llvm-profdata": "BAZEL_LLVM_PROFDATA"}
#: Bazel 7's own toolchain has C++14, which is too old for CUDA 13's libraries.
_STANDARD = "-std=c++17"
_LINKERS = ("lld", "gold")


def attributes(host: str, variables: Mapping[str, str], system: System, *, is_gnu: bool) -> dict[str, Any]:
    """Those of `cc_toolchain_config`. It runs the compiler several times."""

    def listed(name: str, default: str = "") -> list[str]:
        # Colons separate the flags, and `%` escapes the next character.
        return [re.sub("%(.)", r"\1", each) for each in re.findall(r"(?:%.|[^:])+", variables.get(name, default))]

    with Scratch() as scratch:
        files.write_atomically(source := scratch.path("empty.c"), b"int main(void) { return 0; }\n")

        def takes(*flags: str) -> bool:
            return not process.ask([host, "-Werror", *flags, "-x", "c", source, "-o", scratch.path("out")]).status

        warnings = [flag for flag in _WARNINGS if takes("-c", flag)]
        choices = (f"-fuse-ld={name}" for name in _LINKERS)
        linker = next(([flag] for flag in choices if takes(flag, "-Wl,--start-lib", "-Wl,--end-lib")), [])
    is_llvm_coverage = variables.get("BAZEL_USE_LLVM_NATIVE_COVERAGE") == "1"
    libraries = "-Wl,--push-state,-as-needed:-lstdc++:-Wl,--pop-state:-Wl,--push-state,-as-needed:-lm:-Wl,--pop-state"
    return {
        "compiler": variables.get("BAZEL_COMPILER", "gcc" if is_gnu else "clang"),
        "compile_flags": ["-fstack-protector", "-Wall", *warnings, "-fno-omit-frame-pointer", *listed("BAZEL_COPTS")],
        "conly_flags": listed("BAZEL_CONLYOPTS"),
        "cxx_flags": [*listed("BAZEL_CXXOPTS", _STANDARD), *(f"-I{each}" for each in listed("CPLUS_INCLUDE_PATH"))],
        "dbg_compile_flags": ["-g"],
        "opt_compile_flags": [
            "-g0",
            "-O2",
            "-D_FORTIFY_SOURCE=1",
            "-DNDEBUG",
            "-ffunction-sections",
            "-fdata-sections",
        ],
        "unfiltered_compile_flags": [
            "-fno-canonical-system-headers" if is_gnu else "-no-canonical-prefixes",
            "-Wno-builtin-macro-redefined",
            *(f'-D{name}="redacted"' for name in ("__DATE__", "__TIMESTAMP__", "__TIME__")),
        ],
        "coverage_compile_flags": ["-fprofile-instr-generate", "-fcoverage-mapping"]
        if is_llvm_coverage
        else ["--coverage"],
        "coverage_link_flags": ["-fprofile-instr-generate" if is_llvm_coverage else "--coverage"],
        "link_flags": [*linker, "-Wl,-no-as-needed", "-Wl,-z,relro,-z,now", *listed("BAZEL_LINKOPTS")],
        "link_libs": listed("BAZEL_LINKLIBS", libraries),
        "opt_link_flags": ["-Wl,--gc-sections"],
        "supports_start_end_lib": bool(linker),
        "tool_paths": _tool_paths(host, variables, system),
    }


def watched(host: str, system: System) -> list[str]:
    """The programs whose coming or going changes `attributes`."""
    folders = [os.path.dirname(host), os.path.dirname(os.path.realpath(host)), *programs.search_path(system)]
    names = [*_TOOLS, *(f"ld.{name}" for name in _LINKERS)]
    return [f"{folder}/{name}" for folder in dict.fromkeys(folders) for name in names]


def _tool_paths(host: str, variables: Mapping[str, str], system: System) -> dict[str, str]:
    names = {name: variables.get(_TOOL_VARIABLES.get(name, ""), name) for name in _TOOLS}
    found = {
        name: named if os.path.isabs(named) else programs.on_path(named, system, [os.path.dirname(host)])
        for name, named in names.items()
    }
    # Bazel wants most of them named. A missing one fails only the actions that use it.
    tools = {name: path or f"/usr/bin/{name}" for name, path in found.items() if path or name != "llvm-profdata"}
    return {**tools, "gcc": "wrapper", "parse_headers": "wrapper", "validate_static_library": "validate_static_library"}
