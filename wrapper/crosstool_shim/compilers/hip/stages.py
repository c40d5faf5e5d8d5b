"""Expands a HIP compile into the commands that clang's driver would run."""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers.gcc.stages import ClangExpansion, intermediates_in, outputs_in, without_depfile
from crosstool_shim.compilers.keys import staging
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.config.context import Context
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.pipeline import Pipeline, Stage, StageInputs
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files

_TOOLS = r"(ld\.)?lld(-\d+)?|clang-offload-bundler(-\d+)?"
#: Peak memory, until it has been measured.
_LINK_BYTES = 200 << 20


class HipExpansion(ClangExpansion):
    spent_variables = ("HCC_AMDGPU_TARGET", "HIPCC_COMPILE_FLAGS_APPEND")

    def __init__(self, command: Command, recipe: CompileRecipe, context: Context, *, exports_id: bool) -> None:
        """`exports_id`: this clang puts the unit's id in a symbol of every object."""
        super().__init__(command, recipe, context)
        # clang's own id follows the list of architectures.
        given = any(arg.text.startswith(("-cuid=", "-fuse-cuid=")) for arg in recipe.job.args)
        unique = exports_id or recipe.job.relocatable
        self._may_export_id = given or unique
        self._id = [] if given else [f"-cuid={staging.unit_id(recipe, unique=unique)[:16]}"]

    def pipeline(self, ask: Ask) -> Pipeline:
        stages: list[Stage] = []
        writers: dict[str, Stage] = {}
        for argv in self._commands(self._reference(), ask):
            is_device = "-fcuda-is-device" in argv
            if argv[1:2] != ["-cc1"] and not re.fullmatch(_TOOLS, os.path.basename(argv[0])):
                raise Unsplittable(Unsplit.UNKNOWN_LINE)
            writes = outputs_in(argv)
            reads = [path for path in intermediates_in(argv) if path not in writes]
            if len(writes) != 1 or writes[0] in writers or not writers.keys() >= set(reads):
                raise Unsplittable(Unsplit.UNKNOWN_LINE)
            stage = Stage(
                os.path.basename(writes[0]),
                without_depfile(argv) if is_device else argv,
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

    def _key_on_objects(self, stage: Stage, reads: list[str]) -> None:
        stage.inputs = lambda: StageInputs([*self._words(stage), *map(files.digest_file, reads)])
        stage.likely_bytes = lambda: _LINK_BYTES
