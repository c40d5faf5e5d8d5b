"""Plans a link so that no kernel is lost: the driver, a device link where one is due, and the runtimes."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.args import gcc_parser, nvcc_parser
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import NVCC, Arg, Trait, words_of
from crosstool_shim.backends import choose
from crosstool_shim.backends.base import Backend
from crosstool_shim.binaries import inputs, objects
from crosstool_shim.binaries.contents import DeviceCode
from crosstool_shim.errors import MissingTool, Uncacheable, UserError
from crosstool_shim.linking import for_gcc, runtimes
from crosstool_shim.plan import Step
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import search

_ORIGIN = "the link's inputs"
#: NVIDIA's runtimes hold relocatable code of their own, which needs no device link.
_RUNTIME_ARCHIVES = ("libcudadevrt.a", "libcudart_static.a")
_FOR_DEVICE_LINK = (
    "-Xnvlink",
    "-Xptxas",
    "-dlto",
    "-cudadevrt",
    "-ccbin",
    "-G",
    "-lineinfo",
    "-maxrregcount",
    "-L",
    "-m64",
)


class Link:
    def __init__(self, driver: Backend, args: Sequence[Arg], compiled: Sequence[tuple[str, Backend, Job]] = ()) -> None:
        """`compiled` are objects of this same command, which do not exist yet."""
        self.driver = driver
        self.context = driver.context
        self.trace = driver.trace
        self.system = driver.system
        self.args = list(args)
        self.compiled = compiled
        self.code = DeviceCode()
        found = (
            each for each in inputs.files_of(args, self.system) if os.path.basename(each.path) not in _RUNTIME_ARCHIVES
        )
        self.contents = [(each, objects.inspect(each.path, self.system)) for each in found]
        for each, code in self.contents:
            # A relink's objects are new, and its plan is the same while they hold no kernels.
            if code.is_empty and (start := objects.self_contained_start(each.path, self.system)):
                self.system.matters_only_for(each.path, start, objects.MARKS)
            code.sycl &= not code.sycl_linked
        for code in (*(code for _, code in self.contents), *(backend.device_code(job) for _, backend, job in compiled)):
            self.code.add(code)

    def plan(self) -> list[Step]:
        job = Job(self.args)
        if job.names & {"-r", "-lib"}:
            return self.driver.plan(self.args)  # The result is an input again, and keeps its sections.
        apart = self._link_kernels_for_gcc()
        self._choose_driver(job := Job(self.args))
        if self.driver.kind == "nvcc":
            return self.driver.plan([*self.args, *self._missing_cuda_archs(job)])
        steps = [*apart, *self._device_link()]
        if self.code.hip_relocatable is not None:
            self._for_relocatable_hip(job)
        self._keep_linked_sycl()
        if self.code.sycl and not job.is_sycl:
            self._add(["-fsycl"], "sycl-link", "An input holds SYCL kernels, which only a link with -fsycl keeps.")
        if self.code.computecpp and self.driver.kind in ("gcc", "clang"):
            choosers = [arg for arg in self.args if arg.text.startswith(("-fsycl", "-sycl", "-no-serial-memop"))]
            self.trace.translated("computecpp-link", "The host compiler links ComputeCpp's objects.", choosers, [])
            self.args = [arg for arg in self.args if arg not in choosers]
        # libtool names the C library's closing objects itself, and they must stay last.
        closing = (
            n for n, arg in enumerate(self.args) if arg.is_input and os.path.basename(arg.words[0]).startswith("crtend")
        )
        end = next(closing, len(self.args))
        self.args[end:end] = runtimes.flags(self.code, self.driver, self.args)
        if self.code.llvm_offload and self.driver.kind == "gcc":
            self.trace.warn(
                "warning: an input holds offload code that gcc leaves out. Link with clang++ --offload-link."
            )
        return [*steps, *self.driver.plan(self.args)]

    def leaves_the_host_compiler(self) -> bool:
        return self.driver.kind in ("gcc", "clang") and (self.code.hip_relocatable is not None or self.code.sycl)

    def _link_kernels_for_gcc(self) -> list[Step]:
        one_kind = (self.code.hip_relocatable is not None) != self.code.sycl
        if not (self.driver.kind == "gcc" and one_kind and for_gcc.is_needed(self.code, self.args)):
            return []
        held = [(each.path, code) for each, code in self.contents]
        held += [(path, backend.device_code(job)) for path, backend, job in self.compiled]
        paths = [path for path, code in held if code.sycl or code.hip_relocatable is not None]
        steps, self.args = for_gcc.plan(self.code, _opened(paths, self.system), self.args, self.context)
        return steps

    def _choose_driver(self, job: Job) -> None:
        code, kind = self.code, self.driver.kind
        needs_hip = code.hip_relocatable is not None
        needs_sycl = code.sycl or (self.driver.routed and job.is_sycl and not code.computecpp)
        if (needs_hip and needs_sycl) or (kind == "nvcc" and (needs_hip or needs_sycl)):
            parts = ["nvcc"] * (kind == "nvcc") + ["relocatable HIP code"] * needs_hip + ["SYCL code"] * needs_sycl
            raise UserError(
                f"conflict: this link mixes {' and '.join(parts)}, and no one driver keeps the kernels of both.\n"
                "Link one part into a shared library first."
            )
        if (needs_hip and kind not in ("hipcc", "clang")) or (needs_hip and self.driver.routed):
            self._switch_to(search.ROCM, "relocatable HIP code")
        elif needs_sycl and (kind not in ("icpx", "clang") or (self.driver.routed and kind != "icpx")):
            self._switch_to(search.SYCL, "SYCL code")

    def _switch_to(self, family: search.Family, what: str) -> None:
        try:
            chosen = choose.for_family(family, self.context)
        except MissingTool as error:
            raise MissingTool(
                f"this link holds {what}, which {self.driver.tool.path} would leave out.\n{error}"
            ) from None
        if chosen.kind == "computecpp":
            self.code.computecpp = True
            return
        before, after = [gcc_parser.make(self.driver.tool.path)], [chosen.tool.path]
        self.trace.translated(
            "link-driver", f"The link holds {what}, which the host compiler leaves out.", before, after
        )
        self.driver = chosen

    def _for_relocatable_hip(self, job: Job) -> None:
        words = ["-fgpu-rdc"] * (not job.relocatable) + ["--hip-link"] * ("--hip-link" not in job.names)
        named = self.driver.archs(job)
        held = list(self.code.hip_relocatable or ())
        if not set(named) & set(held):
            words += [f"--offload-arch={arch}" for arch in held]
        self._add(words, "hip-device-link", "An input holds relocatable HIP code, which must be linked for its GPUs.")
        for each, code in self.contents:
            is_indirect = not each.arg.is_input or each.is_in_script or objects.thin_members(each.path, self.system)
            if code.hip_relocatable is not None and is_indirect:
                self._name_by_path(each.arg)

    def _name_by_path(self, arg: Arg) -> None:
        if arg not in self.args:
            return
        held = [(each.path, code) for each, code in self.contents if each.arg == arg]
        if any(each.is_in_script for each, _ in self.contents if each.arg == arg):
            # The script stays for the libraries that it names. Its objects can't be linked twice.
            paths = _opened([path for path, code in held if code.hip_relocatable is not None], self.system)
            only_archives = all(objects.is_archive(path, self.system) for path, _ in held)
            words = [*paths, *arg.words] if only_archives else _opened([path for path, _ in held], self.system)
        else:
            found = [path for path, code in held if code.hip_relocatable is not None]
            items = (
                [word for each, word in inputs.named(self.args, self.system) if each is arg]
                if inputs.linker_words(arg)
                else found
            )
            by_item = {f"-l{os.path.basename(each)[3:-2]}": each for each in found} | {each: each for each in found}
            spelled = {item: _opened([each], self.system) for item, each in by_item.items()}
            words = [word for item in items for word in spelled.get(item, ["-Xlinker", item])]
        self.trace.translated(
            "hip-archive", "hipcc finds kernels only in a regular archive that is named by its path.", [arg], words
        )
        position = self.args.index(arg)
        self.args[position : position + 1] = gcc_parser.parse(words, origin=_ORIGIN)

    def _keep_linked_sycl(self) -> None:
        for (arg, path, _), code in self.contents:
            if (
                code.sycl_linked
                and arg in self.args
                and (arg.is_input or arg.name == "-l")
                and objects.is_archive(path, self.system)
            ):
                words = ["-Wl,--push-state,--whole-archive", *arg.words, "-Wl,--pop-state"]
                self.trace.translated(
                    "sycl-archive", "Nothing refers to the member that holds the kernels.", [arg], words
                )
                position = self.args.index(arg)
                self.args = [each for each in self.args if each != arg]
                self.args[position:position] = gcc_parser.parse(words, origin=_ORIGIN)

    def _unlinked_cuda(self) -> list[str]:
        """The inputs with relocatable code that no device link has covered."""
        defined = self.code.registrations_defined
        paths = [path for path, backend, job in self.compiled if backend.device_code(job).cuda and job.relocatable]
        # A device link takes only some members of an archive, and a second one would clash with it.
        linked_here = any(code.registrations_defined and not each.path.endswith(".a") for each, code in self.contents)
        for each, code in self.contents:
            needed = code.registrations_needed
            if needed and not needed & defined and not (linked_here and each.path.endswith(".a")):
                paths.append(each.path)
        return list(dict.fromkeys(paths))

    def _missing_cuda_archs(self, job: Job) -> list[Arg]:
        """nvlink only warns about an object that lacks its architecture, and leaves the kernels out."""
        if any(arg.has(Trait.ARCH) and arg.dialect == NVCC for arg in job.args) or not self.code.cuda_archs:
            return []
        each_has = [code.cuda_archs for _, code in self.contents if code.cuda_archs]
        shared = [arch for arch in self.code.cuda_archs if all(arch in archs for archs in each_has)]
        words = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in shared or self.code.cuda_archs]
        words += ["-dlto"] * (self.code.cuda_lto and "-dlto" not in job.names)
        self.trace.translated(
            "device-link-archs", "The relocatable inputs were built for these architectures.", [], words
        )
        return nvcc_parser.parse(words, origin=_ORIGIN)

    def _device_link(self) -> list[Step]:
        paths = self._unlinked_cuda()
        if not paths or "-nodlink" in Job(self.args).names:
            return []
        nvcc = choose.for_family(search.CUDA, self.context)
        output = self.context.scratch.fresh_path("device-link.o")
        given = [
            arg for arg in self.args if arg.name in _FOR_DEVICE_LINK or (arg.has(Trait.ARCH) and arg.dialect == NVCC)
        ]
        for _, backend, job in self.compiled:
            if backend.kind == "nvcc" and job.relocatable:
                given = [
                    *(arg for arg in given if not arg.has(Trait.ARCH)),
                    *_as_link_targets([arg for arg in job.args if arg.has(Trait.ARCH)]),
                ]
        # nvcc goes by the suffix.
        copies = {
            self.context.scratch.fresh_path("input.a" if objects.is_archive(path, self.system) else "input.o"): path
            for path in _opened(paths, self.system)
            if not path.endswith((".o", ".a"))
        }
        paths = [*(path for path in _opened(paths, self.system) if path not in copies.values()), *copies]
        args = [
            *nvcc_parser.parse(["-dlink"]),
            *given,
            *gcc_parser.parse(["-fPIC", *paths, "-o", output], origin=_ORIGIN),
        ]
        steps = nvcc.plan([*args, *self._missing_cuda_archs(Job(args))])
        if copies:
            commands = [command._replace(copies=copies) for command in steps[0].commands]
            steps[0] = steps[0]._replace(commands=commands, caching=Uncacheable("link"))
        # First, because it pulls members out of the archives.
        self.args.insert(0, gcc_parser.make(output, origin=_ORIGIN))
        self.trace.translated(
            "device-link", "An input holds relocatable CUDA code, which needs a device link.", [], [output]
        )
        return steps

    def _add(self, words: list[str], name: str, reason: str) -> None:
        added = gcc_parser.parse(words, origin=_ORIGIN)
        self.trace.translated(name, reason, [], words_of(added))
        self.args += added


def _as_link_targets(archs: list[Arg]) -> list[Arg]:
    """A compile names `lto_80`, and its device link `sm_80`."""
    return nvcc_parser.parse([word.replace("lto_", "sm_") for word in words_of(archs)], origin=_ORIGIN)


def _opened(paths: list[str], system: System) -> list[str]:
    """Not every device linker reads a thin archive."""
    return list(dict.fromkeys(each for path in paths for each in objects.thin_members(path, system) or [path]))
