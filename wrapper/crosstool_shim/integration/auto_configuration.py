"""For `CC=shim-cc bazel build`. Bazel allows only the system headers that one probe of the compiler shows."""

from __future__ import annotations

import os

from crosstool_shim.backends import choose
from crosstool_shim.context import Context
from crosstool_shim.integration import bazel_repository, freezing
from crosstool_shim.integration.survey import Survey


def include_flags(context: Context) -> list[str]:
    """Makes that probe show the GPU compilers' folders too."""
    settings = context.settings
    tools = bazel_repository.installed_compilers(settings)

    def survey() -> tuple[list[str], set[str]]:
        found = Survey(freezing.preset_of("", settings, tools, sealed=True), settings)
        # gcc keeps the first of a folder's spellings, and nvcc's depfile has the one with links in it.
        folders = sorted(
            filter(os.path.isdir, found.include_folders), key=lambda each: (os.path.realpath(each) == each, each)
        )
        return folders, found.files

    folders = context.memo.remember(["include folders", *(tool.path for tool in tools.values())], survey)
    as_spelled = ["-fno-canonical-system-headers"] * (choose.for_host(context, cxx=False).kind == "gcc")
    return [*as_spelled, *(word for folder in folders for word in ("-idirafter", folder))]
