"""The part of a compile's identity that is known before it runs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from crosstool_shim.compilers.keys.prefix_maps import DEBUG_MAP, mapped
from crosstool_shim.config.context import Context
from crosstool_shim.model.arguments import Arg, Trait, leaves, values_of
from crosstool_shim.model.base_dirs import MAX_INCLUDER_BYTES, SCRATCH, BaseDirs
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.key_fields import Field, FieldKind, Fields
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import files, machine
from crosstool_shim.util.environment import others_preloaded
from crosstool_shim.util.execroot import BAZEL_PWD

#: What any gcc or clang reads. A back end adds its own.
VARIABLES = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "OBJCPLUS_INCLUDE_PATH"),
    *("GCC_EXEC_PREFIX", "GCC_ROOT", "COMPILER_PATH", "GCC_COMPARE_DEBUG", "LD_PRELOAD"),
    *("CCC_OVERRIDE_OPTIONS", "CLANG_NO_DEFAULT_CONFIG", "RC_DEBUG_OPTIONS", "RC_DEBUG_PREFIX_MAP", "SDKROOT"),
)
_DEPENDENCY_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_PRINT_HEADERS", "CC_LOG_DIAGNOSTICS")
#: Options inside -Wp, -Wa, -Xclang and the like that write files.
_WRITES_INSIDE = r"-M.*|--MD.*|-a[cdghlmns]*(=.*)?|-dependency-\w+|-[-\w]*(stats|diagnostic)-file.*|-fdump.*"
#: Every compiler writes such a name into a depfile as it is, so one entry can serve them all.
_PLAIN_TARGET = r"(?!\./|.*//)[\w+@=./-]+"
_NAMING_THE_WORKING_FOLDER = {"-fdebug-compilation-dir", "-ffile-compilation-dir"}
_PASSING_ON = ("-Wp,", "-Wa,", "-Xpreprocessor", "-Xassembler", "-Xclang")


class CompileKey:
    def __init__(self, job: Job, commands: Sequence[Command], variables: Sequence[str], context: Context) -> None:
        """`job` is the commands as the compiler will read them. It reads `variables` beside those of VARIABLES."""
        self.job = job
        self.commands = commands
        self.variables = (*VARIABLES, *variables)
        self.context = context
        self.base_dirs = context.base_dirs
        #: Whether the compiler is part of GCC.
        self.is_gnu = False
        self._is_released = False
        #: Set for a compile whose architectures are those of this machine's GPUs.
        self.gpus: Callable[[], str] | None = None

    def fields(self) -> Fields:
        """Raises Uncacheable for a command that no key could cover."""
        for name in _DEPENDENCY_VARIABLES:
            if self.context.system.variable(name):
                raise Uncacheable(Refusal.DEPENDENCY_VARIABLE, name)
        for arg in self.job.args:
            self.check(arg)
        return dict([*self._of_arguments(), *self._of_commands(), *self._of_surroundings()])

    def released_fields(self) -> Fields:
        """As the first epoch had them."""
        key = object.__new__(type(self))  # As `copy.copy`, which is slow to import.
        vars(key).update(vars(self))
        key.base_dirs, key._is_released = self.base_dirs.as_released(), True
        position = self.variables.index("GCC_EXEC_PREFIX")
        key.variables = (*self.variables[:position], "SOURCE_DATE_EPOCH", *self.variables[position:])
        return key.fields()

    def mappable_fields(self) -> list[Field]:
        """Those that `cache.map_paths` would make the same in every checkout."""
        return [field for field, _ in self._folders_in_object()] if self.mapping_would_help else []

    @property
    def mapping_would_help(self) -> bool:
        # Relocatable device code is bitcode, which names its source as it was given.
        names_source = "-fgpu-rdc" in self.job.names and any(os.path.isabs(each.words[0]) for each in self.job.sources)
        return not (self.context.settings.switch("cache.map_paths") or self.unmappable_options or names_source)

    @property
    def unmappable_options(self) -> set[str]:
        """The names of those that put paths in the object, whatever the prefix map."""
        names = {arg.name for arg in leaves(self.job.args) if arg.has(Trait.RAW_PATHS)}
        # clang's bitcode names the source as it was given, and a link makes symbols of that name.
        is_relative = not any(os.path.isabs(source.words[0]) for source in self.job.sources)
        return names - {"-flto"} if (self.is_gnu or is_relative) and not self._is_released else names

    @property
    def device_names(self) -> dict[str, str]:
        """What the stages call the base directories in device code, by placeholder."""
        return {}

    def check(self, arg: Arg) -> None:
        for part in (arg, *arg.parts):
            if part.option.uncacheable:
                raise Uncacheable(part.option.uncacheable, part.text)
            inside = (part.value or "").split(",") if part.name in _PASSING_ON else ()
            writes_depfile = part is not arg and part.has(Trait.DEPFILE)
            if writes_depfile or any(re.fullmatch(_WRITES_INSIDE, word) for word in inside):
                raise Uncacheable(Refusal.EXTRA_OUTPUTS, part.text)

    @property
    def debug_levels(self) -> list[Arg]:
        return [
            arg for arg in leaves(self.job.args) if arg.has(Trait.DEBUG) and not (arg.value or "").startswith("no-")
        ]

    @property
    def has_debug_information(self) -> bool:
        return any(arg.value != "0" for arg in self.debug_levels[-1:])

    @property
    def embeds_device_paths(self) -> bool:
        """Whether device code holds paths where no search of the object would find them."""
        return False

    @property
    def maps_device_paths(self) -> bool:
        """Whether the stages will keep those out. If they do not run, the entry is tied to its checkout."""
        return False

    def _of_arguments(self) -> Iterator[tuple[Field, str]]:
        job, base_dirs = self.job, self.base_dirs
        scratch = base_dirs.local(SCRATCH)
        keep_names = job.any_has(Trait.OUTPUT_IN_OBJECT) or job.phase in (Phase.DEPENDENCIES, Phase.PREPROCESS)
        flags = (flag_text(arg, base_dirs) for arg in job.args if keep_names or not arg.has(Trait.NAMES_OUTPUT))
        yield Field(FieldKind.FLAGS), "\0".join(flags).replace(scratch, SCRATCH)
        for arg in (*job.sources, *job.link_inputs):
            if not (path := arg.value or "").startswith(scratch):
                yield Field(FieldKind.SOURCE, base_dirs.portable(path)), self._digest(path)

    def _of_commands(self) -> Iterator[tuple[Field, str]]:
        base_dirs, system = self.base_dirs, self.context.system
        inherited = {name: value for name in self.variables if (value := system.getenv(name)) is not None}
        for number, command in enumerate(self.commands):
            tool = command.argv[0]
            routes = dict.fromkeys((base_dirs.portable(tool), base_dirs.portable(system.real_path(tool))))
            yield Field(FieldKind.TOOL, f"compiler of pass {number + 1}" if number else "compiler"), " -> ".join(routes)
            for path, text in command.files.items():
                yield (
                    Field(FieldKind.FLAGS, f"in {base_dirs.portable(path)}"),
                    text.replace(base_dirs.local(SCRATCH), SCRATCH),
                )
            for name, value in {**inherited, **command.env}.items():
                if name != "LD_PRELOAD" or others_preloaded(value):
                    yield Field(FieldKind.VARIABLE, name), _variable(name, value, base_dirs)

    def _of_surroundings(self) -> Iterator[tuple[Field, str]]:
        job, base_dirs = self.job, self.base_dirs
        targets = values_of(job.args, "-MT", "-MQ") or [job.named_output or "default"]
        if job.depfile and not re.fullmatch(_PLAIN_TARGET, " ".join(targets)):
            naming = (arg for arg in job.args if arg.name in ("-MT", "-MQ", "-o"))
            spelled = " ".join(f"{arg.name} {base_dirs.portable(arg.value or '')}" for arg in naming)
            yield Field(FieldKind.PATH, "depfile's target"), spelled
        if re.search(r"-m(arch|tune|cpu)=native|-x[Hh]ost", "\0".join(arg.text for arg in leaves(job.args))):
            yield Field(FieldKind.MACHINE, "CPU"), machine.cpu(self.context.system)
        if job.relocatable and job.sources and job.phase is not Phase.DEPENDENCIES:
            yield Field(FieldKind.PATH, "place of the source"), base_dirs.project_path(job.sources[0].value or "")
            yield Field(FieldKind.PATH, "place of the output"), base_dirs.project_path(job.output or "")
        yield from self._folders_in_object()
        if self.gpus:
            yield Field(FieldKind.MACHINE, "GPU"), self.gpus()

    def _folders_in_object(self) -> Iterator[tuple[Field, str]]:
        job, base_dirs = self.job, self.base_dirs
        embeds = job.any_has(Trait.RAW_PATHS) or self.embeds_device_paths
        if job.phase is Phase.DEPENDENCIES or not (embeds or self.has_debug_information):
            return
        raw = bool(self.unmappable_options) or (self.embeds_device_paths and not self.maps_device_paths)
        spelled = "\0".join(word for arg in job.args for word in arg.words)
        folders = {"working folder": base_dirs.logical_cwd, "real working folder": base_dirs.cwd}
        if base_dirs.logical_cwd == BAZEL_PWD and not raw and not re.search(r"-gz|compress", spelled):
            del folders["real working folder"]  # If it gets in all the same, the search of the object finds it.
        if job.names & _NAMING_THE_WORKING_FOLDER and not (embeds or self._is_released):
            folders.clear()
        folders.update(
            (f"{name} folder", folder) for name, folder in base_dirs.of_checkout.items() if folder in spelled
        )
        for what, folder in folders.items():
            portable = base_dirs.portable(folder)
            in_device_code = self.embeds_device_paths and not portable.startswith(tuple(self.device_names))
            is_raw = raw or (in_device_code and portable != folder)
            yield (
                Field(FieldKind.PATH, f"{what}, which the object holds,"),
                folder if is_raw else mapped(folder, job, DEBUG_MAP),
            )

    def _digest(self, path: str) -> str:
        system = self.context.system
        if not system.is_file(path):
            raise Uncacheable(Refusal.SPECIAL_FILE if system.exists(path) else Refusal.INPUT_MISSING, path)
        try:
            with system.open(path) as file:
                text = file.read(MAX_INCLUDER_BYTES + 1)
            if len(text) > MAX_INCLUDER_BYTES:
                return system.digest(path)
        except OSError:
            raise Uncacheable(Refusal.INPUT_MISSING, path) from None
        return files.digest(text if self._is_released else self.base_dirs.with_portable_includes(text))


def flag_text(arg: Arg, base_dirs: BaseDirs) -> str:
    if arg.is_input:
        return "<input>"
    text = " ".join(word.replace("\\", "\\\\").replace(" ", "\\ ") for word in arg.words)
    for name, folder in base_dirs.bases.items():
        spelled = folder.replace("\\", "\\\\").replace(" ", "\\ ")
        if count := text.count(spelled):
            paths = (part.value or "" for part in leaves([arg]) if part.has(Trait.PATH))
            # Anywhere else, as in a macro's value, the path is part of the program.
            if count == sum(base_dirs.portable(path).startswith(name) for path in paths):
                text = text.replace(spelled, name)
    return text


def _variable(name: str, value: str, base_dirs: BaseDirs) -> str:
    if name == "LD_PRELOAD":
        return others_preloaded(value)
    return ":".join(map(base_dirs.portable, value.split(":"))) if name.endswith("PATH") else value
