"""Which of nvcc's stages give the same bytes on another machine, and what must go with them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.gcc.remote import names_files
from crosstool_shim.compilers.nvcc.dry_run import Line, Pass
from crosstool_shim.compilers.nvcc.paths import DevicePaths
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import STABLE
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.job import Job
from crosstool_shim.model.pipeline import RemoteCommand
from crosstool_shim.util import files
from crosstool_shim.util.execroot import BAZEL_PWD

_LIBRARY_FOLDER = "NVVMIR_LIBRARY_DIR"


def for_device(
    line: Line, job: Job, paths: DevicePaths, env: Mapping[str, str], unsent: Sequence[str]
) -> RemoteCommand | None:
    """`unsent` are the variables that the tool would read here."""
    if names_files([line.argv]) or any(name in os.environ for name in unsent):
        return None
    found = Accesses()
    found.add(Dependency.VARIABLE, *unsent)
    if line.tool == Pass.CICC:
        if paths.embedded and not paths.mapped and _records_working_folder(line, job):
            return None
        folders = {_LIBRARY_FOLDER: env[_LIBRARY_FOLDER]} if _LIBRARY_FOLDER in env else {}
        return RemoteCommand([line.argv], line.reads, folders=folders, found=found)
    # ptxas looks at each source that line information names. A mapped one is nowhere.
    sources = paths.sources_named([files.read(path) for path in line.reads])
    is_sendable = all(paths.mapped and path.startswith((BAZEL_PWD, f"{STABLE}/")) for path in sources)
    return RemoteCommand([line.argv], line.reads, found=found) if is_sendable else None


def _records_working_folder(line: Line, job: Job) -> bool:
    relative = any(re.search(rb'(?m)^# \d+ "[^/<]', files.read(path)) for path in line.reads)
    return relative or "-G" in job.names or "-olto" in line.argv or "-lto" in line.argv
