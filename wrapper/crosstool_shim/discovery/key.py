"""The part of a compile's identity that is known before it runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from crosstool_shim.args.job import Job
from crosstool_shim.args.model import NVCC, Arg, Trait, leaves, values_of
from crosstool_shim.args.nvcc_values import shell_expands
from crosstool_shim.cache import history
from crosstool_shim.context import Context
from crosstool_shim.errors import Uncacheable
from crosstool_shim.places import BAZEL_PWD, SCRATCH, Places
from crosstool_shim.plan import Command
from crosstool_shim.settings.model import Settings
from crosstool_shim.system.environment import others_preloaded
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import machine

#: What any gcc or clang reads. A back end adds its own.
VARIABLES = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "OBJCPLUS_INCLUDE_PATH"),
    *("SOURCE_DATE_EPOCH", "GCC_EXEC_PREFIX", "GCC_ROOT", "COMPILER_PATH", "GCC_COMPARE_DEBUG", "LD_PRELOAD"),
    *("CCC_OVERRIDE_OPTIONS", "CLANG_NO_DEFAULT_CONFIG", "RC_DEBUG_OPTIONS", "RC_DEBUG_PREFIX_MAP", "SDKROOT"),
)
_WITH_DEVICE_PATHS = {"-G", "-lineinfo", "-dlto", "-ltoir", "-optix-ir"}
_DEPENDENCY_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_PRINT_HEADERS", "CC_LOG_DIAGNOSTICS")
#: Options inside -Wp, -Wa, -Xclang and the like that write files.
_WRITES_INSIDE = r"-M.*|--MD.*|-a[cdghlmns]*(=.*)?|-dependency-\w+|-emit-pch|-[-\w]*(stats|diagnostic)-file.*|-fdump.*"
#: Every compiler writes such a name into a depfile as it is, so one entry can serve them all.
_PLAIN_TARGET = r"(?!\./|.*//)[\w+@=./-]+"
_PASSING_ON = ("-Wp,", "-Wa,", "-Xpreprocessor", "-Xassembler", "-Xclang")


def check_arguments(args: Sequence[Arg], system: System) -> None:
    """Raises Uncacheable for a command that no key could cover."""
    for name in _DEPENDENCY_VARIABLES:
        if system.variable(name):
            raise Uncacheable("dependency_variable", name)
    for arg in args:
        if arg.dialect == NVCC and arg.value and shell_expands(arg.name, arg.words[-1]):
            raise Uncacheable("shell_expansion", " ".join(arg.words))
        for part in (arg, *arg.parts):
            if part.option.uncacheable:
                raise Uncacheable(part.option.uncacheable, part.text)
            inside = (part.value or "").split(",") if part.name in _PASSING_ON else ()
            if (part is not arg and part.has(Trait.DEPFILE)) or any(
                re.fullmatch(_WRITES_INSIDE, word) for word in inside
            ):
                raise Uncacheable("extra_outputs", part.text)


def fields(job: Job, commands: Sequence[Command], variables: Sequence[str], context: Context) -> dict[str, str]:
    """`job` is the commands as the compiler will read them."""
    places, system = context.places, context.system
    scratch = places.local(SCRATCH)
    keep_names = job.any_has(Trait.OUTPUT_IN_OBJECT)
    flags = (flag_text(arg, places) for arg in job.args if keep_names or not arg.has(Trait.NAMES_OUTPUT))
    keyed = {history.FLAGS: "\0".join(flags).replace(scratch, SCRATCH)}
    for arg in (*job.sources, *job.link_inputs):
        if not (path := arg.value or "").startswith(scratch):
            keyed[f"{history.SOURCE} {places.portable(path)}"] = _digest(path, system)
    for number, command in enumerate(commands):
        tool = command.argv[0]
        routes = dict.fromkeys((places.portable(tool), places.portable(system.real_path(tool))))
        keyed[f"{history.TOOL} compiler{f' of pass {number + 1}' * bool(number)}"] = " -> ".join(routes)
        for path, text in command.files.items():
            keyed[f"{history.FLAGS} in {places.portable(path)}"] = text.replace(scratch, SCRATCH)
        environment = {
            **{name: value for name in (*VARIABLES, *variables) if (value := system.getenv(name)) is not None},
            **command.env,
        }
        if "LD_PRELOAD" in environment and not others_preloaded(environment["LD_PRELOAD"]):
            del environment["LD_PRELOAD"]
        keyed.update(
            {f"{history.VARIABLE} {name}": _variable(name, value, places) for name, value in environment.items()}
        )
    targets = values_of(job.args, "-MT", "-MQ") or [job.named_output or "default"]
    if job.depfile and not re.fullmatch(_PLAIN_TARGET, " ".join(targets)):
        naming = (arg for arg in job.args if arg.name in ("-MT", "-MQ", "-o"))
        keyed[f"{history.PATH} depfile's target"] = " ".join(
            f"{arg.name} {places.portable(arg.value or '')}" for arg in naming
        )
    if re.search(r"-m(arch|tune|cpu)=native|-x[Hh]ost", "\0".join(arg.text for arg in leaves(job.args))):
        keyed[f"{history.MACHINE} CPU"] = machine.cpu(system)
    keyed.update((f"{history.PATH} {what}", path) for what, path in _paths_in_object(job, places, context.settings))
    return keyed


def has_debug_information(job: Job) -> bool:
    levels = [arg for arg in leaves(job.args) if arg.has(Trait.DEBUG) and not (arg.value or "").startswith("no-")]
    # nvcc puts its own -g after the host compiler's flags.
    return bool(levels) and (levels[-1].value != "0" or any(arg.dialect == NVCC for arg in levels))


def mapped(path: str, job: Job, *options: str) -> str:
    """What the compiler writes for a folder. Compilers differ in which map wins, so each that applies is named."""
    maps = (value.partition("=") for value in values_of(job.args, "-ffile-prefix-map", *options))
    return " or ".join(new + path[len(old) :] for old, _, new in maps if old and path.startswith(old)) or path


def embeds_device_paths(job: Job) -> bool:
    """nvcc's debug information holds paths. So does its IR, where no search of the object would find them."""
    own = (arg for arg in job.args if arg.dialect == NVCC and job.sources)
    return any(arg.name in _WITH_DEVICE_PATHS or (arg.has(Trait.ARCH) and "lto_" in arg.text) for arg in own)


def maps_device_paths(job: Job, settings: Settings) -> bool:
    """Whether the stages will keep paths out of nvcc's debug information. If they do not run, the entry says so."""
    raw = {arg.name for arg in leaves(job.args) if arg.has(Trait.RAW_PATHS)}
    wanted = settings.switch("cache.map_paths") and settings.text("stages") != "off"
    return wanted and embeds_device_paths(job) and raw <= _WITH_DEVICE_PATHS


def _paths_in_object(job: Job, places: Places, settings: Settings) -> Iterator[tuple[str, str]]:
    if job.relocatable and job.sources:
        yield "place of the source", places.identity(job.sources[0].value or "")
        yield "place of the output", places.identity(job.output or "")
    embeds = job.any_has(Trait.RAW_PATHS) or embeds_device_paths(job)
    raw = embeds and not maps_device_paths(job, settings)
    if embeds or has_debug_information(job):
        spelled = "\0".join(word for arg in job.args for word in arg.words)
        folders = {"working folder": places.logical_cwd, "real working folder": places.cwd}
        if places.logical_cwd == BAZEL_PWD and not raw and not re.search(r"-gz|compress", spelled):
            del folders["real working folder"]  # Should it get in all the same, it is found in the object.
        folders.update((f"{name} folder", folder) for name, folder in places.bases.items() if folder in spelled)
        for what, folder in folders.items():
            yield f"{what}, which the object holds,", folder if raw else mapped(folder, job, "-fdebug-prefix-map")


def flag_text(arg: Arg, places: Places) -> str:
    if arg.is_input:
        return "<input>"
    text = " ".join(word.replace("\\", "\\\\").replace(" ", "\\ ") for word in arg.words)
    for name, folder in places.bases.items():
        spelled = folder.replace("\\", "\\\\").replace(" ", "\\ ")
        if count := text.count(spelled):
            paths = (part.value or "" for part in leaves([arg]) if part.has(Trait.PATH))
            # Anywhere else, as in a macro's value, the path is part of the program.
            if count == sum(places.portable(path).startswith(name) for path in paths):
                text = text.replace(spelled, name)
    return text


def _variable(name: str, value: str, places: Places) -> str:
    if name == "LD_PRELOAD":
        return others_preloaded(value)
    return ":".join(map(places.portable, value.split(":"))) if name.endswith("PATH") else value


def _digest(path: str, system: System) -> str:
    if not system.is_file(path):
        raise Uncacheable("special_file" if system.exists(path) else "input_missing", path)
    try:
        return system.digest(path)
    except OSError:
        raise Uncacheable("input_missing", path) from None
