"""nvcc, and the host compiler behind it."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.backend import Backend, as_listing, language_flags, outputs_of, sysroot_flags, title_of
from crosstool_shim.compilers.detect import hosts, identify
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.compilers.kind import Kind
from crosstool_shim.compilers.nvcc import commas, forwarding, mixed
from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.compilers.nvcc import toolkit as cuda
from crosstool_shim.compilers.nvcc.key import NvccKey
from crosstool_shim.compilers.nvcc.preprocessing import NvccPreprocessor
from crosstool_shim.compilers.nvcc.toolkit import supported_hosts
from crosstool_shim.compilers.nvcc.translation import Translation, for_host
from crosstool_shim.config.context import Context
from crosstool_shim.model import archs, changes
from crosstool_shim.model import job as jobs
from crosstool_shim.model.arguments import UNKNOWN, Arg, Dialect, Side, Trait, leaves, words_of
from crosstool_shim.model.changes import Declared
from crosstool_shim.model.command import Command
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.model.option_table import Table
from crosstool_shim.model.plan import Depfile, Expansion, Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.model.trace import Choice, Role
from crosstool_shim.util import depfiles, machine, programs
from crosstool_shim.util.errors import MissingTool
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.shell import inside_double_quotes
from crosstool_shim.util.system import System

#: nvcc reads the last group through nvcc.profile.
_VARIABLES = (
    *(*nvcc_parser.FLAG_VARIABLES, "NVCC_CCBIN", "CICC_PATH", "NVVMIR_LIBRARY_DIR"),
    *(
        "INCLUDES",
        "SYSTEM_INCLUDES",
        "LIBRARIES",
        "CUDAFE_FLAGS",
        "PTXAS_FLAGS",
        "NVVM_FLAGS",
        "OPENCC_FLAGS",
        "NVLINK_FLAGS",
    ),
)
#: The starts of gcc's flags that nvcc has taken over. Its -fdevice- options are its own.
_SHARED_WITH_GCC = ("-W", "-fmax-errors", "-frandom-seed", "-stdlib")
#: What the device tools were seen to read, from CUDA 12.0 to 13. It serves where they can't be watched: on a farm,
#: and for an entry of the first epoch.
STAGE_VARIABLES = (
    *("EDG_BASE", "USR_INCLUDE", "EDG_MODULES_PATH", "NVVMCCWIZ", "NV_NVVM_VERSION", "LIBNVVM_NVVM_VERSION"),
    *("NVVM_IR_VER_CHK", "LLVM_OVERRIDE_PRODUCER", "DUMP_KNOBS_TO_FILE"),
)
_SPLIT_STOPS = ("-c", "-dc", "-dw", "-cubin", "-ptx", "-fatbin")


class Nvcc(Backend):
    role = Role.CUDA
    has_global_language = True
    keeps_going = False

    def __init__(self, kind: Kind, tool: Tool, context: Context, *, routed: bool) -> None:
        #: As it was named. Facts come from the real one, where that is a link.
        self._named_tool = tool
        if real := cuda.behind_link(tool.path, context.system):
            tool = tool._replace(path=real, called="")
        super().__init__(kind, tool, context, routed=routed)

    @staticmethod
    def read(words: Sequence[str], system: System) -> list[Arg]:
        return nvcc_parser.assign_languages(nvcc_parser.parse(words, system=system))

    def choosing_flags(self, args: Sequence[Arg], source: Arg) -> tuple[list[Arg], list[str]]:
        given = language_flags(args, source)
        must_say = source.language is Language.CUDA and (given or not source.words[0].endswith(".cu"))
        return given, ["-x", "cu"] if must_say else []

    def routed_form(self, arg: Arg) -> Arg:
        return arg

    @functools.cached_property
    def toolkit(self) -> cuda.Toolkit:
        return cuda.toolkit(self.tool.path, self.context.memo)

    @functools.cached_property
    def table(self) -> Table:
        return nvcc_options.table_with(self.toolkit.new_options, self.toolkit.error_kinds)

    def version(self) -> str:
        return self.toolkit.version

    def parse(self, words: Sequence[str], origin: str) -> list[Arg]:
        args = mixed.parse(words, origin, self.system, self.table)
        # A rule that is written for nvcc may name an option that no table has.
        return [arg._replace(dialect=Dialect.NVCC) if arg.option is UNKNOWN else arg for arg in args]

    def parse_command(self, words: Sequence[str], args: list[Arg]) -> list[Arg]:
        if (
            any(arg.option is UNKNOWN or arg.dialect == Dialect.GCC for arg in args)
            and self.table is not nvcc_options.TABLE
        ):
            return nvcc_parser.assign_languages(nvcc_parser.parse(words, self.table, system=self.system))
        return args

    def refuses(self, arg: Arg, job: Job) -> bool:
        return forwarding.is_foreign(arg) and not forwarding.is_forwarded(arg, job)

    def can_compile_apart(self, job: Job) -> bool:
        # Under the host's LTO a link may fail for what the compiles did, and all must then be repaired together.
        return super().can_compile_apart(job) and not any(arg.name == "-flto" for arg in leaves(job.args))

    def archs(self, job: Job) -> list[str]:
        text = " ".join(arg.value or "" for arg in job.args if arg.has(Trait.ARCH))
        return list(
            dict.fromkeys(
                each or keyword for each, keyword in re.findall(r"(?:sm|compute|lto)_(\w+)|(native|all\S*)", text)
            )
        )

    def arch_setting(self, job: Job) -> str:
        return self.context.settings.text("toolchain.cuda_archs")

    def arch_flags(self, text: str, job: Job) -> list[str]:
        try:
            wanted = archs.parse_cuda(text)
        except ValueError:
            return [f"-arch={text}"]  # nvcc says what is wrong with it.
        # These write one architecture's code, and fail if given more.
        single = job.stop in ("-ptx", "-cubin", "-optix-ir", "-ltoir") or job.phase == Phase.PREPROCESS
        if wanted and (single or ("-dlto" in job.names and job.sources and job.phase != Phase.COMPILE)):
            return [f"-arch={name}" for name in archs.clang_cuda_names(wanted[0].name)]
        return _gencode_flags(wanted, lto="-dlto" in job.names and job.phase == Phase.COMPILE)

    def fact(self, name: str, job: Job) -> str:
        match name:
            case "gpu":
                return machine.nvidia_gpus(f"{self.toolkit.bin}/__nvcc_device_query", self.system)
            case "supported_archs":
                return ", ".join(self.toolkit.archs)
            case "newest_standard":
                return max(self.toolkit.standards, default="")
            case "host_limits":
                return " and ".join(f"{kind} up to {newest}" for kind, newest in self.toolkit.newest_hosts.items())
            case "supported_hosts":
                fitting = self._supported_hosts
                return ", ".join(f"{path} ({host.kind.name} {host.version})" for path, host in fitting) or "none"
        return super().fact(name, job)

    def device_code(self, job: Job) -> DeviceCode:
        code = DeviceCode()
        code.cuda = Language.CUDA in self.languages(job)
        return code

    def host_path(self, job: Job) -> str:
        return self._host(job)[0].path

    def _host(self, job: Job) -> tuple[Tool, Declared | None]:
        """The host compiler, and the change that tells nvcc of it, if it must be told."""
        if self.pin and self.gate.is_open(changes.PINNED_HOST):
            pinned = hosts.pinned(*self.pin, self.system, cxx=self.languages(job) != {Language.C})
            return Tool(pinned, f"pinned by {self.pin[1]}"), changes.PINNED_HOST
        named, by = job.value("-ccbin") or "", "-ccbin"
        if not named:
            named, by = self.system.variable("NVCC_CCBIN"), "NVCC_CCBIN"
        if not named:
            return self._default_host(job)
        bare = programs.without_launcher(named, self.system)
        path = programs.resolve(f"{bare}/gcc" if self.system.is_folder(bare) else bare, self.system)
        if os.path.basename(bare) in programs.ENTRY_POINTS:
            return self._default_host(job)[0], changes.SAME_HOST
        return Tool(path or bare, f"named by {by}"), changes.HOST_COMPILER if bare != named else None

    def _default_host(self, job: Job) -> tuple[Tool, Declared | None]:
        memo = self.context.memo
        path = programs.on_path("gcc", self.system, first=[self.toolkit.bin])
        default = identify.identify(path, memo) if path else None
        # Only CUDA's own headers check the version.
        checks_version = Language.CUDA in self.languages(job) and not any(
            arg.name == "-allow-unsupported-compiler" or "__NV_NO_HOST_COMPILER_CHECK" in arg.text for arg in job.args
        )
        if (
            path
            and default
            and (self.toolkit.takes(default) or not self.gate.is_open(changes.HOST_COMPILER, certain=checks_version))
        ):
            # If `gcc` is a link to the shim, name the real one, or each of nvcc's passes would start a shim.
            is_shadowed = programs.is_shadowed_by_shim("gcc", self.system)
            return Tool(path, "nvcc's default"), changes.SAME_HOST if is_shadowed else None
        instead = (
            f"the default, {default.kind.name} {default.version}, is too new" if default else "there is no gcc on PATH"
        )
        for other, _ in self._supported_hosts:
            return Tool(
                other, f"the newest installed that CUDA {self.version()} takes; {instead}"
            ), changes.HOST_COMPILER
        if path is None:
            raise MissingTool(f"nvcc needs a host compiler, and {instead}.\n{hosts.REMEDY}")
        return Tool(path, f"nvcc's default; no installed compiler suits CUDA {self.version()}"), None

    @functools.cached_property
    def _supported_hosts(self) -> list[tuple[str, identify.CompilerId]]:
        return supported_hosts(self.toolkit, self.context.memo)

    def probe_command(self, source: str, job: Job) -> Command:
        words = [
            "-ccbin",
            self.host_path(job),
            *for_host(sysroot_flags(job)),
            "-w",
            "-cuda",
            source,
            "-o",
            source + ".ii",
        ]
        words += job.names & {"-allow-unsupported-compiler"}
        words += ["-Xcudafe", "--error_limit=1"]  # CUDA 12.0 can take half a second for each error.
        return Command([self.tool.path, *words], dict.fromkeys(nvcc_parser.FLAG_VARIABLES, ""), needs_own_tmpdir=True)

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        before, after = (
            nvcc_parser.parse_variable(name, self.table, self.system) for name in nvcc_parser.FLAG_VARIABLES
        )
        if self.gate.makes(changes.NVCC_VARIABLES, [], words_of([*before, *after])):
            args = [*before, *args, *after]
        result: list[Arg] = []
        for arg in args if forwarding.is_on(Job(args)) else map(self._as_this_release_reads, args):
            has_commas = arg.name == "-Xcompiler" and "," in (arg.value or "")
            mended = commas.rejoined(arg, self.system) if has_commas else None
            # clang takes the pieces for flags of its own.
            is_mended = mended and self.gate.makes(
                changes.HOST_FLAG_COMMAS, [arg], words_of(mended), certain=self.host(Job(args)).kind.is_gnu
            )
            result += mended if mended and is_mended else [arg]
        return nvcc_parser.assign_languages(result)

    def _as_this_release_reads(self, arg: Arg) -> Arg:
        """A flag of gcc's that later releases have too is the host compiler's in an earlier one."""
        is_newer = arg.dialect is Dialect.NVCC and arg.name in self.toolkit.unlisted_options and len(arg.words) == 1
        if (
            is_newer
            and arg.words[0].startswith(_SHARED_WITH_GCC)
            and cuda.refuses(self.tool.path, arg.words, self.context.memo)
        ):
            return gcc_parser.arg_at(arg.words, 0, arg.origin)._replace(side=arg.side)
        return arg

    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        if job.phase == Phase.PROBE:
            return [self.uncached(job, [self.command(words_of(job.args), env)], Uncacheable(Refusal.PROBE))]
        hosted = self._with_host(job)
        translation = Translation(hosted, self.context, self.gate)
        words = translation.words()
        moved = nvcc_parser.FLAG_VARIABLES if self.gate.is_open(changes.NVCC_VARIABLES) else ()
        emptied = {name: "" for name in moved if self.system.variable(name)}
        command = self._by_its_name(self.command(words, {**emptied, **env}), job)._replace(
            files=translation.files, needs_own_tmpdir=not self.tool.launcher
        )
        step = self._step(job, forwarding.as_keyed(words, self.table), command)
        if translation.files and job.depfile:
            prefix, depfile = self.context.scratch.prefix, job.depfile
            return [step._replace(finish=lambda _: depfiles.amend_file(depfile, (), prefix, phony="-MP" in job.names))]
        return [step]

    def _by_its_name(self, command: Command, job: Job) -> Command:
        """Through the link that was named, unless nvcc can't work so."""
        named = self._named_tool
        if named.path == self.tool.path:
            return command
        needs_toolkit = Language.CUDA in self.languages(job) and not self.system.variable("CICC_PATH")
        if self.gate.makes(changes.NVCC_LINK, [gcc_parser.make(named.path)], [self.tool.path], certain=needs_toolkit):
            return command
        return command._replace(argv=[*named.argv, *command.argv[len(named.argv) :]], called=named.called)

    def _with_host(self, job: Job) -> Job:
        host, change = self._host(job)
        if self.trace.wanted:
            version = identify.identify(host.path, self.context.memo).version if self.system.is_file(host.path) else ""
            self.trace.chose(Choice(Role.HOST, host.path, version, host.why))
        given = [arg for arg in job.args if arg.name == "-ccbin"]
        if not change and len(given) < 2:
            return job
        chosen = nvcc_parser.parse(["-ccbin", host.path]) if change else given[-1:]
        why = f"The host compiler is {host.why}."
        if not self.gate.makes(change or changes.SAME_HOST, given, words_of(chosen), why=why):
            return job
        return Job([*chosen, *(arg for arg in job.args if arg.name != "-ccbin")])

    def _step(self, job: Job, words: list[str], command: Command) -> Step:
        if refusal := self.refusal(job):
            return self.uncached(job, [command], refusal)
        outputs = outputs_of(job)
        seen = Job([_as_meant(arg) for arg in nvcc_parser.assign_languages(nvcc_parser.parse(words, self.table))])
        plain = command._replace(argv=command.argv[len(self.tool.launcher) :])
        preprocessor = NvccPreprocessor(plain, seen, self.context)
        recipe = CompileRecipe(NvccKey(seen, [plain], _VARIABLES, self.context), preprocessor)
        recipe.late_variables = STAGE_VARIABLES
        if "native" in self.archs(job):
            recipe.key.gpus = lambda: self.fact("gpu", job)
        depfile = Depfile(job.depfile, depfile_target(seen)) if job.depfile and job.sources else None

        def expand() -> Expansion:
            from crosstool_shim.compilers.nvcc.shortcuts import Shortcuts
            from crosstool_shim.compilers.nvcc.stages import NvccExpansion

            return NvccExpansion(plain, recipe, preprocessor, depfile, Shortcuts(recipe.key, self.version))

        splits = job.stop in _SPLIT_STOPS and self.languages(job) == {Language.CUDA} and not self.tool.launcher
        step = Step(title_of(job), [command], recipe, outputs, depfile, expand=expand if splits else None)
        return as_listing(step, seen)

    def refusal(self, job: Job) -> Uncacheable | None:
        if job.stop == "-cuda" or ("-odir" in job.names and (job.named_output or job.depfile)):
            return Uncacheable(Refusal.NO_OUTPUT)
        if job.phase is Phase.DEPENDENCIES and any(arg.side in (Side.HOST, Side.DEVICE) for arg in job.args):
            return Uncacheable(Refusal.PREPROCESS)  # The list would name the headers that we write for one pass.
        if job.names & {"-lib", "-run"}:
            return Uncacheable(Refusal.LINK)
        return super().refusal(job)


def _gencode_flags(wanted: list[archs.CudaArch], *, lto: bool) -> list[str]:
    """With `lto`, for a compile under -dlto, which takes no -gencode for machine code."""
    flags = []
    for arch in wanted:
        if arch.name in archs.CUDA_KEYWORDS:
            return [f"-arch={arch.name}"]
        kinds = {"lto": lto, "sm": arch.binary and not lto, "compute": arch.ptx and not lto}
        flags += [f"-gencode=arch=compute_{arch.name},code={kind}_{arch.name}" for kind in kinds if kinds[kind]]
    return flags


def _as_meant(arg: Arg) -> Arg:
    return arg._replace(value=inside_double_quotes(arg.value or "")) if arg.name == "-o" else arg


def depfile_target(job: Job) -> str:
    return job.value("-MT") or job.named_output or jobs.stem(job.sources[0].words[0]) + ".o"
