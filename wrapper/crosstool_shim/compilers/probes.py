"""The compiles that no one asks for twice: a build system's tests of the compiler, and nvcc's own passes."""

from __future__ import annotations

import os
import re

from crosstool_shim.model.job import Job

#: Those of autoconf, CMake and Meson.
_TEST_NAMES = ("conftest.", "conftest1.", "conftest2.", "conftstm.")
_TEST_FOLDERS = ("/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp/", "/meson-private/")
_COMPILER_ID = r"/CMakeFiles/[^/]+/CompilerId\w+/"


def is_configure_probe(job: Job, cwd: str) -> bool:
    paths = [os.path.join(cwd, arg.words[0]) for arg in (*job.sources, *job.link_inputs)]
    if any(os.path.basename(path).startswith(_TEST_NAMES) for path in paths):
        return True
    places = "\0".join([f"{cwd}/", *paths])
    return any(name in places for name in _TEST_FOLDERS) or (
        "CompilerId" in places and bool(re.search(_COMPILER_ID, places))
    )


def is_pass_of_nvcc(job: Job) -> bool:
    """Its temporary files have a new name in each call."""
    paths = (*(arg.words[0] for arg in job.sources), job.named_output or "")
    return any(os.path.basename(path).startswith("tmpxft_") for path in paths)
