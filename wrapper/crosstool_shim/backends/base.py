"""What every back end does: answer the rules' questions, apply the rules, and wrap commands as steps."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from crosstool_shim.args import gcc_parser, nvcc_options
from crosstool_shim.args import job as jobs
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import Arg, Trait, leaves
from crosstool_shim.backends import reading
from crosstool_shim.binaries.contents import DeviceCode
from crosstool_shim.context import Context
from crosstool_shim.errors import Uncacheable
from crosstool_shim.places import BUILD, ROOT
from crosstool_shim.plan import Command, Step
from crosstool_shim.rules import engine
from crosstool_shim.rules.model import Rule
from crosstool_shim.system import files, process
from crosstool_shim.system.process import Result
from crosstool_shim.toolchain import identify, programs
from crosstool_shim.toolchain.identify import Identity
from crosstool_shim.toolchain.programs import Tool
from crosstool_shim.trace import Choice

MAIN_OUTPUT = "output"
_NEVER_CACHED = {jobs.PROBE: "probe", jobs.PREPROCESS: "preprocess", jobs.DEPENDENCIES: "preprocess", jobs.LINK: "link"}


class Backend:
    """One compiler, for one command. It gives `rules.model.Facts`."""

    role = "compiler"
    #: Whether only the tool knows what its words mean.
    has_own_dialect = False

    def __init__(self, kind: str, tool: Tool, context: Context, *, routed: bool) -> None:
        """`routed`: the shim chose the tool, for a command in gcc's dialect."""
        self.kind = kind
        self.tool = tool
        self.context = context
        self.trace = context.trace
        self.system = context.system
        self.routed = routed
        self.pin: tuple[str, str] | None = None
        if named := context.settings.text("toolchain.host_compiler"):
            self.pin = named, context.settings.origin("toolchain.host_compiler")

    # What a back end supplies.

    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        """For a command that the rules have finished with."""
        raise NotImplementedError

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        """The arguments as the rules should see them."""
        return list(args)

    def parse_command(self, words: Sequence[str], args: list[Arg]) -> list[Arg]:
        """The command read afresh, where this compiler has options that the tables behind `args` lack."""
        return args

    def rules(self) -> list[Rule]:
        return self.context.settings.rules

    def compiles_apart(self, job: Job) -> bool:
        """Whether the sources of a link need a command of their own."""
        return False

    def version(self) -> str:
        return identify.identify(self.tool.path, self.context.memo).version

    def host_path(self, job: Job) -> str:
        return self.tool.path

    def archs(self, job: Job) -> list[str]:
        return []

    def arch_flags(self, text: str, job: Job) -> list[str]:
        return []

    def arch_setting(self, job: Job) -> str:
        return ""

    def device_code(self, job: Job) -> DeviceCode:
        """What the objects of this job will hold."""
        return DeviceCode()

    def probe_command(self, source: str, job: Job) -> Command:
        flags = sysroot_flags(job)
        return Command([self.tool.path, *flags, "-fsyntax-only", "-x", "c++", source])

    # What the rules ask.

    def languages(self, job: Job) -> set[str]:
        return {source.language for source in job.sources}

    def host(self, job: Job) -> Identity:
        return identify.identify(self.host_path(job), self.context.memo, sysroot_flags(job))

    def fact(self, name: str, job: Job) -> str:
        settings = self.context.settings
        match name:
            case "version":
                return self.version()
            case "host":
                return self.host_path(job)
            case "host_family":
                return self.host(job).kind
            case "host_version":
                return self.host(job).version
            case "libc":
                return self.host(job).libc
            case "map_paths":
                return "yes" * settings.switch("cache.map_paths")
            case "root":
                return self.context.places.bases.get(ROOT, "")
            case "build_dir":
                return self.context.places.bases.get(BUILD, "")
            case "standard":
                keys = (f"standards.{language}" for language in sorted(self.languages(job)))
                return next((settings.text(key) for key in keys if key in settings.values), "")
            case "hip_libraries" | "sycl_libraries":
                from crosstool_shim.toolchain import runtime_paths

                if name == "sycl_libraries":
                    return runtime_paths.sycl_folder(settings)
                return os.path.dirname(runtime_paths.hip_library(settings, self.context.memo))
            case "archs":
                return ", ".join(self.archs(job))
            case "arch_flags":
                return " ".join(self.arch_flags(self.arch_setting(job), job))
        return ""

    def errors_from(self, code: str, job: Job) -> str:
        from crosstool_shim.system.scratch import Scratch

        def probe() -> tuple[str, list[str] | None]:
            with Scratch() as scratch:
                files.write_atomically(source := scratch.path("probe.cu"), code.encode())
                command = self.probe_command(source, job)
                result = process.ask(command.argv, {**identify.QUIET_ENVIRONMENT, **command.env_in(scratch)})
            errors = (result.text[:200_000] or "it failed") if result.status else ""
            return errors, identify.behind(self.tool.path, self.system) + identify.behind(
                self.host_path(job), self.system
            )

        question = [
            "probe",
            code,
            os.path.abspath(self.tool.path),
            self.version(),
            self.host_path(job),
            *sysroot_flags(job),
        ]
        return self.context.memo.remember([*question, *self.host(job)], probe)

    def parse(self, words: Sequence[str], origin: str) -> list[Arg]:
        return gcc_parser.parse(words, nvcc_options.TABLE, origin, self.system)

    def pin_host(self, compiler: str, why: str) -> None:
        self.pin = compiler, why

    # Planning.

    def rewrite(self, args: Sequence[Arg]) -> tuple[Job, dict[str, str]]:
        job = Job(args)
        if job.phase == jobs.PROBE:
            return job, {}  # Build systems must get the plain compiler's answer.
        rewritten, env = engine.apply(self.rules(), self.prepared(args), self, self.trace)
        return Job(rewritten), env

    def plan(self, args: Sequence[Arg]) -> list[Step]:
        return self.plan_rewritten(*self.rewrite(args))

    def plan_rewritten(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        def advise(result: Result) -> list[str]:
            from crosstool_shim.rules import advice

            return advice.for_failure(self.context.settings.advice, result, job, self)

        steps = self.steps_for(job, env)
        self.trace.chose(Choice(self.role, self.tool.path, self.version() if self.trace.wanted else "", self.tool.why))
        steps = [step._replace(advise=advise) for step in steps]
        if job.sources and job.phase != jobs.PROBE:
            steps[0] = steps[0]._replace(
                reach=reading.reach_of(job, env, self.system),
                shared_names=reading.kept_names(job, self.kind, self.system),
            )
        return steps

    def command(self, words: Sequence[str], env: Mapping[str, str]) -> Command:
        return Command([*self.tool.argv, *words], env, called=self.tool.called)

    def refusal(self, job: Job) -> Uncacheable | None:
        """Why a job is not cached, where its shape says so."""
        inputs = [arg.value or "" for arg in (*job.sources, *job.link_inputs)]
        if job.phase in _NEVER_CACHED:
            return Uncacheable(_NEVER_CACHED[job.phase])
        if self.kind == "other":
            return Uncacheable("unknown_compiler")
        if any(os.path.basename(word) not in programs.TRANSPARENT_LAUNCHERS for word in self.tool.launcher):
            return Uncacheable("other_launcher", self.tool.launcher[0])
        if (len(inputs) > 1 and job.phase == jobs.COMPILE) or (job.sources and job.phase == jobs.DEVICE_LINK):
            return Uncacheable("several_sources")
        if "-" in (*inputs, job.output, job.depfile):
            return Uncacheable("standard_stream")
        if any(source.language == "other" for source in job.sources):
            return Uncacheable("language")
        if job.output is None or job.stop == "-fsyntax-only" or (job.names & {"-MD", "-MMD"} and not job.depfile):
            return Uncacheable("no_output")
        for path in filter(None, (*outputs_of(job).values(), job.depfile)):
            # Replacing a source that is named as the output would destroy it, where the compiler refuses.
            if self.system.is_special(path) or self.system.real_path(path) in map(self.system.real_path, inputs):
                return Uncacheable("special_file", path)
        return None

    def uncached(self, job: Job, commands: Sequence[Command], refusal: Uncacheable) -> Step:
        quiet = job.phase in (jobs.PROBE, jobs.PREPROCESS, jobs.DEPENDENCIES)
        needs_us = any(self.context.scratch.prefix in word for command in commands for word in command.argv)
        hands_over = job.phase == jobs.PROBE and len(commands) == 1 and not needs_us
        return Step(title_of(job), commands, refusal, {} if quiet else outputs_of(job), hands_over=hands_over)


def title_of(job: Job) -> str:
    names = [source.value or "" for source in job.sources] if job.phase != jobs.LINK else [job.output or ""]
    return " ".join([job.phase, *names])


def outputs_of(job: Job) -> dict[str, str]:
    if job.output is None:
        return {}
    suffixes = (arg.option.side_output for arg in leaves(job.args) if arg.option.side_output)
    return {MAIN_OUTPUT: job.output, **{suffix: jobs.with_suffix(job.output, suffix) for suffix in suffixes}}


def sysroot_flags(job: Job) -> list[str]:
    return [word for arg in leaves(job.args) if arg.has(Trait.SYSROOT) and arg.dialect == "gcc" for word in arg.words]
