"""The files around a compile that other processes of the build may touch."""

from __future__ import annotations

import os
from collections.abc import Mapping

from crosstool_shim.args import job as jobs
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import leaves, values_of
from crosstool_shim.generation.reach import Reach

_SYSTEM_OPTIONS = ("-isystem", "-idirafter", "-isystem-after", "-cxx-isystem")
_SYSTEM_VARIABLES = ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


def reach_of(job: Job, env: Mapping[str, str]) -> Reach:
    def listed(*names: str) -> list[str]:
        values = (env.get(name, os.environ.get(name)) for name in names)
        return [folder for value in values if value for folder in value.split(":")]

    sources = [arg.words[0] for arg in job.sources if arg.words[0] not in ("-", os.devnull)]
    system = [*values_of(job.args, *_SYSTEM_OPTIONS), *listed(*_SYSTEM_VARIABLES)]
    lists_only = job.phase == jobs.DEPENDENCIES
    return Reach(
        title=" ".join([job.phase, *sources]),
        cwd=os.getcwd(),
        sources=sources,
        forced=values_of(job.args, "-include", "-imacros"),
        folders=[*values_of(job.args, "-I", "-iquote"), *listed("CPATH"), *system],
        depfile=((job.value("-MF") or job.named_output) if lists_only else job.depfile) or "",
        unlisted=system if job.names & {"-MMD", "-MM"} else [],
    )


def kept_names(job: Job, kind: str) -> list[str]:
    """Intermediate files that are named after the source alone, as each path without its suffixes."""
    texts = {arg.text.lstrip("-") for arg in leaves(job.args) if arg.option.uncacheable}
    folders = []
    if texts & {"keep", "save-temps", "save-temps=cwd"}:
        folders.append(job.value("-keep-dir") or "")
    if texts & {"objtemp", "save-temps=obj"} or (kind == "gcc" and folders):
        folders.append(os.path.dirname(job.output or ""))
    return [
        os.path.join(os.path.realpath(folder), jobs.stem(arg.words[0])) for folder in folders for arg in job.sources
    ]
