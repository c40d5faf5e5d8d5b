"""The back end for compilers that speak gcc's dialect. As it stands it serves gcc and clang, also for CUDA and HIP."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.compilers import probes
from crosstool_shim.compilers.backend import Backend, as_listing, title_of
from crosstool_shim.compilers.detect import hosts, identify
from crosstool_shim.compilers.gcc import options as gcc_options
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.gcc import preprocessor_depfile, response
from crosstool_shim.compilers.gcc.recipe import GccRecipe
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.model import archs, changes
from crosstool_shim.model import job as jobs
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Arg, Dialect, Side, Trait, values_of, words_of
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import STANDARD_OUTPUT, Depfile, Expansion, Step
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.model.trace import Role
from crosstool_shim.util import depfiles, machine, process, versions
from crosstool_shim.util.depfiles import Style
from crosstool_shim.util.programs import Tool

#: Longer commands go through a response file. Linux takes at least 128 KiB.
MAX_COMMAND_BYTES = 100_000
#: nvcc's options that gcc has too, with the same meaning.
_SHARED_WITH_NVCC = (
    "-o",
    "-D",
    "-U",
    "-I",
    "-include",
    "-isystem",
    "-l",
    "-L",
    "-shared",
    "-MF",
    "-MT",
    "-MD",
    "-MMD",
    "-MP",
)
_FOR_DEVICES = r"-f(no-)?gpu-rdc|--hip-link|--(no-)?offload-.*|-nogpu(lib|inc)"
_OFFLOAD_LANGUAGES = {Language.CUDA, Language.HIP, Language.SYCL}


class GccLike(Backend):
    #: The variables that this compiler reads, beside those of `keys.key`.
    variables: Sequence[str] = ("CUDA_PATH", "HIP_PATH", "ROCM_PATH", "HIP_DEVICE_LIB_PATH")
    #: Whether it takes some of nvcc's options itself.
    takes_nvcc_flags = False
    #: What it needs beside -M or -MM, to list one pass's headers.
    listing_flags: Sequence[str] = ("--cuda-host-only",)

    def languages(self, job: Job) -> set[str]:
        found = super().languages(job)
        return {Language.SYCL if name == Language.CXX else name for name in found} if job.is_sycl else found

    def offloads(self, job: Job) -> bool:
        return not self.kind.is_gnu and bool(self.languages(job) & _OFFLOAD_LANGUAGES)

    def archs(self, job: Job) -> list[str]:
        named = (arch for value in values_of(job.args, "--offload-arch") for arch in archs.split(value))
        return list(dict.fromkeys(arch.removeprefix("sm_") for arch in named))

    def arch_setting(self, job: Job) -> str:
        return self.context.settings.text(f"toolchain.{'cuda' if self._for_cuda(job) else 'hip'}_archs")

    def arch_flags(self, text: str, job: Job) -> list[str]:
        if not self._for_cuda(job):
            return [f"--offload-arch={name}" for name in archs.split(text)]
        return [f"--offload-arch={name}" for name in archs.clang_cuda_names(text)]

    def _for_cuda(self, job: Job) -> bool:
        return Language.CUDA in self.languages(job)

    def fact(self, name: str, job: Job) -> str:
        if name == "gpu" and self._for_cuda(job):
            return machine.nvidia_gpus(machine.query_beside(self.tool.path, self.system), self.system)
        if name == "gpu":
            return machine.amd_gpus(self.system)
        return super().fact(name, job)

    def refuses(self, arg: Arg, job: Job) -> bool:
        """Of nvcc's options. clang takes many of the short ones for others of its own, and only warns."""
        spelling = arg.words[0].partition("=")[0]
        is_nvccs = spelling in nvcc_options.TABLE.by_spelling and spelling not in gcc_options.TABLE.by_spelling
        return is_nvccs and spelling.startswith(("--", "-f", "-rdc", "-ccbin"))

    def device_code(self, job: Job) -> DeviceCode:
        code, used = DeviceCode(), self.languages(job)
        code.cuda, code.hip, code.sycl = (name in used for name in (Language.CUDA, Language.HIP, Language.SYCL))
        if (code.hip or code.cuda) and job.relocatable and self._has_new_driver(job) and self.runs_offload_linker(job):
            code.llvm_offload.add(Language.HIP if code.hip else Language.CUDA)
        elif code.hip and job.relocatable:
            code.hip_relocatable = dict.fromkeys(self.archs(job))
        return code

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        job = Job(args)
        if self.routed and self.role != Role.HOST and "-flto" in job.names and job.phase == Phase.COMPILE:
            linker = (
                hosts.pinned(*self.pin, self.system, cxx=True)
                if self.pin
                else hosts.default(self.system, cxx=True).path
            )
            if identify.kind_of(linker, self.context.memo).is_gnu:
                flags = [arg for arg in args if arg.name == "-flto"]
                if self.gate.makes(changes.NO_LLVM_LTO, flags, []):
                    args = [arg for arg in args if arg not in flags]
        return preprocessor_depfile.as_driver_flags(args, self.gate, is_gnu=self.kind.is_gnu)

    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        words = self.words(job)
        command = self.command(words, env)
        return [self.step(job, words, [command], [command])]

    def words(self, job: Job) -> list[str]:
        offloads = self.offloads(job)
        return [word for arg in job.args for word in self._words_for(arg, offloads)]

    def _words_for(self, arg: Arg, offloads: bool) -> Sequence[str]:
        if arg.dialect == Dialect.NVCC:
            return self._words_for_nvcc_flag(arg)
        if arg.side in (Side.HOST, Side.DEVICE) and offloads:
            return self.gate.words_for(changes.ONE_PASS, arg, [f"-Xarch_{arg.side}", joined(arg)])
        if arg.side == Side.DEVICE:
            return self.gate.words_for(changes.NO_DEVICE_PASS, arg, [])
        return arg.words

    def _words_for_nvcc_flag(self, arg: Arg) -> Sequence[str]:
        if arg.name == "-Xcompiler" and arg.parts:
            words = words_of(arg.parts)
            # clang passes over the option, and so reads a single flag after it as its own.
            is_understood = not self.routed and list(arg.words) == ["-Xcompiler", *words]
            return arg.words if is_understood else self.gate.words_for(changes.XCOMPILER_LIST, arg, words)
        if arg.parts:
            words = words_of(arg.parts)
        elif arg.name in _SHARED_WITH_NVCC:
            words = [arg.name] if arg.value is None else [arg.name, arg.value]
        elif self.takes_nvcc_flags or not self.routed:
            return arg.words  # No rule knew it, so the compiler decides.
        else:
            return self.gate.words_for(changes.NVCC_ONLY, arg, [])
        return self.gate.words_for(changes.NVCC_SPELLING, arg, words, certain=arg.words[0].startswith("--"))

    def step(self, job: Job, words: Sequence[str], commands: Sequence[Command], passes: Sequence[Command]) -> Step:
        """`passes` are the commands among `commands` that preprocess. `words` stand for all in the key."""
        outputs = self.outputs(job)
        # The key is taken from the words, so it does not rest on how this release translates.
        seen = Job(self.as_read(words))
        tools = [command._replace(argv=command.argv[len(self.tool.launcher) :]) for command in commands[:1]]
        tools[0] = tools[0]._replace(env={**tools[0].env, **self.implied_env()})
        key = CompileKey(seen, [*tools, *commands[1:]], self.variables, self.context)
        key.is_gnu = self.kind.is_gnu
        if "native" in self.archs(job) or (self.offloads(job) and not self.archs(job)):
            key.gpus = lambda: self.fact("gpu", job)
        recipe = self.recipe(key, job, passes)
        recipe.was_sound = lambda: not (self._has_new_driver(job) or (self.offloads(job) and len(outputs) > 1))
        runnable = [self.spilled(command, number) for number, command in enumerate(commands)]

        if refusal := self.refusal(job):
            step = self.uncached(job, runnable, refusal)
            step = step._replace(stands_alone=self._stands_alone(job, runnable), may_fail=self._may_fail(job))
        else:
            depfile = Depfile(job.depfile, self.depfile_target(job), self._depfile_styles()) if job.depfile else None
            expand = None if self.tool.launcher or job.stop != "-c" else self.expansion(job, runnable, recipe)
            step = Step(title_of(job), runnable, recipe, outputs, depfile, expand=expand)
            step = as_listing(step, job, self._depfile_styles())
        return (
            self._with_every_pass_in_depfile(step, job, recipe)
            if self.offloads(job) or _has_openmp_offload(job)
            else step
        )

    def implied_env(self) -> dict[str, str]:
        """Variables that would ask for what the compiler chooses by itself here. They are keyed as if they were set."""
        return {}

    def expansion(self, job: Job, commands: Sequence[Command], recipe: CompileRecipe) -> Callable[[], Expansion] | None:
        """How a compile to an object is split, if it is."""
        is_whole = not job.names & {"--cuda-host-only", "--cuda-device-only", "--genco", "-emit-llvm"}
        is_plain = self.languages(job) in ({Language.C}, {Language.CXX}) and not _has_openmp_offload(job)
        if is_whole and is_plain and self.kind.is_general and self.context.settings.text("remote.executor"):
            from crosstool_shim.compilers.gcc.farming import HostExpansion

            return None if job.precompiles or commands[0].files else lambda: HostExpansion(commands[0], recipe)
        if not (is_whole and self.languages(job) in ({Language.HIP}, {Language.CUDA}) and self.offloads(job)):
            return None

        def expand() -> Expansion:
            from crosstool_shim.compilers.hip.stages import OffloadExpansion

            exports_id = Language.HIP in self.languages(job) and versions.parse(self.host(job).version) >= (16,)
            return OffloadExpansion(commands[0], recipe, exports_id=exports_id)

        return expand

    def runs_the_same_apart(self, job: Job, parts: Mapping[str, Sequence[Arg]]) -> bool:
        from crosstool_shim.compilers.gcc import apart

        with self.trace.undone():
            whole, *each = ([self.tool.path, *self.words(Job(args))] for args in (job.args, *parts.values()))
        return apart.is_same(whole, dict(zip(parts, each, strict=True)), self.flags_for_a_part(), self.implied_env())

    def flags_for_a_part(self) -> list[str]:
        """clang would warn of each flag that only the other part uses."""
        return [] if self.kind.is_gnu else ["-Wno-unused-command-line-argument"]

    def recipe(self, key: CompileKey, job: Job, passes: Sequence[Command]) -> CompileRecipe:
        preprocessor = gcc_preprocessing.GccPreprocessor(
            lambda ask: self._preprocessing(job, passes, ask), lambda: len(passes) == 1 and not _has_openmp_offload(job)
        )
        return GccRecipe(key, preprocessor)

    def _stands_alone(self, job: Job, commands: Sequence[Command]) -> bool:
        """Whether the launcher can run it. gcc and clang need no temporary folder of ours."""
        is_quick = job.phase in (Phase.LINK, Phase.PREPROCESS, Phase.DEPENDENCIES)
        return (
            self.kind.is_general
            and (is_quick or probes.is_configure_probe(job, self.context.base_dirs.cwd))
            and not probes.is_pass_of_nvcc(job)
            and not (
                self.tool.launcher or self.offloads(job) or len(commands) > 1 or commands[0].env or self._is_wrapper
            )
            and not any(self.context.scratch.prefix in word for word in commands[0].argv)
        )

    def _may_fail(self, job: Job) -> bool:
        """A configure probe gets advice only on a broken toolchain, on a toolkit that it names, or from the user."""
        names_folders = job.names & {"-I", "-isystem", "-L"}
        has_own = self.context.settings.has_own_advice or any(rule.error for rule in self.context.settings.own_rules)
        return not (names_folders or has_own) and probes.is_configure_probe(job, self.context.base_dirs.cwd)

    def _preprocessing(self, job: Job, passes: Sequence[Command], ask: Ask) -> list[Command]:
        first, *later = passes
        commands = [first._replace(argv=first.argv[len(self.tool.launcher) :]), *later]
        if self._has_new_driver(job):
            # What -E prints then depends on the release, and may be the host's pass alone.
            return gcc_preprocessing.of_each_pass(commands[0], self.spilled, ask)
        return [self.spilled(gcc_preprocessing.preprocessing(command)) for command in commands]

    def _has_new_driver(self, job: Job) -> bool:
        """Whether clang's newer offload driver may be in use."""
        if not self.offloads(job) or Language.HIP not in self.kind.links:
            return False
        is_asked = any(arg.text == "--offload-new-driver" for arg in job.args)
        return is_asked or versions.parse(self.host(job).version) >= (19,)

    def runs_offload_linker(self, job: Job) -> bool:
        """It depends on the release, on how that was built and on its configuration files, so the driver is asked."""
        flags = [
            arg.text for arg in job.args if re.match(r"--(no-)?offload|--hip-link|-f(no-)?(gpu-rdc|openmp)", arg.text)
        ]
        words = [*flags, *(["-x", "hip", "-nogpulib", "-nogpuinc"] if self.offloads(job) else []), os.devnull, "-###"]

        def probe() -> tuple[bool, list[str] | None]:
            listing = process.ask([self.tool.path, *words], {"HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx900"}).text
            *_, link = [[""], *gcc_preprocessing.listed_commands(listing)]
            return "linker-wrapper" in link[0], identify.behind(
                self.tool.path, self.context.memo, [self.host_path(job)]
            )

        return self.context.memo.remember(
            ["linker", *identify.question_about(self.tool.path, self.context.memo), *words], probe
        )

    def _depfile_styles(self) -> tuple[Style, Style]:
        return (Style.GCC, Style.CLANG) if self.kind.is_gnu else (Style.CLANG, Style.GCC)

    def as_read(self, words: Sequence[str]) -> list[Arg]:
        return gcc_parser.parse(words, system=self.system)

    def _with_every_pass_in_depfile(self, step: Step, job: Job, recipe: CompileRecipe) -> Step:
        """clang's depfile lists one pass's headers, so an edit to a device-only header would rebuild nothing."""
        only_lists = job.phase == Phase.DEPENDENCIES
        path = (job.value("-MF") or job.named_output) if only_lists else job.depfile
        if len(job.sources) != 1 or job.sources[0].value == "-" or not (path or only_lists):
            return step
        scratch = self.context.scratch
        to_stdout = path in (None, "-")
        written = scratch.path("listed.d") if to_stdout else path or ""

        def finish(found: Accesses | None) -> None:
            from crosstool_shim.compilers.gcc import clang_headers

            read = clang_headers.read_by_passes(found) if found else {}
            try:
                # Nothing was observed, or the passes were not clang's.
                for text in recipe.preprocess() if not read else ():
                    for path, system in text.files.items():
                        read[path.removeprefix("./")] = system and read.get(path.removeprefix("./"), True)
            except Uncacheable:
                pass
            wanted = [name for name, system in read.items() if not system or job.names & {"-M", "-MD"}]
            depfiles.amend_file(written, wanted, scratch.prefix, phony="-MP" in job.names, show=to_stdout)

        last = step.commands[-1]
        added = ["-MF", written] if to_stdout else []
        if only_lists and self.offloads(job) and not job.is_sycl and "--cuda-device-only" not in job.names:
            if self.gate.makes(changes.ONE_LISTING, [], self.listing_flags):
                added += self.listing_flags
            elif to_stdout or "-MF" not in job.names:
                return step  # It gives a rule for each pass.
        commands = [*step.commands[:-1], last._replace(argv=[*last.argv, *added])]
        if step.depfile and step.depfile.path == STANDARD_OUTPUT:
            step = step._replace(depfile=step.depfile._replace(copy=written))
        return step._replace(commands=commands, finish=finish, hands_over=False)

    def depfile_target(self, job: Job) -> str:
        named = [*values_of(job.args, "-MT"), *map(depfiles.escape, values_of(job.args, "-MQ"))]
        default = job.named_output or jobs.stem(job.sources[0].words[0]) + ".o"
        targets = named or [depfiles.escape(default)]
        return " ".join(re.sub(r"^(\./+)+", "", target) if self.kind.is_gnu else target for target in targets)

    def spilled(self, command: Command, number: int = 0) -> Command:
        start = len(self.tool.argv) if command.argv[0] == self.tool.argv[0] else 1
        if sum(map(len, command.argv)) + len(command.argv) < MAX_COMMAND_BYTES:
            return command
        kept, moved = self.split_for_response_file(command.argv[start:])
        path = self.context.scratch.fresh_path(f"arguments-{number}.rsp")
        argv = [*command.argv[:start], f"@{path}", *kept]
        return command._replace(argv=argv, files={**command.files, path: response.join_gcc(moved)})

    def split_for_response_file(self, words: list[str]) -> tuple[list[str], list[str]]:
        """The words that stay on the command line, after the file, and those that go in it."""
        return [], words


class Host(GccLike):
    """The compiler that `shim-cc` and `shim-c++` use for plain C and C++."""

    role = Role.HOST
    cxx = True

    def choosing_flags(self, args: Sequence[Arg], source: Arg) -> tuple[list[Arg], list[str]]:
        if self.kind.runtime is Language.SYCL:
            return [], []
        return [arg for arg in args if arg.text.startswith(("-fsycl", "-Xsycl"))], []

    def pin_host(self, compiler: str, why: str) -> None:
        super().pin_host(compiler, why)
        self.tool = Tool(hosts.pinned(compiler, why, self.system, cxx=self.cxx), f"pinned by {why}")
        self.kind = identify.kind_of(self.tool.path, self.context.memo)

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        """Without GPU flags: projects give one set of flags to every file, and gcc rejects those."""
        args = super().prepared(args)
        if not self.kind.is_gnu:
            return list(args)
        for_devices = [arg for arg in args if arg.has(Trait.ARCH) or re.fullmatch(_FOR_DEVICES, arg.text)]
        for_devices = [arg for arg in for_devices if self.gate.makes(changes.DEVICE_ONLY, [arg], [])]
        kept = (arg for arg in args if arg not in for_devices) if for_devices else args
        return [each for arg in kept for each in (arg.parts if arg.name.startswith("-Xarch_") and arg.parts else [arg])]


def _has_openmp_offload(job: Job) -> bool:
    texts = [arg.text for arg in job.args if arg.name in ("-f", "--offload-arch")]
    is_on = any(text == "-fopenmp" or text.startswith("-fopenmp=") for text in texts)
    return is_on and any(text.startswith(("-fopenmp-targets", "--offload-arch")) for text in texts)


def joined(arg: Arg) -> str:
    """A flag as one word."""
    if len(arg.words) == 1:
        return arg.words[0]
    glued = gcc_options.TABLE.by_spelling.get(arg.name, arg.option).form & gcc_options.JOINED
    return arg.name + ("" if glued else "=") + (arg.value or "")
