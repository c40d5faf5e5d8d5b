"""Which of nvcc's stages give the same bytes on another machine, and what must go with them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.args import gcc_parser
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import Trait, words_of
from crosstool_shim.backends import gcc_scan, staging
from crosstool_shim.backends.nvcc_dry_run import CICC, Line
from crosstool_shim.backends.nvcc_paths import DevicePaths
from crosstool_shim.discovery import key, tools
from crosstool_shim.discovery.evidence import Evidence
from crosstool_shim.discovery.preprocessed import asks_for_file_names
from crosstool_shim.pipeline import FOLDER, Parcel
from crosstool_shim.places import BAZEL_PWD
from crosstool_shim.plan import Command
from crosstool_shim.system import files
from crosstool_shim.system.process import Result
from crosstool_shim.system.scratch import Scratch
from crosstool_shim.toolchain import programs

_LIBRARY_FOLDER = "NVVMIR_LIBRARY_DIR"
#: These load files by themselves, or record columns, which preprocessing loses.
_HOST_BOUND = r"-f(pass-)?plugin.*|-load|-f(\w+-)*charset.*|-fopenmp.*|-fxray.*|-g(?!0).*|-debug-info-kind.*|.*=native"
_KEEP_MACROS = "-fdirectives-only"
#: While it keeps macros, an older gcc may take a line inside one for a directive.
_RAW_STRING = rb'R"[^\s()\\"]*\('
#: clang names a type that has no name by its line and column.
_NAMED_BY_COLUMN = rb"\((lambda|unnamed|anonymous)[ \w]* at "


def for_device(line: Line, job: Job, paths: DevicePaths, env: Mapping[str, str]) -> Parcel | None:
    if _names_files([line.argv]):
        return None
    if line.tool == CICC:
        if paths.embedded and not paths.mapped and _records_working_folder(line, job):
            return None
        folders = {_LIBRARY_FOLDER: env[_LIBRARY_FOLDER]} if _LIBRARY_FOLDER in env else {}
        return Parcel([line.argv], line.reads, folders=folders)
    # ptxas looks at each source that line information names. A mapped one is nowhere.
    sources = paths.sources_named([files.read(path) for path in line.reads])
    is_sendable = all(paths.mapped and path.startswith(BAZEL_PWD) for path in sources)
    return Parcel([line.argv], line.reads) if is_sendable else None


def _records_working_folder(line: Line, job: Job) -> bool:
    relative = any(re.search(rb'(?m)^# \d+ "[^/<]', files.read(path)) for path in line.reads)
    return relative or "-G" in job.names or "-olto" in line.argv or "-lto" in line.argv


def for_host(argv: Sequence[str], preprocessed: str, job: Job, scratch: Scratch) -> Parcel | None:
    """The compiler proper and the assembler, as the driver would start them here: that resolves `native`."""
    driver = programs.resolve(argv[0]) or argv[0]
    staging.check_driver(driver)
    text = files.read(preprocessed)
    args = gcc_parser.parse_words([(word, "") for word in argv[1:]])
    if key.has_debug_information(job) or asks_for_file_names(text) or b"__builtin_COLUMN" in text:
        return None
    if any(arg.has(Trait.RAW_PATHS) or arg.option.uncacheable for arg in args):
        return None
    kept = (arg for arg in args if not arg.is_input and arg.name not in ("-x", "-pipe", "-include", "-imacros"))
    start = [driver, *words_of(kept), "-x", "c++-cpp-output"]
    commands = _parts([*start, preprocessed], scratch)
    is_clang = "-cc1" in commands[0]
    bound = (word for words in commands for word in words if re.fullmatch(_HOST_BOUND, word))
    if _names_files(commands) or any(is_clang or not word.startswith("-fopenmp") for word in bound):
        return None
    if not is_clang:
        # Unoptimised code depends on what came from a macro, so gcc must expand them itself.
        if re.search(_RAW_STRING, text):
            return None
        scan = gcc_scan.preprocessing(Command([driver, *argv[1:]]))
        gcc_scan.ask(scan._replace(argv=[*scan.argv, _KEEP_MACROS]), scratch, preprocessed := f"{FOLDER}/host-macros.i")
        commands = _parts([*start, _KEEP_MACROS, preprocessed], scratch)

    def is_exact(result: Result, outputs: Sequence[bytes]) -> bool:
        # A diagnostic would quote the source, which the worker lacks.
        return not result.text and not (is_clang and re.search(_NAMED_BY_COLUMN, outputs[0]))

    return Parcel(commands, [preprocessed], is_exact=is_exact)


def _parts(argv: list[str], scratch: Scratch) -> list[list[str]]:
    listing = Evidence()
    gcc_scan.add_listing(Command(argv), listing, scratch)
    assembly = re.escape(scratch.folder) + r"/[\w-]+\.s"
    return [[re.sub(assembly, f"{FOLDER}/host.s", word) for word in words] for words in listing.commands]


def _names_files(commands: Sequence[Sequence[str]]) -> bool:
    evidence = Evidence()
    evidence.commands += map(list, commands)
    return any(not os.path.abspath(path).startswith(FOLDER) for path in tools.named_inputs(evidence, ()))
