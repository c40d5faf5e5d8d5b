"""For `CC=shim-cc bazel build`. Bazel allows only the system headers that one probe of the compiler shows."""

from __future__ import annotations

import os

from crosstool_shim.args import gcc_parser
from crosstool_shim.args.job import Job
from crosstool_shim.context import Context
from crosstool_shim.integration import bazel_repository, freezing
from crosstool_shim.integration.survey import Survey
from crosstool_shim.planner import Planner


def widen_probe(planner: Planner) -> None:
    """Makes that probe show the GPU compilers' folders too."""
    job = Job(planner.args)
    if job.sources and {"-E", "-v"} <= job.names:
        words = _include_flags(planner.context)
        planner.context.trace.translated("bazel-probe", "Bazel allows only the folders that this shows.", [], words)
        planner.args += gcc_parser.parse(words, origin="the shim")


def _include_flags(context: Context) -> list[str]:
    settings = context.settings
    tools = bazel_repository.installed_compilers(settings)

    def survey() -> tuple[list[str], set[str]]:
        found = Survey(freezing.preset_of("", settings, tools, sealed=True), settings)
        # gcc shows one spelling of a folder, and a depfile may have another. Their common parent covers both.
        parents = (os.path.commonpath([each, os.path.realpath(each)]) for each in found.include_folders)
        return sorted(each for each in {*found.include_folders, *parents} - {"/"} if os.path.isdir(each)), found.files

    folders = context.memo.remember(["include folders", *(tool.path for tool in tools.values())], survey)
    return [word for folder in folders for word in ("-idirafter", folder)]
