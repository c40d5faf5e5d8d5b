"""Expands a HIP compile into the commands that clang's driver would run."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Sequence

from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.keys import file_names, staging
from crosstool_shim.compilers.keys.recipe import CompileRecipe, texts_read
from crosstool_shim.config.context import Context
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.pipeline import FOLDER, Pipeline, Stage, StageInputs
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files

_BANNER = r'.*clang version .*|(Target|Thread model|InstalledDir|Configuration file|Build config): .*| [("].*|'
_TOOLS = r"(ld\.)?lld(-\d+)?|clang-offload-bundler(-\d+)?"
_DEPFILE_OPTIONS, _DEPFILE_FLAGS = ("-dependency-file", "-MT"), ("-sys-header-deps", "-MP")
_SPENT_VARIABLES = ("HCC_AMDGPU_TARGET", "HIPCC_COMPILE_FLAGS_APPEND")
#: Peak memory, until it has been measured.
_BASE_BYTES, _COMPILE_BYTES = 200 << 20, 400 << 20


class HipExpansion:
    def __init__(self, command: Command, recipe: CompileRecipe, context: Context, *, exports_id: bool) -> None:
        """`exports_id`: this clang puts the unit's id in a symbol of every object."""
        self._command = command
        self._recipe = recipe
        self._context = context
        os.mkdir(folder := context.scratch.fresh_path("stages"))
        self.folder = folder
        # clang's own id follows the list of architectures.
        given = any(arg.text.startswith(("-cuid=", "-fuse-cuid=")) for arg in recipe.job.args)
        unique = exports_id or recipe.job.relocatable
        self._may_export_id = given or unique
        self._id = [] if given else [f"-cuid={staging.unit_id(recipe, unique=unique)[:16]}"]

    def abandon(self) -> None:
        pass

    def pipeline(self, ask: Ask) -> Pipeline:
        staging.check_driver(self._command.argv[0], self._context.system)
        if any(arg.option.side_output or arg.has(Trait.OUTPUT_IN_OBJECT) for arg in leaves(self._recipe.job.args)):
            raise Unsplittable(Unsplit.OPTION)
        self._keyed = staging.keyed_variables(self._recipe, _SPENT_VARIABLES)
        stages: list[Stage] = []
        writers: dict[str, Stage] = {}
        for argv in self._commands(ask):
            is_device = "-fcuda-is-device" in argv
            if argv[1:2] != ["-cc1"] and not re.fullmatch(_TOOLS, os.path.basename(argv[0])):
                raise Unsplittable(Unsplit.UNKNOWN_LINE)
            writes = [word for before, word in itertools.pairwise(argv) if before == "-o"]
            writes += [word.partition("=")[2] for word in argv if word.startswith(("-output=", "-outputs="))]
            named = [path for word in argv for path in re.findall(re.escape(FOLDER) + "/[^,]*", word)]
            reads = [path for path in named if path not in writes]
            if len(writes) != 1 or writes[0] in writers or not writers.keys() >= set(reads):
                raise Unsplittable(Unsplit.UNKNOWN_LINE)
            stage = Stage(
                os.path.basename(writes[0]),
                _without_depfile(argv) if is_device else argv,
                [writers[path] for path in reads],
            )
            stage.outputs = writes
            stage.tool = "device" if is_device else "host" if "-cc1" in argv else os.path.basename(argv[0])
            stage.arch = "".join(re.findall(r"gfx[0-9a-f]+", stage.name)[-1:])
            if is_device:
                self._key_on_sources(stage)
            elif "lld" in os.path.basename(argv[0]):
                self._key_on_objects(stage, reads)
            writers[writes[0]] = stage
            stages.append(stage)
        if not self._may_export_id:
            stages.append(self._checking_id(stages[-1]))
        return Pipeline(stages, self._command.env, b"", lambda _: False, self._reference)

    def _checking_id(self, last: Stage) -> Stage:
        def check() -> bool:
            staging.check_unexported(self._recipe, files.read(last.outputs[0]))
            return False

        stage = Stage("check of the id", after=[last])
        stage.prepare = check
        return stage

    def _reference(self) -> Command:
        return self._command._replace(argv=[*self._command.argv, *self._id])

    def _commands(self, ask: Ask) -> list[list[str]]:
        """Asked on a terminal if we are on one, since the driver chooses the colours."""
        os.mkdir(temporary := self._context.scratch.fresh_path("listed"))
        argv = [*self._reference().argv, "-###"]
        env = {**self._command.env, "TMPDIR": temporary}
        result, _ = ask(self._command._replace(argv=argv, env=env), as_caller=True)
        if result.status or not all(re.fullmatch(_BANNER, line) for line in result.text.split("\n")):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        commands = gcc_preprocessing.listed_commands(result.text)
        names: dict[str, str] = {}

        def lasting(found: re.Match[str]) -> str:
            name = re.sub(r"-[0-9a-f]{6}(?=\.\w+$)", "", os.path.basename(found[0]))
            return (
                f"{FOLDER}/{name}"
                if names.setdefault(name, found[0]) == found[0]
                else staging.refuse(Unsplit.UNKNOWN_LINE)
            )

        return [[re.sub(re.escape(temporary) + "/[^,]*", lasting, word) for word in argv] for argv in commands]

    def _words(self, stage: Stage) -> list[str]:
        return [*stage.argv, *self._keyed]

    def _key_on_sources(self, stage: Stage) -> None:
        """clang preprocesses as it compiles, so the headers are dependencies, which the observer finds."""
        source = self._recipe.job.sources[0].words[0]
        # Bitcode packs its strings, and compressed debug information hides them.
        hides_paths = self._recipe.job.any_has(Trait.RAW_PATHS) or any(
            re.match("-emit-llvm|-+compress", word) for word in stage.argv
        )
        stage.inputs = lambda: StageInputs([*self._words(stage), files.digest_file(source)], portable=not hides_paths)
        stage.is_portable = self._names_no_files
        stage.likely_bytes = lambda: _COMPILE_BYTES
        stage.urgency = 1

    def _names_no_files(self, found: Accesses, outputs: Sequence[bytes]) -> bool:
        texts = texts_read(found)
        own = [path for path in texts if path.startswith(tuple(self._context.base_dirs.bases.values()))]
        return not own or not (
            file_names.names_unnamed_types(texts, own)
            or file_names.may_be_expanded(texts, own, found.words, outputs[0])
        )

    def _key_on_objects(self, stage: Stage, reads: list[str]) -> None:
        stage.inputs = lambda: StageInputs([*self._words(stage), *map(files.digest_file, reads)])
        stage.likely_bytes = lambda: _BASE_BYTES


def _without_depfile(argv: list[str]) -> list[str]:
    """Every pass writes the same file, and the host's comes last."""
    pairs = zip(["", *argv], argv, strict=False)
    return [
        word
        for before, word in pairs
        if before not in _DEPFILE_OPTIONS and word not in (*_DEPFILE_OPTIONS, *_DEPFILE_FLAGS)
    ]
