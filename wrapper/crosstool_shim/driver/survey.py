"""What a wrapper's compiles read from outside the workspace, learnt from one real compile in each language."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.compilers.queries import answer_of, unobserved
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.driver.planner import Planner
from crosstool_shim.execution.observer.observation import Observation
from crosstool_shim.model import dependencies
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.preset import Preset
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import files
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.system import System

_TRIALS = {
    "toolchain.host_compiler": [["a.c"], ["a.cc"], ["a.cc", "-stdlib=libc++"]],
    "toolchain.nvcc": [["a.cu"]],
    "toolchain.hipcc": [["a.hip"]],
    "toolchain.sycl": [["a.cc", "-fsycl"]],
}
_CODE = {".c": "#include <stdio.h>\n", ".cc": "#include <cstdio>\n", ".hip": "#include <hip/hip_version.h>\n"}


class Survey:
    def __init__(self, preset: Preset, settings: Settings, flags: Mapping[str, Sequence[str]]) -> None:
        """`flags` are those that the build gives to every source, by its suffix."""
        self.include_folders: set[str] = set()
        self.files: set[str] = set()
        for name, trials in _TRIALS.items():
            for source, *own_flags in trials if os.path.isabs(preset.values.get(name, "")) else ():
                self.files.add(preset.values[name])
                try:
                    self._try(preset, source, [*flags[".c" if source.endswith(".c") else ".cc"], *own_flags])
                except (UserError, Uncacheable):
                    continue  # A build that needs this compiler will say what is wrong with it.
        # A rule for some sources only may name further folders.
        for rule in settings.rules:
            added = [*rule.actions.get("add", ()), *rule.actions.get("prepend", ())]
            named = [arg.value or "" for arg in leaves(gcc_parser.parse(added)) if arg.has(Trait.PATH)]
            self.include_folders.update(path for path in named if os.path.isabs(path) and os.path.exists(path))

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
            for command in recipe.preprocessor.commands(unobserved):
                verbose = answer_of(command._replace(argv=[*command.argv, "-v"]), unobserved, os.devnull).text
                for folder in filter(os.path.isabs, gcc_preprocessing.search_folders(verbose)):
                    # Bazel resolves `..` and no link, and gcc may resolve both.
                    self.include_folders.update((os.path.normpath(folder), os.path.realpath(folder)))
            for command in step.commands if observation else ():
                answer_of(command, observation.ask if observation else unobserved)
            self.files.update(
                filter(os.path.isabs, observation.found.subjects(*dependencies.CONTENTS) if observation else ())
            )
