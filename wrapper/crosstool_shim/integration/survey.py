"""What a wrapper's compiles read from outside the workspace, learnt from one real compile in each language."""

from __future__ import annotations

import os

from crosstool_shim import conditions
from crosstool_shim.args import gcc_parser
from crosstool_shim.args.model import Trait, leaves
from crosstool_shim.backends import gcc_preprocessing
from crosstool_shim.discovery.observation import Observation, answer_of
from crosstool_shim.discovery.recipe import CompileRecipe
from crosstool_shim.errors import Uncacheable, UserError
from crosstool_shim.invocation import Invocation
from crosstool_shim.planner import Planner
from crosstool_shim.settings import locate
from crosstool_shim.settings.model import Settings
from crosstool_shim.settings.preset import Preset
from crosstool_shim.system import files
from crosstool_shim.system.interface import System

_TRIALS = {
    "toolchain.host_compiler": [["a.c"], ["a.cc"]],
    "toolchain.nvcc": [["a.cu"]],
    "toolchain.hipcc": [["a.hip"]],
    "toolchain.sycl": [["a.cc", "-fsycl"]],
}
_CODE = {".c": "#include <stdio.h>\n", ".cc": "#include <cstdio>\n", ".hip": "#include <hip/hip_version.h>\n"}


class Survey:
    def __init__(self, preset: Preset, settings: Settings) -> None:
        self.include_folders = {locate.built_in_folder()}
        self.files: set[str] = set()
        for name, trials in _TRIALS.items():
            for source, *flags in trials if name in preset.values else ():
                self.files.add(preset.values[name])
                try:
                    self._try(preset, source, flags)
                except (UserError, Uncacheable):
                    continue  # A build that needs this compiler will say what is wrong with it.
        # A rule for some sources only may name further folders.
        for rule in settings.rules:
            added = [*rule.actions.get("add", ()), *rule.actions.get("prepend", ())]
            named = [arg.value or "" for arg in leaves(gcc_parser.parse(added)) if arg.has(Trait.PATH)]
            paths = (path.replace("${rules_dir}", rule.folder) for path in named)
            self.include_folders.update(path for path in paths if os.path.isabs(path) and os.path.exists(path))

    def _try(self, preset: Preset, name: str, flags: list[str]) -> None:
        planner = Planner(Invocation("shim-cc", [], System(), preset=preset))
        with planner.context.scratch as scratch:
            source = scratch.path(name)
            files.write_atomically(source, _CODE.get(os.path.splitext(name)[1], "").encode())
            planner.args = gcc_parser.parse([*flags, "-c", source, "-o", scratch.path("a.o")])
            step = planner.plan()[-1]
            if not isinstance(recipe := step.caching, CompileRecipe):
                return
            try:
                observation = Observation([scratch.path("a.o")], planner.context)
            except Uncacheable:
                observation = None  # Then only the compilers' own programs are watched for changes.
            for command in recipe.preprocessor.commands(None):
                verbose = answer_of(command._replace(argv=[*command.argv, "-v"]), None, os.devnull).text
                for folder in filter(os.path.isabs, gcc_preprocessing.search_folders(verbose)):
                    # Bazel resolves `..` and no link, and gcc may resolve both.
                    self.include_folders.update((os.path.normpath(folder), os.path.realpath(folder)))
            for command in step.commands if observation else ():
                answer_of(command, observation)
            self.files.update(
                filter(os.path.isabs, observation.found.subjects(*conditions.CONTENTS) if observation else ())
            )
