"""The compiles that no one asks for twice: a build system's tests of the compiler, and nvcc's own passes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json, get_json
from crosstool_shim.config.context import Context
from crosstool_shim.model.job import Job
from crosstool_shim.util import files

#: Those of autoconf, CMake and Meson.
_TEST_NAMES = ("conftest.", "conftest1.", "conftest2.", "conftstm.", "__cmake_determine_")
_TEST_FOLDERS = ("/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp/", "/meson-private/")
_COMPILER_ID = r"/CMakeFiles/[^/]+/CompilerId\w+/"
#: The sources with which CMake and Meson learn what the compiler is, and whether it works.
_FIRST_TESTS = r"CMake\w+Compiler(Id|ABI)\..*|test\w+Compiler\..*|sanity_?check.*"
_MAX_WORDS = 10_000


def is_configure_probe(job: Job, cwd: str) -> bool:
    paths = [os.path.join(cwd, arg.words[0]) for arg in (*job.sources, *job.link_inputs)]
    if any(os.path.basename(path).startswith(_TEST_NAMES) for path in paths):
        return True
    places = "\0".join([f"{cwd}/", *paths])
    return any(name in places for name in _TEST_FOLDERS) or (
        "CompilerId" in places and bool(re.search(_COMPILER_ID, places))
    )


def exemptions(job: Job, context: Context) -> Callable[[Sequence[str]], bool] | None:
    """For a build system's test, tells the words that may be repaired. None if all may.

    The test must get the plain answer about its own flag. The flags of the whole project are in every test, and are
    known from the first ones, which try nothing else.
    """
    cwd = context.base_dirs.cwd
    if not is_configure_probe(job, cwd):
        return None
    paths = [os.path.join(cwd, arg.words[0]) for arg in (*job.sources, *job.link_inputs)]
    build = re.split("/CMakeFiles/|/meson-private/", f"{cwd}/")[0].rstrip("/")
    name = f"{files.digest_text('flags of a project', str(os.geteuid()), build)}.{layout.MEMO}"
    if not any(re.fullmatch(_FIRST_TESTS, os.path.basename(path)) for path in paths):
        return lambda words: set(words) <= set(get_json(context.store, name) or ())
    given = {word for arg in job.args for each in (arg, *arg.parts) for word in each.words}
    try:
        context.store.put(name, encode_json(sorted({*given, *(get_json(context.store, name) or ())})[:_MAX_WORDS]))
    except OSError:
        pass  # Later tests then get the plain answer about every flag.
    return None


def is_pass_of_nvcc(job: Job) -> bool:
    """Its temporary files have a new name in each call."""
    paths = (*(arg.words[0] for arg in job.sources), job.named_output or "")
    return any(os.path.basename(path).startswith("tmpxft_") for path in paths)
