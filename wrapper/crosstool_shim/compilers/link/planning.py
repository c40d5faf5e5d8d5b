"""Plans a link so that no kernel is lost: the driver, a device link where one is due, and the runtimes."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.compilers import choose
from crosstool_shim.compilers.backend import Backend, Replan
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.hip import ROCM
from crosstool_shim.compilers.hip import linking as hip
from crosstool_shim.compilers.kind import Toolchain
from crosstool_shim.compilers.link import inputs, toolkit_libraries
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.compilers.nvcc import CUDA, host_lto
from crosstool_shim.compilers.nvcc import linking as cuda
from crosstool_shim.compilers.sycl import SYCL
from crosstool_shim.compilers.sycl import linking as sycl
from crosstool_shim.model import changes
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Arg, leaves
from crosstool_shim.model.changes import Declared
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Step
from crosstool_shim.model.settings import KEYS
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util.errors import MissingTool, UserError

#: Each stands for a runtime, and clang's differs from the one that gcc's objects were built for.
_GCC_RUNTIME_FLAGS = ("--coverage", "-fprofile-arcs", "-fprofile-generate", "-fopenmp", "-fsanitize=", "-specs=")
_DEVICE_LINK_FLAGS = ("-fsycl", "-Xsycl", "-Xs", "-Xoffload-linker", "--hip-link")
_OF_LINKS = tuple(
    each.id
    for each in (
        *(changes.DEVICE_LINK, changes.DEVICE_LINK_ARCHS, changes.LINK_DRIVER, changes.GPU_RUNTIME),
        *(changes.HIP_DEVICE_LINK, changes.HIP_ARCHIVE, changes.SYCL_LINK, changes.OFFLOAD_LINK),
    )
)


def plan(link: Link, *, has_objects: bool = False) -> list[Step]:
    """`has_objects`: those that the same command compiles are there by now."""
    driver, args, compiled = link.driver, list(link.args), link.compiled
    if Job(args).names & {"-r", "-lib"}:
        return driver.plan(args)  # The result is an input again, and keeps its sections.

    def again(backend: Backend) -> list[Step]:
        return plan(Link(backend, args, compiled), has_objects=True)

    if _rests_on_members(link):
        from crosstool_shim.compilers.link import members

        if compiled and not has_objects:
            # This plan is only shown. The linker can't be asked which members it takes before the objects are there.
            *before, last = _steps(link, again)
            commands = [command for step in (*before, last) for command in step.commands]
            return [last._replace(commands=commands, replan=lambda: _replanned(driver, again))]
        link = Link(driver, args, compiled, members.taken(link))
    *before, last = _steps(link, again)
    return [*before, last._replace(evidence=lambda: _inputs_of(args, link))]


def _replanned(driver: Backend, again: Replan) -> list[Step]:
    trace = driver.trace
    with trace.undone() as noted:
        steps = again(driver.after([]))
    # The link's changes are now those of the members that it takes.
    trace.changes = [*(each for each in trace.changes if each.rule not in _OF_LINKS), *noted.changes]
    return steps


def _rests_on_members(link: Link) -> bool:
    """Whether the link would be changed for kernels in an archive, which the linker may leave there."""
    if not any(name and code.needs_linking for held in link.members.values() for name, code in held):
        return False
    with link.context.trace.undone() as noted:
        try:
            _steps(Link(link.driver.after([]), link.args, link.compiled), None)
        except UserError:
            return True
    return any(each.rule in _OF_LINKS for each in noted.changes)


def _steps(link: Link, again: Replan | None) -> list[Step]:
    named = link.driver
    steps = host_lto.finish_objects(link)
    steps += _link_kernels_first(link) if _only_gcc_can_finish(link) else []
    job = Job(link.args)
    _choose_driver(link, job)
    _keep_offload_images(link, job)
    if Language.CUDA in link.driver.kind.links:
        toolkit_libraries.mend(link)
        return [*steps, *link.driver.plan([*link.args, *cuda.missing_archs(link, job, link.gate)], again)]
    steps += cuda.device_link(link)
    hip.keep_kernels(link, job)
    sycl.keep_kernels(link, job)
    # libtool names the C library's closing objects itself, and they must stay last.
    end = next((position for position, arg in enumerate(link.args) if _is_closing_object(arg)), len(link.args))
    link.args[end:end] = _runtimes(link)
    toolkit_libraries.mend(link)
    if Language.OTHER in link.code.llvm_offload and link.driver.kind.is_gnu:
        link.context.trace.warn(
            "warning: an input holds offload code that gcc leaves out. Link with clang++ --offload-link."
        )
    return [*steps, *link.driver.plan(link.args, again if link.driver is named else None)]


def _inputs_of(args: Sequence[Arg], link: Link) -> Accesses:
    """While these are the same, a link that has failed will fail again."""
    found = Accesses()
    found.add(Dependency.FILE, *(each.path for each in inputs.files_of(args, link.system, with_shared=True)))
    found.add(Dependency.VARIABLE, "LIBRARY_PATH", "LD_LIBRARY_PATH")
    if Job(args).sources:
        found.refuse(Refusal.LINK)  # Nothing shows which headers it read.
    return found


def _is_closing_object(arg: Arg) -> bool:
    return arg.is_input and os.path.basename(arg.words[0]).startswith("crtend")


def _only_gcc_can_finish(link: Link) -> bool:
    code = link.code
    has_hip_or_sycl_alone = (code.hip_relocatable is not None) != code.sycl
    if not (link.driver.kind.is_gnu and has_hip_or_sycl_alone):
        return False
    needs_gcc = code.gcc_lto or any(arg.text.startswith(_GCC_RUNTIME_FLAGS) for arg in leaves(link.args))
    return needs_gcc and link.gate.is_open(changes.SYCL_LINK if code.sycl else changes.DEVICE_LINK)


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
    link.gate.makes(changes.SYCL_LINK if code.sycl else changes.DEVICE_LINK, given, [output], why=reason)
    code.sycl_linked |= code.sycl
    code.hip_relocatable, code.sycl = None, False
    link.args = [*(arg for arg in link.args if arg not in given), gcc_parser.make(output)]
    return choose.for_toolchain(toolchain, link.context).plan([*parse([*words, "-fPIC", *paths, "-o", output]), *given])


def _choose_driver(link: Link, job: Job) -> None:
    code, kind, routed = link.code, link.driver.kind, link.driver.routed
    # Whichever driver keeps them, the link is left alone until that change is due.
    needs_hip = code.hip_relocatable is not None and (
        Language.HIP in kind.links or link.gate.is_open(changes.LINK_DRIVER)
    )
    for_sycl = changes.LINK_DRIVER if routed else changes.SYCL_LINK
    needs_sycl = (code.sycl or (routed and job.is_sycl and not code.computecpp)) and link.gate.is_open(for_sycl)
    present = {kind.name: Language.CUDA in kind.links, "relocatable HIP code": needs_hip, "SYCL code": needs_sycl}
    rivals = [name for name, is_present in present.items() if is_present]
    if len(rivals) > 1:
        raise UserError(
            f"conflict: this link mixes {' and '.join(rivals)}, and no one driver keeps the kernels of both.\n"
            "Link one part into a shared library first."
        )
    if needs_hip and (Language.HIP not in kind.links or routed):
        _switch_driver(link, ROCM, changes.LINK_DRIVER, "relocatable HIP code")
    elif needs_sycl and (Language.SYCL not in kind.links or (routed and kind.runtime is not Language.SYCL)):
        _switch_driver(link, SYCL, for_sycl, "SYCL code")


def _keep_offload_images(link: Link, job: Job) -> None:
    """OpenMP's are left out of this, since its host code can do without them."""
    held = link.code.llvm_offload - {Language.OTHER}
    if not (held and link.gate.is_open(changes.OFFLOAD_LINK)):
        return
    if link.code.hip_relocatable is not None:
        raise UserError(
            "conflict: this link has relocatable HIP code from both of clang's offload drivers, and would lose one's.\n"
            "Compile all of it with one clang, and with --offload-new-driver everywhere or nowhere."
        )
    toolchain = ROCM if Language.HIP in held else CUDA
    what = f"relocatable {toolchain.title} code from clang's offload driver"
    if link.driver.routed or Language.HIP not in link.driver.kind.links:
        _switch_driver(link, toolchain, changes.OFFLOAD_LINK, what)
    if Language.HIP not in link.driver.kind.links:
        raise UserError(
            f"this link holds {what}, which {link.driver.tool.path} would leave out.\n"
            f"Link with that clang, or set {KEYS[toolchain.setting].variable} to it."
        )
    if not link.driver.runs_offload_linker(job):
        link.add(changes.OFFLOAD_LINK, ["--offload-link"])


def _switch_driver(link: Link, toolchain: Toolchain, change: Declared, what: str) -> None:
    old = link.driver.tool.path
    try:
        chosen = choose.for_toolchain(toolchain, link.context)
    except MissingTool as error:
        raise MissingTool(f"this link holds {what}, which {old} would leave out.\n{error}") from None
    if chosen.kind.leaves_links_to_host:
        link.code.computecpp = True
        return
    reason = f"The link holds {what}, which the host compiler leaves out."
    if link.gate.makes(change, [gcc_parser.make(old)], [chosen.tool.path], why=reason):
        link.driver, link.gate = chosen, chosen.gate


def _runtimes(link: Link) -> list[Arg]:
    """The libraries that the device code needs, where the command does not name them."""
    job, code, driver = Job(link.args), link.code, link.driver
    # A library that links without its runtime may mean to take it from the program.
    if job.names & {"-nostdlib", "-nodefaultlibs", "-shared"} and not (driver.routed or link.gate.failures):
        return []
    words: list[str] = []
    for title, is_needed, flags_for in (
        ("CUDA", code.cuda, cuda.runtime),
        ("HIP", code.hip and driver.kind.runtime is not Language.HIP, hip.runtime),
        ("SYCL", code.sycl_linked and driver.kind.runtime is not Language.SYCL, sycl.runtime),
        ("ComputeCpp", code.computecpp, sycl.computecpp_runtime),
    ):
        try:
            added = flags_for(link, job) if is_needed and link.gate.is_open(changes.GPU_RUNTIME) else []
        except MissingTool:
            added = []  # The link may have it by another route. If not, the advice says what to set.
        if added and "++" not in os.path.basename(driver.tool.path) and driver.kind.is_general:
            added.append("-lstdc++")
        if added and job.names & {"-nostdlib", "-nodefaultlibs"}:
            added.append("-lc")
        if added and link.is_all_in_archives and not code.sycl_linked:
            added = ["-Wl,--push-state,--as-needed", *added, "-Wl,--pop-state"]
        link.gate.makes(changes.GPU_RUNTIME, [], added, why=f"An input holds {title} code, which needs its runtime.")
        words += added
    return parse(words)
