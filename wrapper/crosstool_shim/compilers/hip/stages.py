"""Expands clang's compile of HIP or CUDA into the commands that its driver would run."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.gcc.preprocessing import listed_commands, without
from crosstool_shim.compilers.gcc.stages import ClangExpansion, intermediates_in, outputs_in, without_depfile
from crosstool_shim.compilers.hip import bitcode, dumped_ir
from crosstool_shim.compilers.keys import staging
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.pipeline import Action, Pipeline, RemoteCommand, StageInputs
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

#: Those that generate code, whose results are worth keeping, and those that only pack it.
_GENERATORS = r"(ld\.)?lld|ptxas|clang"
_PACKERS = r"clang-offload-(bundler|packager)|llvm-offload-binary|fatbinary"
_WRAPPER = "clang-linker-wrapper"
#: Peak memory, until it has been measured.
_LINK_BYTES = 200 << 20
_LINK_COST = 5


class OffloadExpansion(ClangExpansion):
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
        self._ask = ask
        actions = list(map(self._action, self._commands(self._reference(), ask)))
        written = [path for action in actions for path in action.writes]
        if len(set(written)) < len(written):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        actions = [self._by_architecture(each, actions) if each.tool == _WRAPPER else each for each in actions]
        if not self._may_export_id:
            (output,) = actions[-1].writes
            actions.append(Action("check of the id", [output], work=lambda: self._check_id(output)))
        return Pipeline(actions, self._command.env, self._warnings, lambda _: False, self._reference)

    def _action(self, argv: list[str]) -> Action:
        program, writes = re.sub(r"-\d+$", "", os.path.basename(argv[0])), outputs_in(argv)
        is_pass = argv[1:2] == ["-cc1"]
        if len(writes) != 1 or not (is_pass or re.fullmatch(f"{_GENERATORS}|{_PACKERS}|{_WRAPPER}", program)):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        name, reads = os.path.basename(writes[0]), [path for path in intermediates_in(argv) if path not in writes]
        arch = "".join(re.findall(r"gfx[0-9a-f]+|sm_\d+[af]?", name)[-1:])
        action = Action(name, reads, writes, argv, tool="host" if is_pass else program, arch=arch)
        if "-fcuda-is-device" in argv:
            action = self._keyed_on_sources(action._replace(argv=without_depfile(argv), tool="device"), reads)
            # Bitcode holds its source's path.
            return self._skipping_unchanged_code(action if "-emit-llvm-bc" in argv else self._shippable(action))
        if is_pass or re.fullmatch(_PACKERS, program):
            return self._shippable(action) if is_pass else action
        return action._replace(
            inputs=lambda: self._on_what_it_reads(action),
            likely_bytes=lambda: _LINK_BYTES,
            cost=_LINK_COST,
        )

    @property
    def _variables(self) -> dict[str, str]:
        return dict(each.split("=", 1) for each in self._keyed)

    def _shippable(self, action: Action) -> Action:
        def remote_command() -> RemoteCommand | None:
            from crosstool_shim.compilers.gcc import shipping

            return shipping.for_pass([action.argv], self._recipe.key, self._variables, self._ask)

        return action._replace(remote_command=remote_command)

    def _skipping_unchanged_code(self, whole: Action) -> Action:
        context = self._recipe.context
        if context.settings.text("reuse_kernels") == "off" or whole.reads:
            return whole
        if not bitcode.can_be_split(whole.argv):
            strategy = functools.partial(dumped_ir.run, whole, self._on_what_it_reads)
            return whole._replace(strategy=strategy) if dumped_ir.can_be_paused(whole.argv) else whole
        source = context.base_dirs.project_path(self._recipe.job.sources[0].words[0])

        def expand(_: Mapping[str, Result]) -> list[Action]:
            return bitcode.Halves(whole, self._on_what_it_reads, self._variables, source, context).actions(
                self._shippable
            )

        return whole._replace(expand=expand)

    def _on_what_it_reads(self, action: Action) -> StageInputs:
        """For one that only passes on the paths which its inputs hold. Those are keyed by their bytes."""
        return self._inputs(action, action.reads, lambda *_: True)

    def _by_architecture(self, wrapper: Action, earlier: Sequence[Action]) -> Action:
        """The new driver generates code in this one tool, for one architecture after another. Its dry run shows how."""
        packing = (word for each in earlier if each.writes == wrapper.reads for word in each.argv)
        images = re.findall(r"(?m)^--image=file=([^,]+),.*\barch=([^,\n]+)", "\n".join(packing))
        by_arch = {arch: path for path, arch in images}

        def expand(_: Mapping[str, Result]) -> list[Action]:
            os.makedirs(temporary := f"{self.folder}/wrapper", exist_ok=True)
            result, _found = self._ask(
                Command([*wrapper.argv, "--dry-run"], {**self._command.env, "TMPDIR": temporary})
            )
            *links, bundler = listed_commands(result.text) or [[""]]
            names = dict.fromkeys(outputs_in(bundler), wrapper.writes[0])
            for argv in links:
                arch = "".join(word.removeprefix("-mcpu=") for word in argv if word.startswith("-mcpu="))
                inputs = [word for word in argv if word.startswith(temporary) and word.endswith(".o")]
                if arch not in by_arch or len(inputs) != 1 or len(outputs_in(argv)) != 1:
                    return [wrapper]
                names.update({inputs[0]: by_arch[arch], outputs_in(argv)[0]: f"{by_arch[arch]}.img"})

            def renamed(word: str) -> str:
                option, equals, path = word.rpartition("=")
                return option + equals + names.get(path, path)

            commands = [list(map(renamed, without(argv, ["-dumpdir"], "(?!)"))) for argv in (*links, bundler)]
            is_understood = len(links) == len(images) == result.text.count("\n") - 1 and "bundler" in bundler[0]
            if result.status or not is_understood or any(temporary in word for argv in commands for word in argv):
                return [wrapper]
            return list(map(self._action, commands))

        return Action(
            wrapper.name, [*wrapper.reads, *by_arch.values()], wrapper.writes, expand=expand, cost=wrapper.cost
        )

    def _check_id(self, output: str) -> None:
        staging.check_unexported(self._recipe, files.read(output))

    def _reference(self) -> Command:
        return self._command._replace(argv=[*self._command.argv, *self._id])
