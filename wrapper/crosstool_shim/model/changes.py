"""The classes of built-in change, and each change that a back end or the link planner can make.

The rules in `flag_rules/` declare their classes likewise. docs/built-in-rules.md is made from both.
"""

from __future__ import annotations

from crosstool_shim.model.statistics import Statistic
from crosstool_shim.util.startup.tuples import NamedTuple


class ChangeClass(Statistic):
    """Why the shim may change a command."""

    REFUSED = "refused", "the tool is certain to refuse the command"
    LOST = "lost", "the tool would succeed, and lose what was written"
    FAILED = "failed", "the plain command has failed in this way"
    SETTING = "setting", "a setting or a rule of yours asks for it"
    SAME = "same", "the result is the same"
    TRANSLATION = "translation", "the shim chose the compiler, so there is no plain command"


class Declared(NamedTuple):
    """A translation comes at once where the shim chose the compiler. Before a named one, it waits for its `error`."""

    id: str
    kind: ChangeClass
    reason: str
    error: str = ""  # what it waits for, wherever its class is not certain
    is_about_flags: bool = True  # as opposed to the installation. A build system's test of a flag does not get it.


DECLARED: dict[str, Declared] = {}


def _declare(name: str, kind: ChangeClass, reason: str, error: str = "", *, of_flags: bool = True) -> Declared:
    DECLARED[name] = Declared(name, kind, reason, error, of_flags)
    return DECLARED[name]


_REFUSED, _LOST, _SETTING = ChangeClass.REFUSED, ChangeClass.LOST, ChangeClass.SETTING
_SAME, _TRANSLATION = ChangeClass.SAME, ChangeClass.TRANSLATION
_UNDEFINED = r"undefined (?:reference to|(?:hidden )?symbol:?) ?.?"

# Any compiler.
COMPILE_APART = _declare("compile-apart", _SAME, "Each source is compiled by itself, so that it can be cached.")
PREPROCESSOR_DEPFILE = _declare(
    "preprocessor-depfile", _SAME, "The driver's own flags write the same file, and can be cached."
)
LINK_INPUT = _declare("link-input", _REFUSED, "-x is not meant for objects and libraries.")
ONE_PASS = _declare("one-pass", _SETTING, "A rule gives this flag to one pass alone.", of_flags=False)
NO_DEVICE_PASS = _declare("no-device-pass", _SETTING, "It is for a device pass, and this compile has none.")
ONLY_ARCHS = _declare("only-archs", _SETTING, "toolchain.only_archs names the GPUs to build for.")

# nvcc.
HOST_FLAG = _declare("host-flag", _REFUSED, "nvcc passes a host compiler's flag on through -Xcompiler.", r"error")
LINKER_FLAG = _declare("linker-flag", _REFUSED, "nvcc passes a linker's flag on through -Xlinker.", r"error")
FORWARDED_TEXT = _declare(
    "forwarded-text", _LOST, "nvcc would forward this flag through a shell, as with $ORIGIN, or not act on it."
)
NVCC_SPELLING = _declare("nvcc-spelling", _REFUSED, "nvcc and the other compilers spell this differently.", r"error")
NVCC_QUOTING = _declare("nvcc-quoting", _REFUSED, "nvcc splits a value at commas and gives it to a shell.", r"error")
GCC_DEFAULT = _declare("gcc-default", _REFUSED, "For this flag of gcc's, gcc would use this name, and nvcc another.")
HOST_FLAG_COMMAS = _declare("host-flag-commas", _REFUSED, "nvcc would cut this flag at its commas.", r"error")
FUSED_WORDS = _declare("fused-words", _REFUSED, "The option and its value arrived as one word.")
LINKER_INPUT = _declare("linker-input", _REFUSED, "nvcc rejects an input whose suffix it does not know.")
LINKER_ORDER = _declare("linker-order", _LOST, "nvcc would move this away from the linker flags around it.")
NVCC_VARIABLES = _declare(
    "nvcc-variables", _SAME, "Its words are put on the command line, where the rules see them.", of_flags=False
)
NVCC_LINK = _declare(
    "nvcc-link",
    _REFUSED,
    "nvcc looks for its toolkit beside the name that it is called by, and this one is a link.",
    r"No such file|not found|cannot find -l|nvlink",
    of_flags=False,
)
HOST_COMPILER = _declare(
    "host-compiler",
    _REFUSED,
    "nvcc can't work with the host compiler that it would start.",
    r"unsupported (GNU|clang) version|No such file or directory\nnvcc fatal|/include/.*error",
    of_flags=False,
)
PINNED_HOST = _declare("pinned-host", _SETTING, "A setting or a rule names the host compiler.", of_flags=False)
SAME_HOST = _declare(
    "same-host", _SAME, "nvcc is told once, and directly, of the host compiler that it would reach.", of_flags=False
)

# hipcc, clang and the SYCL compilers.
HIPCC_QUOTING = _declare(
    "hipcc-quoting", _LOST, "hipcc would hand this to a shell unquoted.", r"(?i)error|No such file"
)
HIP_OBJECT_AFTER_SOURCE = _declare(
    "hip-object-after-source", _REFUSED, "hipcc would read an object after a source as source too."
)
XCOMPILER_LIST = _declare("xcompiler-list", _LOST, "clang would ignore the flags inside nvcc's -Xcompiler.")
ONE_LISTING = _declare(
    "one-listing",
    _TRANSLATION,
    "clang can't put the dependencies of several passes in one file, so the shim lists them.",
    r"clang-offload-bundler.*: error|generating multiple output files",
)
TWO_PASSES = _declare("two-passes", _LOST, "The SYCL driver would keep -D and -O from the host compiler.")
COMPUTECPP_FSYCL = _declare("computecpp-fsycl", _REFUSED, "compute++ has no -fsycl, which only chose it.")

# Links.
DEVICE_LINK = _declare(
    "device-link",
    _TRANSLATION,
    "An input holds relocatable code, which needs a device link.",
    _UNDEFINED + "(__cudaRegisterLinkedBinary|__hip_fatbin|__hip_gpubin)",
    of_flags=False,
)
GPU_RUNTIME = _declare(
    "gpu-runtime",
    _TRANSLATION,
    "An input holds device code, which needs its runtime.",
    _UNDEFINED + "(_*cuda|_*hip|_*sycl|_ZN4sycl|cl::sycl|_ZN2cl4sycl)",
    of_flags=False,
)
HIP_DEVICE_LINK = _declare(
    "hip-device-link",
    _TRANSLATION,
    "An input holds relocatable HIP code, which must be linked for its GPUs.",
    _UNDEFINED + "__hip_(fatbin|gpubin)",
    of_flags=False,
)
LINK_DRIVER = _declare(
    "link-driver",
    _TRANSLATION,
    "The link holds kernels that the host compiler leaves out.",
    _UNDEFINED + "__hip_(fatbin|gpubin)",
    of_flags=False,
)
TOOLKIT_LIBRARY = _declare(
    "toolkit-library",
    _TRANSLATION,
    "The linker does not find a library that the toolkit has.",
    r"(cannot find|unable to find library|library not found:?) -l",
    of_flags=False,
)
CUDA_HOST_LTO = _declare(
    "cuda-host-lto",
    ChangeClass.FAILED,
    "Every CUDA object defines fatbinData in assembly, so the link-time optimiser must take each by itself.",
    "symbol .fatbinData. is already defined",
    of_flags=False,
)
DEVICE_LINK_ARCHS = _declare(
    "device-link-archs", _LOST, "The link would leave out kernels that were built for other architectures."
)
OFFLOAD_LINK = _declare(
    "offload-link", _LOST, "Only clang's offload linker keeps these kernels. Any other link succeeds without them."
)
HIP_ARCHIVE = _declare(
    "hip-archive",
    _LOST,
    "hipcc finds kernels only in a regular archive that is named by its path.",
    _UNDEFINED + "__hip_(fatbin|gpubin)",
)
SYCL_LINK = _declare("sycl-link", _LOST, "An input holds SYCL kernels, which only icpx's link with -fsycl keeps.")

# Only where the shim chooses the compiler.
LANGUAGE = _declare("language", _TRANSLATION, "The source's language has chosen the compiler.")
NVCC_ONLY = _declare("nvcc-only", _TRANSLATION, "Only nvcc has this flag, and nvcc does not run here.")
DEVICE_ONLY = _declare("device-only", _TRANSLATION, "Only a GPU compiler has this flag, and none runs here.")
NO_LLVM_LTO = _declare("no-llvm-lto", _TRANSLATION, "gcc links this project, and can't read LLVM's bitcode.")
SYCL_ARCHIVE = _declare(
    "sycl-archive", _TRANSLATION, "An archive of linked SYCL kernels suits any linker, if taken whole."
)
COMPUTECPP_HEADERS = _declare("computecpp-headers", _TRANSLATION, "ComputeCpp does not add its own headers.")
COMPUTECPP_LINK = _declare("computecpp-link", _TRANSLATION, "The host compiler links ComputeCpp's objects.")
WRAPPER_OPTION = _declare("wrapper-option", _TRANSLATION, "Kokkos's nvcc_wrapper reads it so.")
WRAPPER_DEFAULT = _declare("wrapper-default", _TRANSLATION, "Kokkos's nvcc_wrapper adds these.")
BAZEL_PROBE = _declare("bazel-probe", _TRANSLATION, "Bazel allows only the folders that this shows.")
BAZEL_WORKING_FOLDER = _declare(
    "bazel-working-folder", _SETTING, "With this as the working folder, no sandbox's path enters the object."
)
