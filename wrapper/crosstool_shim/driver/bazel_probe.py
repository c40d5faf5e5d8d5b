"""For `CC=shim-cc bazel build`. Bazel allows only the system headers that one probe of the compiler shows."""

from __future__ import annotations

import os

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.config import locate
from crosstool_shim.config.context import Context
from crosstool_shim.driver.planner import Planner
from crosstool_shim.driver.presets import installed_compilers, preset_of
from crosstool_shim.driver.survey import Survey
from crosstool_shim.model import changes
from crosstool_shim.model.job import Job


def widen_probe(planner: Planner) -> None:
    """Makes that probe show the GPU compilers' folders too."""
    job = Job(planner.args)
    if job.sources and {"-E", "-v"} <= job.names:
        words = _include_flags(planner.context)
        if planner.gate.makes(changes.BAZEL_PROBE, [], words):
            planner.args += gcc_parser.parse(words, origin="the shim")


def _include_flags(context: Context) -> list[str]:
    settings = context.settings
    tools = installed_compilers(settings)

    def survey() -> tuple[list[str], set[str]]:
        found = Survey(preset_of("", settings, tools, sealed=True), settings, {".c": [], ".cc": []})
        found.include_folders.add(locate.built_in_folder())
        # gcc shows one spelling of a folder, and a depfile may have another. Their common parent covers both.
        parents = (os.path.commonpath([each, os.path.realpath(each)]) for each in found.include_folders)
        return sorted(each for each in {*found.include_folders, *parents} - {"/"} if os.path.isdir(each)), found.files

    folders = context.memo.remember(["include folders", *(tool.path for tool in tools.values())], survey)
    return [word for folder in folders for word in ("-idirafter", folder)]
