"""What every back end does: answer the rules' questions, apply the rules, and wrap commands as steps."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.cache import fronts
from crosstool_shim.compilers import probes, reading, registry
from crosstool_shim.compilers.detect import identify
from crosstool_shim.compilers.detect.identify import CompilerId
from crosstool_shim.compilers.gcc import OTHER
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.kind import Kind
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.compilers.repairs import Repairs
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config.context import Context
from crosstool_shim.config.rules import engine
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.config.rules.gate import Failure, Gate
from crosstool_shim.model import job as jobs
from crosstool_shim.model import languages
from crosstool_shim.model.arguments import Arg, Dialect, Trait, leaves
from crosstool_shim.model.changes import ChangeClass
from crosstool_shim.model.command import Command
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import STANDARD_OUTPUT, Depfile, Step
from crosstool_shim.model.rules import Rule, Trial
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.model.trace import Choice, Role
from crosstool_shim.util import environment, files, process, programs, versions
from crosstool_shim.util.depfiles import Style
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.system import System

MAIN_OUTPUT = "output"
_NEVER_CACHED = {
    Phase.PROBE: Refusal.PROBE,
    Phase.PREPROCESS: Refusal.PREPROCESS,
    Phase.LINK: Refusal.LINK,
}
_GPU_LANGUAGES = (Language.CUDA, Language.HIP)
#: Guesses at a tool's peak memory, for a file that has not been measured.
_SMALL_BYTES, _CXX_BYTES, _GPU_BYTES = 200 << 20, 600 << 20, 1200 << 20
Replan = Callable[["Backend"], list[Step]]


class Backend(Facts):
    """One compiler, for one command."""

    role = Role.NAMED
    #: Whether `-x` governs every input, and not only those after it.
    has_global_language = False
    #: Whether it goes on to the next source when one has failed.
    keeps_going = True
    vocabulary = VOCABULARY

    def __init__(self, kind: Kind, tool: Tool, context: Context, *, routed: bool) -> None:
        """`routed`: the shim chose the tool, for a command in gcc's dialect."""
        super().__init__(context, Gate(context, routed=routed))
        self.kind = kind
        self.tool = tool
        self.trace = context.trace
        self.routed = routed

    # What a back end supplies.

    @staticmethod
    def read(words: Sequence[str], system: System) -> list[Arg]:
        """A command in this compiler's dialect."""
        return gcc_parser.parse(words, system=system)

    @abstractmethod
    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        """For a command that the rules have finished with."""

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        """The arguments as the rules should see them."""
        return list(args)

    def parse_command(self, words: Sequence[str], args: list[Arg]) -> list[Arg]:
        """The command read again, where this installation has options that `read` knows nothing of."""
        return args

    def rules(self) -> list[Rule]:
        settings = self.context.settings
        if self.system.variable(environment.RULES_APPLIED):
            return [rule for rule in settings.rules if rule.kind not in ("", ChangeClass.SETTING)]
        return settings.rules

    def compiles_apart(self, job: Job) -> bool:
        """Whether the sources of a link need a command of their own."""
        return False

    def can_compile_apart(self, job: Job) -> bool:
        """Whether a command for each source does the same as this one, and can be cached."""
        if job.precompiles or job.names & {"-run", "-lib", "-odir", "-fsyntax-only", "-r"}:
            return False
        if any(arg.option.uncacheable or arg.option.side_output for arg in leaves(job.args)):
            return False
        if job.phase is Phase.LINK:
            if job.any_has(Trait.OUTPUT_IN_OBJECT) or self.system.is_special(job.output or ""):
                return False
        elif job.phase is not Phase.COMPILE or job.link_inputs or job.named_output:
            return False
        are_files = all(self.system.is_file(arg.words[0]) and self.is_cacheable(arg, job) for arg in job.sources)
        return are_files and self._refusal_of_any_job(job) is None

    def runs_the_same_apart(self, job: Job, parts: Mapping[str, Sequence[Arg]]) -> bool:
        """`parts` has the arguments of each source's own compile."""
        return True

    def flags_for_a_part(self) -> list[str]:
        """For each command that a compile-and-link is taken apart into."""
        return []

    def version(self) -> str:
        return identify.identify(self.tool.path, self.context.memo).version

    def host_path(self, job: Job) -> str:
        return self.tool.path

    def choosing_flags(self, args: Sequence[Arg], source: Arg) -> tuple[list[Arg], list[str]]:
        """For a routed command: the flags that only chose this back end, and the words that it needs in their place."""
        if source.language in _GPU_LANGUAGES:
            return language_flags(args, source), ["-x", str(source.language)]
        return [], []

    def routed_form(self, arg: Arg) -> Arg:
        """nvcc's ways to say -c stop the other compilers of a command too."""
        return gcc_parser.make("-c") if arg.name in ("-dc", "-dw") else arg

    def outputs(self, job: Job) -> dict[str, str]:
        """By role, the main one first. The depfile is apart."""
        return outputs_of(job)

    def is_cacheable(self, source: Arg, job: Job) -> bool:
        return source.language is not Language.OTHER or job.precompiles

    def device_code(self, job: Job) -> DeviceCode:
        """What the objects of this job will hold."""
        return DeviceCode()

    def runs_offload_linker(self, job: Job) -> bool:
        """Whether this link goes through clang-linker-wrapper."""
        return False

    def probe_command(self, source: str, job: Job) -> Command:
        flags = sysroot_flags(job)
        return Command([self.tool.path, *flags, "-fsyntax-only", "-x", "c++", source])

    # What the rules ask.

    def compiler_names(self) -> Sequence[str]:
        return [self.kind.name]

    def host(self, job: Job) -> CompilerId:
        return identify.identify(self.host_path(job), self.context.memo, sysroot_flags(job))

    def fact(self, name: str, job: Job) -> str:
        settings = self.context.settings
        match name:
            case "version":
                return self.version()
            case "host":
                return self.host_path(job)
            case "host_family":
                return self.host(job).kind.name
            case "host_version":
                return self.host(job).version
            case "libc":
                return self.host(job).libc
            case "stable_maps" if self.context.base_dirs.stable_names:
                host = self.host(job)
                if versions.parse(host.version) < ((8,) if host.kind.is_gnu else (10,)):
                    return ""  # It has no -ffile-prefix-map.
            case "fewer_jobs" | "arch_option":
                from crosstool_shim.compilers.diagnosis import build_system

                build = build_system.of(job, self.context)
                is_hip = Language.HIP in (self.kind.runtime, *self.languages(job))
                return build.fewer_jobs if name == "fewer_jobs" else build.hip_archs if is_hip else build.cuda_archs
            case "hip_libraries":
                from crosstool_shim.compilers.hip import rocm

                return os.path.dirname(rocm.runtime_library(settings, self.context.memo))
            case "sycl_libraries":
                from crosstool_shim.compilers.sycl import installation

                return installation.library_folder(settings)
        return super().fact(name, job)

    def finding(self, name: str, job: Job, messages: str) -> str:
        from crosstool_shim.compilers.diagnosis import findings
        from crosstool_shim.compilers.diagnosis.failure import Failure

        return findings.look_into(name, Failure(messages, job, self.tool.path, self))

    def trial(self, job: Job, messages: str, flags: Sequence[str] = (), compiler: str = "") -> Trial:
        from crosstool_shim.compilers.diagnosis import trial

        if not trial.can_run_again(job) or probes.is_configure_probe(job, self.context.base_dirs.cwd):
            return Trial.UNKNOWN
        with self.trace.undone():
            args = [*trial.without_outputs(job.args), *self.parse(flags, "the shim")]
            commands = [
                command for step in self.after([]).steps_for(Job(args), self.rule_env) for command in step.commands
            ]
        if len(commands) != 1 or commands[0].files:
            return Trial.UNKNOWN
        argv = [compiler or self.tool.path, *commands[0].argv[len(self.tool.argv) :]]
        platform = {"HIP_PLATFORM": "amd"} if compiler else {}
        return trial.run(argv, {**platform, **commands[0].env}, messages)

    def errors_from(self, code: str, macro: str, job: Job) -> str:
        from crosstool_shim.util.scratch import Scratch

        def probe() -> tuple[str, list[str] | None]:
            with Scratch() as scratch:
                files.write_atomically(source := scratch.path("probe.cu"), code.encode())
                command = self.probe_command(source, job)
                argv = [*command.argv, f"-D{macro}"] if macro else command.argv
                result = process.ask(argv, {**identify.QUIET_ENVIRONMENT, **command.env_in(scratch)})
            errors = (result.text[:200_000] or "it failed") if result.status else ""
            # For a wrapper, the versions in the question stand for what is behind it.
            tools = (self.tool.path, self.host_path(job))
            return errors, [path for tool in tools for path in identify.behind(tool, self.context.memo) or [tool]]

        question = [
            "probe",
            code,
            macro,
            *identify.names_of(self.tool.path, self.system),
            self.version(),
            self.host_path(job),
            *self.probe_command("", job).argv[1:],
        ]
        host = self.host(job)
        return self.context.memo.remember([*question, host.kind.name, host.version, host.libc], probe)

    def parse(self, words: Sequence[str], origin: str) -> list[Arg]:
        return mixed.parse(words, origin, self.system)

    # Planning.

    def plan(self, args: Sequence[Arg], again: Replan | None = None) -> list[Step]:
        """`again` plans the same call anew after a failure, where that takes more than this method."""
        return self.planned(args, again)[0]

    def planned(self, args: Sequence[Arg], again: Replan | None = None) -> tuple[list[Step], Job]:
        """Also the job, as the rules have left it."""
        job, env = Job(args), dict[str, str]()
        if job.phase != Phase.PROBE:  # Build systems must get the plain compiler's answer.
            self.watch_for_tests(job)
            rewritten, env = engine.apply(self.rules(), self.prepared(args), self, self.trace)
            job, env = Job(rewritten), {**self.context.variables, **env}
            if self.context.settings.text("toolchain.only_archs"):
                from crosstool_shim.compilers import only_archs

                job = only_archs.narrowed(job, self)
        steps = self.steps_for(job, env)
        self.trace.chose(Choice(self.role, self.tool.path, self.version() if self.trace.wanted else "", self.tool.why))
        if job.phase != Phase.PROBE:
            replan = again or (lambda backend: backend.plan(args))
            steps = Repairs(self, self.rules(), job, lambda failures: replan(self.after(failures))).added_to(steps)
        is_probe = probes.is_configure_probe(job, self.context.base_dirs.cwd)
        steps = [step._replace(likely_bytes=self._likely_bytes(job), is_probe=is_probe) for step in steps]
        if job.sources and job.phase != Phase.PROBE:
            steps[0] = steps[0]._replace(
                possible_inputs=reading.possible_inputs_of(job, env, self.system),
                shared_names=reading.kept_names(job, self.system, is_gnu=self.kind.is_gnu),
            )
        return steps, job

    def watch_for_tests(self, job: Job) -> None:
        """A build system's test of a flag gets the plain compiler's answer."""
        self.gate.is_exempt = None if self.routed else probes.exemptions(job, self.context)

    def after(self, failures: Sequence[Failure]) -> Backend:
        """The same back end, for a command that has failed in these ways too."""
        other = object.__new__(type(self))  # As `copy.copy`, which is slow to import.
        vars(other).update(vars(self))
        other.gate = Gate(self.context, routed=self.routed, failures=[*self.gate.failures, *failures])
        return other

    def _likely_bytes(self, job: Job) -> int:
        # In a pipeline the other end may hold the memory that this one would wait for.
        is_piped = "-" in (job.output, *(source.value for source in job.sources))
        # So may a build system that a module mapper asks.
        is_piped |= "-fmodule-mapper" in job.names and not self.system.is_file(job.value("-fmodule-mapper") or "")
        if is_piped or self._is_wrapper or job.phase in (Phase.PROBE, Phase.PREPROCESS, Phase.DEPENDENCIES):
            return 0
        if probes.is_configure_probe(job, self.context.base_dirs.cwd):
            return 0
        used = self.languages(job)
        if used & {*_GPU_LANGUAGES, Language.SYCL}:
            return _GPU_BYTES
        return _CXX_BYTES if used - {Language.C, Language.ASSEMBLER} or "-flto" in job.names else _SMALL_BYTES

    def command(self, words: Sequence[str], env: Mapping[str, str]) -> Command:
        command = Command([*self.tool.argv, *words], env, called=self.tool.called)
        # Under Bazel, a shim below the wrapper would lack the preset.
        if (
            self.routed
            and self._is_wrapper
            and not (self.context.settings.frozen or self.context.settings.has_sandbox_root)
        ):
            return command._replace(env={**env, environment.RULES_APPLIED: "1"}, compilers=registry.COMMANDS)
        return command

    @property
    def _is_wrapper(self) -> bool:
        return fronts.is_wrapper(self.tool.path, self.context.memo)

    def refusal(self, job: Job) -> Uncacheable | None:
        """Why a job is not cached, where its shape says so."""
        inputs = [arg.value or "" for arg in (*job.sources, *job.link_inputs)]
        if probes.is_pass_of_nvcc(job) and job.sources:
            return Uncacheable(Refusal.BEHIND_NVCC)
        if job.phase in _NEVER_CACHED and not job.scans_for_modules:
            return Uncacheable(_NEVER_CACHED[job.phase])
        if refusal := self._refusal_of_any_job(job):
            return refusal
        if (len(inputs) > 1 and job.phase != Phase.DEVICE_LINK) or (job.sources and job.phase == Phase.DEVICE_LINK):
            return Uncacheable(Refusal.SEVERAL_SOURCES)
        if "-" in (*inputs, job.output, job.depfile):
            return Uncacheable(Refusal.STANDARD_STREAM)
        if not all(self.is_cacheable(source, job) for source in job.sources):
            return Uncacheable(Refusal.LANGUAGE)
        if self.context.settings.switch("cache.only_gpu") and not self.languages(job) & {
            *_GPU_LANGUAGES,
            Language.SYCL,
        }:
            return Uncacheable(Refusal.ONLY_GPU)
        if job.phase is Phase.DEPENDENCIES:
            if not job.sources or job.names & {"-MD", "-MMD", "-odir"} or {"-MF", "-o"} <= job.names:
                return Uncacheable(Refusal.NO_OUTPUT)
        elif job.checks_a_header and (self.routed or self.context.settings.has_sandbox_root):
            pass  # driver/bazel.py writes its output.
        elif job.output is None or job.stop == "-fsyntax-only" or (job.names & {"-MD", "-MMD"} and not job.depfile):
            return Uncacheable(Refusal.NO_OUTPUT)
        for path in filter(None, (*self.outputs(job).values(), job.depfile, job.value("-MF"))):
            # Replacing a source that is named as the output would destroy it, where the compiler refuses.
            if self.system.is_special(path) or self.system.real_path(path) in map(self.system.real_path, inputs):
                return Uncacheable(Refusal.SPECIAL_FILE, path)
        return None

    def _refusal_of_any_job(self, job: Job) -> Uncacheable | None:
        if self.kind is OTHER:
            return Uncacheable(Refusal.UNKNOWN_COMPILER)
        if self._is_wrapper:
            return Uncacheable(Refusal.WRAPPER)
        if any(os.path.basename(word) not in programs.TRANSPARENT_LAUNCHERS for word in self.tool.launcher):
            return Uncacheable(Refusal.OTHER_LAUNCHER, self.tool.launcher[0])
        if probes.is_configure_probe(job, self.context.base_dirs.cwd):
            return Uncacheable(Refusal.CONFIGURE_PROBE)
        return None

    def uncached(self, job: Job, commands: Sequence[Command], refusal: Uncacheable) -> Step:
        quiet = job.phase in (Phase.PROBE, Phase.PREPROCESS, Phase.DEPENDENCIES)
        needs_us = any(self.context.scratch.prefix in word for command in commands for word in command.argv)
        hands_over = job.phase == Phase.PROBE and len(commands) == 1 and not needs_us
        return Step(title_of(job), commands, refusal, {} if quiet else outputs_of(job), hands_over=hands_over)


def as_listing(step: Step, job: Job, styles: Sequence[Style] = ()) -> Step:
    """A step under -M or -MM has a depfile and no other output. Its target is in the key."""
    if job.phase is not Phase.DEPENDENCIES:
        return step
    path = job.value("-MF") or job.named_output or STANDARD_OUTPUT
    known_as = f"{job.sources[0].words[0]} (listed)" if path == STANDARD_OUTPUT else ""
    return step._replace(outputs={}, depfile=Depfile(path, "", styles), expand=None, known_as=known_as)


def language_flags(args: Sequence[Arg], source: Arg) -> list[Arg]:
    """Each -x, but for one that names the other GPU language, which stays for the rule that reports the conflict."""
    rivals = set(_GPU_LANGUAGES) - {source.language}
    return [arg for arg in args if arg.name == "-x" and languages.of_name(arg.value or "") not in rivals]


def title_of(job: Job) -> str:
    names = [source.value or "" for source in job.sources] if job.phase != Phase.LINK else [job.output or ""]
    return " ".join([job.phase, *names])


def outputs_of(job: Job) -> dict[str, str]:
    if job.output is None:
        return {}
    suffixes = (arg.option.side_output for arg in leaves(job.args) if arg.option.side_output)
    scanned = {"modules": job.value("-fdeps-file") or ""} if job.scans_for_modules else {}
    return {MAIN_OUTPUT: job.output, **scanned, **{suffix: jobs.with_suffix(job.output, suffix) for suffix in suffixes}}


def sysroot_flags(job: Job) -> list[str]:
    return [
        word for arg in leaves(job.args) if arg.has(Trait.SYSROOT) and arg.dialect is Dialect.GCC for word in arg.words
    ]
