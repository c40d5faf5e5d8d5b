"""From a call to its plan: which back end takes each source, and which links."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.cache import fronts
from crosstool_shim.cache.launcher.recorder import Recorder
from crosstool_shim.compilers import choose
from crosstool_shim.compilers.backend import Backend
from crosstool_shim.compilers.detect import identify
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.kind import Toolchain
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.compilers.registry import TOOLCHAINS
from crosstool_shim.config import outside_folders
from crosstool_shim.config.context import Context
from crosstool_shim.config.rules import engine
from crosstool_shim.config.rules.gate import Gate
from crosstool_shim.driver import bazel
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import changes
from crosstool_shim.model import job as jobs
from crosstool_shim.model.arguments import INCOMPLETE, Arg, Dialect, Trait, leaves, words_of
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Step
from crosstool_shim.model.trace import Role
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.execroot import BAZEL_PWD
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.driver.wrapper_call import WrapperCall


class Planner:
    def __init__(
        self, invocation: Invocation, *, shown_only: bool = False, bare: bool = False, recorder: Recorder | None = None
    ) -> None:
        """`bare` leaves out settings files and the cache."""
        self.invocation = invocation
        self.args = self._read(invocation)
        paths = (arg.words[0] for arg in self.args if arg.is_source and arg.words[0] != "-")
        folders = list(dict.fromkeys(os.path.dirname(os.path.abspath(path)) for path in paths))
        if sets_pwd := bazel.lacks_pwd(invocation.system):
            invocation.system.setenv("PWD", BAZEL_PWD)
        if preset := invocation.preset:
            self.args, preset = bazel.settings_among(self.args, preset)
            bazel.check_tracked(preset, Job(self.args))
        settings = load_settings(folders, bare=bare, preset=preset, system=invocation.system)
        folder = folders[0] if folders else ""
        self.context = Context(settings, folder, compiler=invocation.compiler, shown_only=shown_only, recorder=recorder)
        outside_folders.add_to(self.context.base_dirs, self.args, invocation.compiler, settings)
        self.gate = Gate(self.context, routed=invocation.routed)
        if sets_pwd and self.gate.makes(changes.BAZEL_WORKING_FOLDER, [], [f"PWD={BAZEL_PWD}"]):
            self.context.variables["PWD"] = BAZEL_PWD
        elif sets_pwd:
            self.context.variables["PWD"] = os.getcwd()
        if invocation.preset and invocation.preset.takes_cxx_for_sycl and Job(self.args).stop == "-c":
            self.args.append(gcc_parser.make("-fsycl"))

    def shown(self, plan: list[Step]) -> tuple[str, bool]:
        """What the caller asked to have printed of the plan, and whether that is all."""
        return "", False

    def _read(self, invocation: Invocation) -> list[Arg]:
        """By the compiler's name alone: settings are found from the sources, and no probe can run without them."""
        if invocation.routed:
            return mixed.parse(invocation.words, system=invocation.system)
        return choose.class_of(identify.kind_by_name(invocation.compiler)).read(invocation.words, invocation.system)

    def wrapper_call(self) -> WrapperCall | None:
        """If the named program is no compiler's own, and runs as it is."""
        tool = None if self.invocation.routed else self.invocation.tool(self.context.settings)
        if not (tool and fronts.is_wrapper(tool.path, self.context.memo)):
            return None
        from crosstool_shim.driver.wrapper_call import WrapperCall

        call = WrapperCall(tool, self.invocation, Job(self.args), self.context)
        return None if call.is_taken_for_a_compiler else call

    def plan(self) -> list[Step]:
        named = None if self.invocation.routed else self._named_backend()
        has_mistaken_inputs = self._spare_link_inputs()
        job = Job(self.args)
        if job.phase == Phase.PROBE:
            # The caller's own words, with response files unread.
            as_given = [Arg(INCOMPLETE, word, (word,)) for word in self.invocation.words]
            return (named or self._host()).plan(as_given)
        backends = [named or self._backend_for(source, job) for source in job.sources]
        # Where -x governs every input, the sources must be compiled apart from the objects.
        is_mixed = has_mistaken_inputs and bool(job.sources) and named is not None and named.has_global_language
        if not (is_mixed or self._must_split(job, backends)):
            backend = named or (backends[0] if backends else self._backend_for(None, job))
            args = self._for_backend(self.args, backend, job.sources[0]) if backends and not named else self.args
            if job.phase not in (Phase.LINK, Phase.DEVICE_LINK):
                return backend.plan(args)
            from crosstool_shim.compilers.link import planning
            from crosstool_shim.compilers.link.link import Link

            link = Link(backend, args)
            # A GPU compiler that takes over the link must not take the host's sources too.
            if not (job.sources and link.leaves_the_host_compiler()):
                return planning.plan(link)
        if job.phase in (Phase.LINK, Phase.DEVICE_LINK):
            return self._compile_and_link(job, backends, named or self._backend_for(None, job))
        plans = (
            backend.plan(self._for_one(source, backend)) for source, backend in zip(job.sources, backends, strict=True)
        )
        keeps_going = not named or named.keeps_going
        return [step._replace(after_failure=keeps_going) for plan in plans for step in plan]

    def _named_backend(self) -> Backend:
        backend = choose.for_tool(self.invocation.tool(self.context.settings), self.context, routed=False)
        if backend.read is not choose.class_of(identify.kind_by_name(self.invocation.compiler)).read:
            self.args = backend.read(self.invocation.words, self.invocation.system)
        self.args = backend.parse_command(self.invocation.words, self.args)
        return backend

    def _spare_link_inputs(self) -> bool:
        """Whether `-x` would have made a source of an object or a library."""
        if "-x" not in Job(self.args).names or not self.gate.is_open(changes.LINK_INPUT):
            return False
        from crosstool_shim.compilers.link import mistaken_sources

        if mistaken := mistaken_sources.mistaken_for_sources(self.args, self.context.system):
            args = mistaken_sources.as_link_inputs(self.args, mistaken)
            before, after = ([arg for arg in each if arg.name == "-x" or arg.is_input] for each in (self.args, args))
            self.gate.makes(changes.LINK_INPUT, before, words_of(after))
            self.args = args
        return bool(mistaken)

    def _host(self) -> Backend:
        return self._launched(choose.for_host(self.context, cxx=self.invocation.cxx))

    def _launched(self, backend: Backend) -> Backend:
        if self.invocation.launcher:
            backend.tool = backend.tool._replace(launcher=self.invocation.launcher, called="")
        return backend

    def _backend_for(self, source: Arg | None, job: Job) -> Backend:
        toolchain = _toolchain_for(source, job)
        return self._launched(choose.for_toolchain(toolchain, self.context)) if toolchain else self._host()

    def _must_split(self, job: Job, backends: Sequence[Backend]) -> bool:
        links = job.phase in (Phase.LINK, Phase.DEVICE_LINK)
        if self.invocation.routed and any(backend.role is not Role.HOST for backend in backends):
            return links or len(backends) > 1
        if links and any(backend.compiles_apart(job) for backend in backends):
            return True
        if self._is_split_for_the_cache(job, backends):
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

    def _is_split_for_the_cache(self, job: Job, backends: Sequence[Backend]) -> bool:
        has_parts = len(backends) > (0 if job.phase is Phase.LINK else 1)
        is_wanted = has_parts and self.context.caching and self.gate.is_open(changes.COMPILE_APART)
        if not (is_wanted and backends[0].can_compile_apart(job)) or self._overwrites_a_source(job):
            return False
        part = self._for_a_link if job.phase is Phase.LINK else self._for_one
        with self.context.trace.undone():
            parts = {source.words[0]: part(source, backends[0]) for source in job.sources}
        return backends[0].runs_the_same_apart(job, parts)

    def _overwrites_a_source(self, job: Job) -> bool:
        paths = [job.output or "", *(source.words[0] for source in job.sources)]
        output, *sources = self.context.system.same_files(paths)
        return output in sources and self.context.system.exists(paths[0])

    def _for_a_link(self, source: Arg, backend: Backend) -> list[Arg]:
        """The compile of one of a link's sources, without its outputs' names."""
        flags = self._for_one(source, backend)
        kept = [arg for arg in flags if not arg.has(Trait.LINK) and arg.name not in ("-o", "-dlink")]
        return [*kept, *gcc_parser.parse([*backend.flags_for_a_part(), "-c"], origin="the shim")]

    def _for_one(self, source: Arg, backend: Backend) -> list[Arg]:
        """The command with one source left, and the -x that governs it."""
        position = next(index for index, arg in enumerate(self.args) if arg is source)
        governing = [arg for arg in self.args[:position] if arg.name == "-x"]
        governing = governing if sum(arg.is_source for arg in self.args) == 1 else governing[-1:]
        kept = [
            arg
            for arg in self.args
            if arg is source
            or not (arg.is_input or (arg.name == "-x" and arg.dialect == Dialect.GCC and arg not in governing))
        ]
        return self._for_backend(kept, backend, source) if self.invocation.routed else kept

    def _for_backend(self, args: list[Arg], backend: Backend, source: Arg) -> list[Arg]:
        """Only what chose the back end is changed here."""
        dropped, added = backend.choosing_flags(args, source)
        why = f"The source is {source.language}, which chose the compiler."
        if not self.gate.makes(changes.LANGUAGE, dropped, added, why=why):
            dropped, added = [], []
        kept = map(backend.routed_form, args)
        return [*gcc_parser.parse(added, origin="the shim"), *(arg for arg in kept if arg not in dropped)]

    def _compile_and_link(self, job: Job, backends: Sequence[Backend], driver: Backend) -> list[Step]:
        from crosstool_shim.compilers.link import planning
        from crosstool_shim.compilers.link.link import Link

        if self._overwrites_a_source(job):
            raise UserError(f"the output {job.output} is one of the sources. Give -o another name.")
        steps: list[Step] = []
        compiled: list[tuple[str, Backend, Job]] = []
        objects: dict[int, Arg] = {}
        names: list[str] = []
        for source, backend in zip(job.sources, backends, strict=True):
            path = self._object_for(source, job)
            flags, words = self._for_a_link(source, backend), ["-o", path]
            if job.depfile:
                words += ["-MF", job.depfile]
                if not job.names & {"-MT", "-MQ"}:
                    words += ["-MQ", job.output or ""]
            planned, one = backend.planned([*flags, *gcc_parser.parse(words, origin="the shim")])
            names.append(f"{job.output}({source.words[0].replace('/', '|')})")
            keeps_going = self.invocation.routed or backend.keeps_going
            steps += [step._replace(after_failure=keeps_going, known_as=names[-1]) for step in planned]
            compiled.append((path, backend, one))
            objects[id(source)] = gcc_parser.make(path)
        for_link = [objects.get(id(arg), arg) for arg in self.args if arg.name != "-x" and not arg.has(Trait.DEPFILE)]
        for_link[:0] = gcc_parser.parse(driver.flags_for_a_part(), origin="the shim")
        *before, link = planning.plan(Link(driver, for_link, compiled))
        self.gate.makes(changes.COMPILE_APART, job.sources, [path for path, _, _ in compiled])
        return [*steps, *before, link._replace(parts=names)]

    def _object_for(self, source: Arg, job: Job) -> str:
        name = jobs.stem(source.words[0]) + ".o"
        if any(arg.option.side_output or arg.has(Trait.OUTPUT_IN_OBJECT) for arg in leaves(job.args)):
            return f"{job.output}-{name}"  # Coverage notes and the like are named after it, and must last.
        return self.context.scratch.fresh_path(
            "".join(each if each.isalnum() or each in "._" else "_" for each in name)
        )


def _toolchain_for(source: Arg | None, job: Job) -> Toolchain | None:
    """None for the host compiler."""
    language = source.language if source else None
    by_language = {toolchain.language: toolchain for toolchain in TOOLCHAINS}
    by_option = next((toolchain for toolchain in TOOLCHAINS if job.names.intersection(toolchain.own_options)), None)
    by_sycl_flag = by_language[Language.SYCL] if language is Language.CXX and job.is_sycl else None
    return (by_language.get(language) if language else None) or by_option or by_sycl_flag
