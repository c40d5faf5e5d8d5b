"""What CUDA code needs from a link: a device link, its architectures, and the runtime."""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers import choose
from crosstool_shim.compilers.detect import identify, search
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.link import inputs, libraries, objects
from crosstool_shim.compilers.link.link import ORIGIN, Link, parse
from crosstool_shim.compilers.nvcc import CUDA, toolkit
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.config.context import Context
from crosstool_shim.config.rules.gate import Gate
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import Arg, Dialect, Trait, words_of
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Repair, Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util.process import Result

_FOR_DEVICE_LINK = (
    *("-Xnvlink", "-Xptxas", "-dlto", "-cudadevrt", "-ccbin"),
    *("-G", "-lineinfo", "-maxrregcount", "-L", "-m64"),
)


def device_link(link: Link) -> list[Step]:
    """For a link that nvcc does not drive. Its output joins the link's inputs."""
    job, paths = Job(link.args), _unlinked(link)
    # A build that names the device runtime sees to its own device links, and may make one for several libraries.
    is_left = (
        "-shared" in job.names and not job.relocatable and inputs.names_library(job.args, link.system, "cudadevrt")
    )
    if not paths or "-nodlink" in job.names or is_left or not link.gate.is_open(changes.DEVICE_LINK):
        return []
    output = link.context.scratch.fresh_path("device-link.o")
    link.gate.makes(changes.DEVICE_LINK, [], [output])
    members = {path: [name for name, code in link.taken.get(path, ()) if code.registrations_needed] for path in paths}
    for path, held in link.members.items():
        if any(name and code.registrations_needed for name, code in held):
            members.setdefault(path, [])
    steps = _device_link_of(members, output, link)
    # It goes first, because it pulls members out of the archives.
    link.args.insert(0, gcc_parser.make(output, origin=ORIGIN))
    return steps


def _device_link_of(members: dict[str, list[str]], output: str, link: Link) -> list[Step]:
    """nvlink takes all of an archive, so it gets only the `members` that are needed, and those that they call."""
    nvcc, scratch = choose.for_toolchain(CUDA, link.context), link.context.scratch
    paths: list[str] = []
    extracted: dict[str, tuple[str, str]] = {}
    for path, names in members.items():
        held = [name for name, code in link.members.get(path, ()) if code.registrations_needed]
        if objects.thin_members(path, link.system):
            paths += [os.path.join(os.path.dirname(path), name) for name in names]
        elif set(names) == set(held) or any(held.count(name) > 1 for name in names):
            paths.append(path)
        else:
            extracted.update((scratch.fresh_path("member.o"), (path, name)) for name in names)
    # nvcc tells an input's type by its suffix.
    copies = {
        scratch.fresh_path("input.a" if objects.is_archive(path, link.system) else "input.o"): path
        for path in paths
        if not path.endswith((".o", ".a"))
    }
    paths = [*dict.fromkeys(path for path in paths if path not in copies.values()), *copies, *extracted]
    args = [*nvcc_parser.parse(["-dlink"]), *_flags_to_pass_on(link), *parse(["-fPIC", *paths, "-o", output])]
    first, *rest = nvcc.plan([*args, *missing_archs(link, Job(args), nvcc.gate)])
    if copies or extracted:
        commands = [command._replace(copies=copies, members=extracted) for command in first.commands]
        first = first._replace(commands=commands, caching=Uncacheable(Refusal.LINK))

    def repair(result: Result) -> Repair | None:
        if not (missing := set(map(os.fsencode, re.findall(r"Undefined reference to '([^']+)'", result.text)))):
            return first.repair(result) if first.repair else None
        wider = {
            path: list(dict.fromkeys([*names, *objects.members_defining(missing, path, link.system)]))
            if objects.is_archive(path, link.system)
            else names
            for path, names in members.items()
        }
        if wider != members:
            return Repair(_device_link_of(wider, output, link), "")
        if "-shared" not in Job(link.args).names:
            return None
        # The code is in another library, so the build must link them together later.
        empty = Command([link.driver.host_path(Job(link.args)), "-c", "-x", "c", os.devnull, "-o", output])
        return Repair([Step(first.title, [empty], Uncacheable(Refusal.LINK))], "")

    return [first._replace(repair=repair), *rest]


def missing_archs(link: Link, job: Job, gate: Gate) -> list[Arg]:
    """nvlink only warns about an object that lacks its architecture, and leaves the kernels out."""
    if any(map(_names_arch, job.args)) or not link.code.cuda_archs:
        return []
    each_has = [code.cuda_archs for _, code in link.contents if code.cuda_archs]
    shared = [arch for arch in link.code.cuda_archs if all(arch in archs for archs in each_has)]
    if not (gate.routed or link.context.settings.text("toolchain.cuda_archs")):
        default = toolkit.toolkit(link.driver.tool.path, link.context.memo).default_arch
        if default in shared and not link.code.cuda_lto:
            return []
    words = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in shared or link.code.cuda_archs]
    if link.code.cuda_lto and "-dlto" not in job.names:
        words.append("-dlto")
    return nvcc_parser.parse(words, origin=ORIGIN) if gate.makes(changes.DEVICE_LINK_ARCHS, [], words) else []


def runtime(link: Link, job: Job) -> list[str]:
    system = link.system
    cuda = toolkit.toolkit(_nvcc(link.context), link.context.memo)
    if folder := _folder_of_another_runtime(link, cuda):
        cuda = cuda._replace(library_folders=[folder])
    words = [f"-L{folder}" for folder in dict.fromkeys(cuda.library_folders) if libraries.must_be_named(folder, system)]
    words += [f"-L{folder}/stubs" for folder in cuda.library_folders[:1] if system.is_folder(f"{folder}/stubs")]
    if (link.code.registrations_needed or job.relocatable) and cuda.library("libcudadevrt.a", system):
        words.append("-lcudadevrt")
    if inputs.names_library(job.args, system, "cudart", "cudart_static") or job.value("-cudart") == "none":
        return words
    if job.value("-cudart") == "shared" or not cuda.library("libcudart_static.a", system):
        return [*words, *libraries.shared(cuda.library("libcudart.so", system) or "", system)]
    return [*words, "-lcudart_static", "-lrt", "-lpthread", "-ldl"]


def _folder_of_another_runtime(link: Link, own: toolkit.Toolkit) -> str:
    """Where the command's -L names another toolkit than the one that the shim has found, that one is in use."""
    folders = inputs.given_folders(link.args, link.system)
    if not folders or any(os.path.normpath(folder) in own.library_folders for folder in folders):
        return ""
    from crosstool_shim.compilers.installation import layout

    named = layout.holding(layout.Product.CUDA, folders, link.system)
    return os.path.dirname(named.library("cudart")) if named and named.root != "/usr" else ""


def _nvcc(context: Context) -> str:
    """SHIM_NVCC may name clang, which brings no runtime."""
    chosen = search.find(CUDA, context.settings).path
    if identify.kind_of(chosen, context.memo).runtime is Language.CUDA:
        return chosen
    return search.discover(CUDA, context.system).path


def _unlinked(link: Link) -> list[str]:
    """The inputs with relocatable code that no device link has covered."""
    defined = link.code.registrations_defined
    paths = [path for path, backend, job in link.compiled if backend.device_code(job).cuda and job.relocatable]
    # A device link takes only some members of an archive, and a second one would clash with it.
    linked_here = any(code.registrations_defined and not each.path.endswith(".a") for each, code in link.contents)
    for each, code in link.contents:
        needed = code.registrations_needed
        if needed and not needed & defined and not (linked_here and each.path.endswith(".a")):
            paths.append(each.path)
    return list(dict.fromkeys(paths))


def _flags_to_pass_on(link: Link) -> list[Arg]:
    given = [arg for arg in link.args if arg.name in _FOR_DEVICE_LINK or _names_arch(arg)]
    for _, backend, job in link.compiled:
        if Language.CUDA in backend.kind.links and job.relocatable:
            # A compile names `lto_80`, and its device link `sm_80`.
            words = [word.replace("lto_", "sm_") for word in words_of(arg for arg in job.args if arg.has(Trait.ARCH))]
            given = [*(arg for arg in given if not arg.has(Trait.ARCH)), *nvcc_parser.parse(words, origin=ORIGIN)]
    return given


def _names_arch(arg: Arg) -> bool:
    return arg.has(Trait.ARCH) and arg.dialect is Dialect.NVCC
