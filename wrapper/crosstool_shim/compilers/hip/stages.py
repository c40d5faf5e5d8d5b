"""Expands a HIP compile into the commands that clang's driver would run."""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers.gcc.stages import ClangExpansion, intermediates_in, outputs_in, without_depfile
from crosstool_shim.compilers.keys import staging
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.pipeline import Action, Pipeline
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files

_TOOLS = r"(ld\.)?lld(-\d+)?|clang-offload-bundler(-\d+)?"
#: Peak memory, until it has been measured.
_LINK_BYTES = 200 << 20


class HipExpansion(ClangExpansion):
    spent_variables = ("HCC_AMDGPU_TARGET", "HIPCC_COMPILE_FLAGS_APPEND")

    def __init__(self, command: Command, recipe: CompileRecipe, *, exports_id: bool) -> None:
        """`exports_id`: this clang puts the unit's id in a symbol of every object."""
        super().__init__(command, recipe)
        # clang's own id follows the list of architectures.
        given = any(arg.text.startswith(("-cuid=", "-fuse-cuid=")) for arg in recipe.job.args)
        unique = exports_id or recipe.job.relocatable
        self._may_export_id = given or unique
        self._id = [] if given else [f"-cuid={staging.unit_id(recipe, unique=unique)[:16]}"]

    def pipeline(self, ask: Ask) -> Pipeline:
        actions: list[Action] = []
        for argv in self._commands(self._reference(), ask):
            is_known = argv[1:2] == ["-cc1"] or re.fullmatch(_TOOLS, os.path.basename(argv[0]))
            writes = outputs_in(argv)
            if not is_known or len(writes) != 1 or any(each.writes == writes for each in actions):
                raise Unsplittable(Unsplit.UNKNOWN_LINE)
            actions.append(self._action(argv, writes[0]))
        if not self._may_export_id:
            (output,) = actions[-1].writes
            actions.append(Action("check of the id", [output], work=lambda: self._check_id(output)))
        return Pipeline(actions, self._command.env, b"", lambda _: False, self._reference)

    def _action(self, argv: list[str], output: str) -> Action:
        name, program = os.path.basename(output), os.path.basename(argv[0])
        reads = [path for path in intermediates_in(argv) if path != output]
        arch = "".join(re.findall(r"gfx[0-9a-f]+", name)[-1:])
        action = Action(name, reads, [output], argv, tool="host" if "-cc1" in argv else program, arch=arch)
        if "-fcuda-is-device" in argv:
            return self._keyed_on_sources(action._replace(argv=without_depfile(argv), tool="device"))
        if "lld" in program:
            # A linker only copies what its inputs hold, and those are keyed by their bytes.
            return action._replace(
                inputs=lambda: self._inputs(action, reads, lambda *_: True), likely_bytes=lambda: _LINK_BYTES
            )
        return action

    def _check_id(self, output: str) -> None:
        staging.check_unexported(self._recipe, files.read(output))

    def _reference(self) -> Command:
        return self._command._replace(argv=[*self._command.argv, *self._id])
