"""From a call to its plan: which back end takes each source, and which links."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crosstool_shim.args import gcc_parser, languages, nvcc_options, nvcc_parser
from crosstool_shim.args import job as jobs
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import GCC, Arg, Trait, leaves, words_of
from crosstool_shim.backends import choose
from crosstool_shim.backends.base import Backend
from crosstool_shim.context import Context
from crosstool_shim.invocation import Invocation
from crosstool_shim.plan import Step
from crosstool_shim.replay_records.recorder import Recorder
from crosstool_shim.rules import engine
from crosstool_shim.settings import load
from crosstool_shim.toolchain import identify, search

if TYPE_CHECKING:
    from crosstool_shim.linking.link import Link

_FAMILY_OF = {languages.CUDA: search.CUDA, languages.HIP: search.ROCM}
_ONLY_NVCC_DOES = {"-dlink", "-ptx", "-cubin", "-fatbin", "-optix-ir", "-ltoir", "-cuda", "-lib"}


class Planner:
    def __init__(
        self, invocation: Invocation, *, shown_only: bool = False, bare: bool = False, recorder: Recorder | None = None
    ) -> None:
        """`bare` leaves out settings files and the cache."""
        self.invocation = invocation
        self.args = self._parse("shim" if invocation.routed else identify.kind_by_name(invocation.compiler))
        paths = (arg.words[0] for arg in self.args if arg.is_source and arg.words[0] != "-")
        folders = list(dict.fromkeys(os.path.dirname(os.path.abspath(path)) for path in paths))
        settings = load.load(folders, bare=bare, preset=invocation.preset, system=invocation.system)
        self.context = Context(settings, folders[0] if folders else "", shown_only=shown_only, recorder=recorder)
        if invocation.preset and invocation.preset.kind == "computecpp" and Job(self.args).stop == "-c":
            self.args.append(gcc_parser.make("-fsycl"))  # That wrapper takes all C++ for SYCL.

    def _parse(self, kind: str) -> list[Arg]:
        words, system = self.invocation.words, self.invocation.system
        if kind == "nvcc":
            return nvcc_parser.assign_languages(nvcc_parser.parse(words, system=system))
        return gcc_parser.parse(words, nvcc_options.TABLE if kind in ("shim", "hipcc") else None, system=system)

    def plan(self) -> list[Step]:
        named = None if self.invocation.routed else self._named_backend()
        has_mistaken_inputs = self._spare_link_inputs(named)
        job = Job(self.args)
        if job.phase == jobs.PROBE:
            # The caller's own words, with response files unread.
            as_given = [Arg(gcc_parser.INCOMPLETE, word, (word,)) for word in self.invocation.words]
            return (named or self._host()).plan(as_given)
        backends = [named or self._backend_for(source, job) for source in job.sources]
        # nvcc's -x governs every input, so its sources must be compiled apart from the objects.
        is_mixed = has_mistaken_inputs and bool(job.sources) and named is not None and named.kind == "nvcc"
        if not (is_mixed or self._must_split(job, backends)):
            backend = named or (backends[0] if backends else self._backend_for(None, job))
            args = self._for_backend(self.args, backend, job.sources[0]) if backends and not named else self.args
            if job.phase not in (jobs.LINK, jobs.DEVICE_LINK):
                return backend.plan(args)
            link = self._link(backend, args, [])
            # A GPU compiler that takes over the link must not take the host's sources too.
            if not (job.sources and link.leaves_the_host_compiler()):
                return link.plan()
        if job.phase in (jobs.LINK, jobs.DEVICE_LINK):
            return self._compile_and_link(job, backends, named or self._backend_for(None, job))
        plans = (
            backend.plan(self._for_one(source, backend)) for source, backend in zip(job.sources, backends, strict=True)
        )
        return [step._replace(after_failure=True) for plan in plans for step in plan]

    def _named_backend(self) -> Backend:
        backend = choose.for_tool(self.invocation.tool(self.context.settings), self.context, routed=False)
        if backend.kind != identify.kind_by_name(self.invocation.compiler) and backend.kind in ("nvcc", "hipcc"):
            self.args = self._parse(backend.kind)
        self.args = backend.parse_command(self.invocation.words, self.args)
        return backend

    def _spare_link_inputs(self, named: Backend | None) -> bool:
        """Whether `-x` would have made a source of an object or a library."""
        if "-x" not in Job(self.args).names or (named and named.has_own_dialect):
            return False
        from crosstool_shim.args import link_inputs

        if mistaken := link_inputs.mistaken_for_sources(self.args, self.context.system):
            args = link_inputs.as_link_inputs(self.args, mistaken)
            before, after = ([arg for arg in each if arg.name == "-x" or arg.is_input] for each in (self.args, args))
            self.context.trace.translated(
                "link-input", "-x is not meant for objects and libraries.", before, words_of(after)
            )
            self.args = args
        return bool(mistaken)

    def _host(self) -> Backend:
        return self._launched(choose.for_host(self.context, cxx=self.invocation.cxx))

    def _launched(self, backend: Backend) -> Backend:
        if self.invocation.launcher:
            backend.tool = backend.tool._replace(launcher=self.invocation.launcher, called="")
        return backend

    def _backend_for(self, source: Arg | None, job: Job) -> Backend:
        family = _FAMILY_OF.get(source.language if source else "")
        if job.names & _ONLY_NVCC_DOES and not family:
            family = search.CUDA
        elif source and source.language == languages.CXX and job.is_sycl:
            family = search.SYCL
        return self._launched(choose.for_family(family, self.context)) if family else self._host()

    def _must_split(self, job: Job, backends: Sequence[Backend]) -> bool:
        links = job.phase in (jobs.LINK, jobs.DEVICE_LINK)
        if self.invocation.routed and any(backend.role != "host compiler" for backend in backends):
            return links or len(backends) > 1
        if links and any(backend.compiles_apart(job) for backend in backends):
            return True
        if len(backends) < 2 or (job.named_output and not links):
            return False
        settings = self.context.settings
        if settings.generators and not links and job.names & {"-MD", "-MMD"} and "-MF" not in job.names:
            return True  # Each depfile gains its own generators' inputs.
        views = [
            (engine.view_of(settings.own_rules, source, backend), backend.fact("standard", Job([source])))
            for source, backend in zip(job.sources, backends, strict=True)
        ]
        return any(view != views[0] for view in views)

    def _for_one(self, source: Arg, backend: Backend) -> list[Arg]:
        """The command with one source left, and the -x that governs it."""
        position = next(index for index, arg in enumerate(self.args) if arg is source)
        governing = [arg for arg in self.args[:position] if arg.name == "-x"]
        governing = governing if sum(arg.is_source for arg in self.args) == 1 else governing[-1:]
        kept = [
            arg
            for arg in self.args
            if arg is source or not (arg.is_input or (arg.name == "-x" and arg.dialect == GCC and arg not in governing))
        ]
        return self._for_backend(kept, backend, source) if self.invocation.routed else kept

    def _for_backend(self, args: list[Arg], backend: Backend, source: Arg) -> list[Arg]:
        """Only what chose the back end is changed here."""
        dropped: list[Arg] = []
        added: list[str] = []
        # The other GPU language stays, for the rule that names the conflict.
        rivals = _FAMILY_OF.keys() - {source.language}
        choosers = [arg for arg in args if arg.name == "-x" and languages.of_name(arg.value or "") not in rivals]
        if backend.kind == "nvcc":
            dropped = choosers
            added = (
                ["-x", "cu"]
                if source.language == languages.CUDA and (choosers or not source.words[0].endswith(".cu"))
                else []
            )
        elif source.language in _FAMILY_OF:
            dropped = choosers
            added = ["-x", source.language]
        elif backend.role == "host compiler":
            dropped = [arg for arg in args if arg.text.startswith(("-fsycl", "-Xsycl")) and backend.kind != "icpx"]
        self.context.trace.translated(
            "language", f"The source is {source.language}, which chose the compiler.", dropped, added
        )
        kept = [gcc_parser.make("-c") if arg.name in ("-dc", "-dw") and backend.kind != "nvcc" else arg for arg in args]
        return [*gcc_parser.parse(added, origin="the shim"), *(arg for arg in kept if arg not in dropped)]

    def _compile_and_link(self, job: Job, backends: Sequence[Backend], driver: Backend) -> list[Step]:
        steps: list[Step] = []
        compiled: list[tuple[str, Backend, Job]] = []
        objects: dict[int, Arg] = {}
        for source, backend in zip(job.sources, backends, strict=True):
            path = self._object_for(source, job)
            flags = [
                arg
                for arg in self._for_one(source, backend)
                if not arg.has(Trait.LINK) and arg.name not in ("-o", "-dlink")
            ]
            words = ["-c", "-o", path]
            if job.depfile:
                words += ["-MF", job.depfile] + ["-MQ", job.output or ""] * (not job.names & {"-MT", "-MQ"})
            one, env = backend.rewrite([*flags, *gcc_parser.parse(words, origin="the shim")])
            steps += [step._replace(after_failure=True) for step in backend.plan_rewritten(one, env)]
            compiled.append((path, backend, one))
            objects[id(source)] = gcc_parser.make(path)
        for_link = [objects.get(id(arg), arg) for arg in self.args if arg.name != "-x" and not arg.has(Trait.DEPFILE)]
        return [*steps, *self._link(driver, for_link, compiled).plan()]

    def _object_for(self, source: Arg, job: Job) -> str:
        name = jobs.stem(source.words[0]) + ".o"
        if any(arg.option.side_output or arg.has(Trait.OUTPUT_IN_OBJECT) for arg in leaves(job.args)):
            return f"{job.output}-{name}"  # Coverage notes and the like are named after it, and must last.
        return self.context.scratch.fresh_path(
            "".join(each if each.isalnum() or each in "._" else "_" for each in name)
        )

    def _link(self, driver: Backend, args: list[Arg], compiled: list[tuple[str, Backend, Job]]) -> Link:
        from crosstool_shim.linking.link import Link

        return Link(driver, args, compiled)
