"""Plans a link so that no kernel is lost: the driver, a device link where one is due, and the runtimes."""

from __future__ import annotations

import os

from crosstool_shim.compilers import choose
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.hip import ROCM
from crosstool_shim.compilers.hip import linking as hip
from crosstool_shim.compilers.kind import Toolchain
from crosstool_shim.compilers.link import toolkit_libraries
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.compilers.nvcc import linking as cuda
from crosstool_shim.compilers.sycl import SYCL
from crosstool_shim.compilers.sycl import linking as sycl
from crosstool_shim.model.arguments import Arg, leaves
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Step
from crosstool_shim.util.errors import MissingTool, UserError

#: Each stands for a runtime, and clang's differs from the one that gcc's objects were built for.
_GCC_RUNTIME_FLAGS = ("--coverage", "-fprofile-arcs", "-fprofile-generate", "-fopenmp", "-fsanitize=", "-specs=")
_DEVICE_LINK_FLAGS = ("-fsycl", "-Xsycl", "-Xs", "-Xoffload-linker", "--hip-link")


def plan(link: Link) -> list[Step]:
    if Job(link.args).names & {"-r", "-lib"}:
        return link.driver.plan(link.args)  # The result is an input again, and keeps its sections.
    steps = _link_kernels_first(link) if _only_gcc_can_finish(link) else []
    job = Job(link.args)
    _choose_driver(link, job)
    if Language.CUDA in link.driver.kind.links:
        toolkit_libraries.mend(link)
        return link.driver.plan([*link.args, *cuda.missing_archs(link, job)])
    steps += cuda.device_link(link)
    hip.keep_kernels(link, job)
    sycl.keep_kernels(link, job)
    # libtool names the C library's closing objects itself, and they must stay last.
    end = next((position for position, arg in enumerate(link.args) if _is_closing_object(arg)), len(link.args))
    link.args[end:end] = _runtimes(link)
    toolkit_libraries.mend(link)
    if link.code.llvm_offload and link.driver.kind.is_gnu:
        link.trace.warn("warning: an input holds offload code that gcc leaves out. Link with clang++ --offload-link.")
    return [*steps, *link.driver.plan(link.args)]


def _is_closing_object(arg: Arg) -> bool:
    return arg.is_input and os.path.basename(arg.words[0]).startswith("crtend")


def _only_gcc_can_finish(link: Link) -> bool:
    code = link.code
    has_hip_or_sycl_alone = (code.hip_relocatable is not None) != code.sycl
    if not (link.driver.kind.is_gnu and has_hip_or_sycl_alone):
        return False
    return code.gcc_lto or any(arg.text.startswith(_GCC_RUNTIME_FLAGS) for arg in leaves(link.args))


def _link_kernels_first(link: Link) -> list[Step]:
    """A device link of HIP or SYCL code, whose output gcc can take."""
    code = link.code
    held = [(each.path, found) for each, found in link.contents]
    held += [(path, backend.device_code(job)) for path, backend, job in link.compiled]
    paths = link.opened([path for path, found in held if found.sycl or found.hip_relocatable is not None])
    if code.sycl:
        toolchain, name, words = SYCL, "kernels.o", sycl.DEVICE_LINK_FLAGS
    else:
        toolchain, name, words = ROCM, "kernels.a", hip.device_link_flags(code)
    output = link.context.scratch.fresh_path(name)
    given = [arg for arg in link.args if arg.text.startswith(_DEVICE_LINK_FLAGS)]
    reason = "Only gcc can link the host code, for its LTO objects or its runtimes, so the kernels are linked first."
    link.trace.translated("device-link", reason, given, [output])
    code.sycl_linked |= code.sycl
    code.hip_relocatable, code.sycl = None, False
    link.args = [*(arg for arg in link.args if arg not in given), gcc_parser.make(output)]
    return choose.for_toolchain(toolchain, link.context).plan([*parse([*words, "-fPIC", *paths, "-o", output]), *given])


def _choose_driver(link: Link, job: Job) -> None:
    code, kind, routed = link.code, link.driver.kind, link.driver.routed
    needs_hip = code.hip_relocatable is not None
    needs_sycl = code.sycl or (routed and job.is_sycl and not code.computecpp)
    present = {kind.name: Language.CUDA in kind.links, "relocatable HIP code": needs_hip, "SYCL code": needs_sycl}
    rivals = [name for name, is_present in present.items() if is_present]
    if len(rivals) > 1:
        raise UserError(
            f"conflict: this link mixes {' and '.join(rivals)}, and no one driver keeps the kernels of both.\n"
            "Link one part into a shared library first."
        )
    if needs_hip and (Language.HIP not in kind.links or routed):
        _switch_driver(link, ROCM, "relocatable HIP code")
    elif needs_sycl and (Language.SYCL not in kind.links or (routed and kind.runtime is not Language.SYCL)):
        _switch_driver(link, SYCL, "SYCL code")


def _switch_driver(link: Link, toolchain: Toolchain, what: str) -> None:
    old = link.driver.tool.path
    try:
        chosen = choose.for_toolchain(toolchain, link.context)
    except MissingTool as error:
        raise MissingTool(f"this link holds {what}, which {old} would leave out.\n{error}") from None
    if chosen.kind.leaves_links_to_host:
        link.code.computecpp = True
        return
    reason = f"The link holds {what}, which the host compiler leaves out."
    link.trace.translated("link-driver", reason, [gcc_parser.make(old)], [chosen.tool.path])
    link.driver = chosen


def _runtimes(link: Link) -> list[Arg]:
    """The libraries that the device code needs, where the command does not name them."""
    job, code, driver = Job(link.args), link.code, link.driver
    # A library that links without its runtime may mean to take it from the program.
    if job.names & {"-nostdlib", "-nodefaultlibs", "-shared"} and not driver.routed:
        return []
    words: list[str] = []
    for title, is_needed, flags_for in (
        ("CUDA", code.cuda, cuda.runtime),
        ("HIP", code.hip and driver.kind.runtime is not Language.HIP, hip.runtime),
        ("SYCL", code.sycl_linked and driver.kind.runtime is not Language.SYCL, sycl.runtime),
        ("ComputeCpp", code.computecpp, sycl.computecpp_runtime),
    ):
        try:
            added = flags_for(link, job) if is_needed else []
        except MissingTool:
            added = []  # The link may have it by another route. If not, the advice says what to set.
        if added and "++" not in os.path.basename(driver.tool.path) and driver.kind.is_general:
            added.append("-lstdc++")
        if added and job.names & {"-nostdlib", "-nodefaultlibs"}:
            added.append("-lc")
        link.trace.translated("gpu-runtime", f"An input holds {title} code, which needs its runtime.", [], added)
        words += added
    return parse(words)
