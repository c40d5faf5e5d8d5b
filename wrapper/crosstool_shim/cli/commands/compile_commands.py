"""`shim compile-commands`."""

from __future__ import annotations

import json
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from crosstool_shim.cache import history
from crosstool_shim.cli.build_systems import workspace
from crosstool_shim.cli.report import builds
from crosstool_shim.cli.report.builds import StepRecord
from crosstool_shim.compilers import clangd
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.config.context import Context
from crosstool_shim.driver.explanation import compile_commands as databases
from crosstool_shim.driver.explanation.compile_commands import NAME, CompileCommand
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import key_fields
from crosstool_shim.model.job import Job
from crosstool_shim.model.key_fields import FieldKind
from crosstool_shim.model.languages import Language
from crosstool_shim.util import files, programs
from crosstool_shim.util.errors import UserError

#: How our own file begins. No build system indents so.
_OUR_START = b'[\n {\n  "directory"'
_KEPT = f"{NAME}.orig"


def run(options: Namespace) -> int:
    context, here = Context(load_settings()), os.getcwd()
    commands = [] if options.database else list(_of_builds(context))
    origin = "the builds through the shim" if commands else databases.find(options.database)
    if not commands and not origin:
        raise UserError(f"no build of this project is on record, and it has no {NAME}. Build it once under `shim run`.")
    entries: dict[str, dict[str, Any]] = {}
    for command in commands or databases.all_in(origin):
        try:
            os.chdir(command.folder)
            entries.update(_translated(command, context))
        except OSError:
            continue  # Its folder is gone.
        finally:
            os.chdir(here)
    if not entries:
        raise UserError(
            f"none of the sources of {origin} exists any more. Build in the checkout, as by `pip install -e .`"
        )
    _make_room()
    workspace.write(NAME, json.dumps(list(entries.values()), indent=1).encode() + b"\n")
    print(f"Wrote {here}/{NAME}, with {len(entries)} of the sources, from {origin}.")
    return 0


def _make_room() -> None:
    """Another tool's file is never lost."""
    if os.path.isfile("CMakeCache.txt") and not os.path.isfile("CMakeLists.txt"):
        raise UserError(f"this is CMake's build folder, and {NAME} here is its own. Run this in the sources' folder.")
    try:
        if os.path.islink(NAME):
            os.remove(NAME)
        elif os.path.isfile(NAME) and files.head(NAME, len(_OUR_START)) != _OUR_START:
            os.replace(NAME, _KEPT)
            print(f"Another tool wrote the {NAME} that was here. It is now {_KEPT}.")
    except OSError as error:
        raise UserError(f"cannot replace {NAME}: {error.strerror}. Check the folder's permissions.") from None


def _of_builds(context: Context) -> Iterator[CompileCommand]:
    """Each source's last compile. An incremental build has only a few."""
    calls = builds.near(builds.read(context.store), os.getcwd(), or_all=False)
    for call in builds.last_compiles(calls):
        last = history.last(context.store, os.path.join(call.cwd, call.output))
        if last and (tools := key_fields.subjects(last.fields, FieldKind.TOOL)):
            yield _command_of(call, last, next(iter(tools.values())).partition(" -> ")[0])


def _command_of(call: StepRecord, last: history.Build, tool: str) -> CompileCommand:
    def local(text: str) -> str:
        return re.sub(r"<\w+>", lambda found: last.bases.get(found[0], found[0]), text)

    flags = key_fields.subjects(last.fields, FieldKind.FLAGS)[""].split("\0")
    # Only a digest is kept of a flag that came from a variable.
    flags = [each for each in flags if each != "<input>" and not re.fullmatch(r"[0-9a-f]{8} of \w+", each)]
    words = [re.sub(r"\\(.)", r"\1", word) for each in flags for word in re.findall(r"(?s)(?:\\.|[^ \\])+", each)]
    # An installer's build folder is gone.
    folder = next(filter(os.path.isdir, [call.cwd, call.root]), call.cwd)
    source = call.source if folder == call.cwd else os.path.normpath(os.path.join(call.cwd, call.source))
    return CompileCommand(folder, [*map(local, [tool, *words]), source], {})


def _translated(command: CompileCommand, context: Context) -> Iterator[tuple[str, dict[str, Any]]]:
    words = command.words
    while words[1:] and os.path.basename(words[0]) in (*programs.LAUNCHERS, "shim"):
        words = words[1:]
    compiler, name = programs.resolve(words[0], context.system) or words[0], os.path.basename(words[0])
    read = nvcc_parser.parse if "nvcc" in name else mixed.parse if name.startswith("shim-") else gcc_parser.parse
    args = read(words[1:], system=context.system)
    job = Job(nvcc_parser.assign_languages(args) if "nvcc" in name else args)
    for source in (source for source in job.sources if os.path.isfile(source.words[0])):
        is_hipccs = "hipcc" in name and source.language in (Language.CXX, Language.CUDA) and "-x" not in job.names
        flags = clangd.words_for(compiler, job.args, Language.HIP if is_hipccs else source.language or "", context)
        # Bazel's execution root has only a link to the file that an editor opens.
        path = (os.path.realpath if "/execroot/" in command.folder else os.path.abspath)(source.words[0])
        if path.endswith(".hip.cc") and (included := re.fullmatch(r'#include "(.*)"\s*', files.read_text(path))):
            path = os.path.realpath(included[1])  # hip_library compiles a source through such a file.
        yield path, {"directory": command.folder, "file": path, "arguments": [*flags, path]}
