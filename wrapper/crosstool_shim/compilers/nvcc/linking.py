"""What CUDA code needs from a link: a device link, its architectures, and the runtime."""

from __future__ import annotations

import os

from crosstool_shim.compilers import choose
from crosstool_shim.compilers.detect import identify, search
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.link import inputs, libraries, objects
from crosstool_shim.compilers.link.link import ORIGIN, Link, parse
from crosstool_shim.compilers.nvcc import CUDA, toolkit
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.config.context import Context
from crosstool_shim.model.arguments import Arg, Dialect, Trait, words_of
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Refusal, Uncacheable

_FOR_DEVICE_LINK = (
    *("-Xnvlink", "-Xptxas", "-dlto", "-cudadevrt", "-ccbin"),
    *("-G", "-lineinfo", "-maxrregcount", "-L", "-m64"),
)


def device_link(link: Link) -> list[Step]:
    """For a link that nvcc does not drive. Its output joins the link's inputs."""
    paths = link.opened(_unlinked(link))
    if not paths or "-nodlink" in Job(link.args).names:
        return []
    nvcc, scratch = choose.for_toolchain(CUDA, link.context), link.context.scratch
    output = scratch.fresh_path("device-link.o")
    # nvcc tells an input's type by its suffix.
    copies = {
        scratch.fresh_path("input.a" if objects.is_archive(path, link.system) else "input.o"): path
        for path in paths
        if not path.endswith((".o", ".a"))
    }
    paths = [*(path for path in paths if path not in copies.values()), *copies]
    args = [*nvcc_parser.parse(["-dlink"]), *_flags_to_pass_on(link), *parse(["-fPIC", *paths, "-o", output])]
    steps = nvcc.plan([*args, *missing_archs(link, Job(args))])
    if copies:
        commands = [command._replace(copies=copies) for command in steps[0].commands]
        steps[0] = steps[0]._replace(commands=commands, caching=Uncacheable(Refusal.LINK))
    # It goes first, because it pulls members out of the archives.
    link.args.insert(0, gcc_parser.make(output, origin=ORIGIN))
    reason = "An input holds relocatable CUDA code, which needs a device link."
    link.trace.translated("device-link", reason, [], [output])
    return steps


def missing_archs(link: Link, job: Job) -> list[Arg]:
    """nvlink only warns about an object that lacks its architecture, and leaves the kernels out."""
    if any(map(_names_arch, job.args)) or not link.code.cuda_archs:
        return []
    each_has = [code.cuda_archs for _, code in link.contents if code.cuda_archs]
    shared = [arch for arch in link.code.cuda_archs if all(arch in archs for archs in each_has)]
    words = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in shared or link.code.cuda_archs]
    if link.code.cuda_lto and "-dlto" not in job.names:
        words.append("-dlto")
    link.trace.translated("device-link-archs", "The relocatable inputs were built for these architectures.", [], words)
    return nvcc_parser.parse(words, origin=ORIGIN)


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
