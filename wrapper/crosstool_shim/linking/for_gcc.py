"""Links HIP and SYCL kernels apart, for a link that only gcc can finish."""

from __future__ import annotations

from collections.abc import Sequence

from crosstool_shim.args import gcc_parser
from crosstool_shim.args.model import Arg, leaves
from crosstool_shim.backends import choose
from crosstool_shim.binaries.contents import DeviceCode
from crosstool_shim.context import Context
from crosstool_shim.plan import Step
from crosstool_shim.toolchain import search

#: Each stands for a runtime, and clang's differs from the one that gcc's objects were built for.
_RUNTIME_FLAGS = ("--coverage", "-fprofile-arcs", "-fprofile-generate", "-fopenmp", "-fsanitize=", "-specs=")
_GPU_FLAGS = ("-fsycl", "-Xsycl", "-Xs", "-Xoffload-linker", "--hip-link")


def is_needed(code: DeviceCode, args: Sequence[Arg]) -> bool:
    return code.gcc_lto or any(arg.text.startswith(_RUNTIME_FLAGS) for arg in leaves(args))


def plan(code: DeviceCode, paths: list[str], args: list[Arg], context: Context) -> tuple[list[Step], list[Arg]]:
    """`paths` hold the kernels. Returns the device link, and the arguments for gcc."""
    given = [arg for arg in args if arg.text.startswith(_GPU_FLAGS)]
    if code.hip_relocatable is not None:
        family, output = search.ROCM, context.scratch.fresh_path("kernels.a")
        words = [
            "-fgpu-rdc",
            "--hip-link",
            "--emit-static-lib",
            *(f"--offload-arch={each}" for each in code.hip_relocatable),
        ]
    else:
        family, output = search.SYCL, context.scratch.fresh_path("kernels.o")
        words = ["-fsycl", "-fsycl-link"]
    device_link = [*gcc_parser.parse([*words, "-fPIC", *paths, "-o", output], origin="the link's inputs"), *given]
    reason = "Only gcc can link the host code, for its LTO objects or its runtimes, so the kernels are linked first."
    context.trace.translated("device-link", reason, given, [output])
    code.sycl_linked |= code.sycl
    code.hip_relocatable, code.sycl = None, False
    return choose.for_family(family, context).plan(device_link), [
        *(arg for arg in args if arg not in given),
        gcc_parser.make(output),
    ]
