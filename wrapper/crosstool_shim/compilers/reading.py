"""The files around a compile that other processes of the build may touch."""

from __future__ import annotations

import os
from collections.abc import Mapping

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.model import job as jobs
from crosstool_shim.model.arguments import leaves, values_of
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.possible_inputs import PossibleInputs
from crosstool_shim.util import depfiles
from crosstool_shim.util.system import System

_SYSTEM_OPTIONS = ("-isystem", "-idirafter", "-isystem-after", "-cxx-isystem")
_SYSTEM_VARIABLES = ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


def possible_inputs_of(job: Job, env: Mapping[str, str], system: System) -> PossibleInputs:
    def listed(*names: str) -> list[str]:
        values = (env.get(name, system.variable(name)) for name in names)
        return [folder for value in values if value for folder in value.split(":")]

    sources = [arg.words[0] for arg in job.sources if arg.words[0] not in ("-", os.devnull)]
    passed_on = gcc_parser.parse_plain(values_of(job.args, "-Xpreprocessor"))
    prefixed = [
        (job.value("-iprefix") or "") + name for name in values_of(job.args, "-iwithprefix", "-iwithprefixbefore")
    ]
    folders = [*values_of([*job.args, *passed_on], "-I", "-iquote"), *prefixed, *listed("CPATH")]
    system_folders = [*values_of([*job.args, *passed_on], *_SYSTEM_OPTIONS), *listed(*_SYSTEM_VARIABLES)]
    lists_only = job.phase == Phase.DEPENDENCIES
    depfile = (job.value("-MF") or job.named_output) if lists_only else job.depfile
    to_stdout = lists_only and depfile in (None, "-")
    targets = [*values_of(job.args, "-MT"), *map(depfiles.escape, values_of(job.args, "-MQ"))]
    targets = targets or [depfiles.escape(jobs.stem(source) + ".o") for source in sources]
    return PossibleInputs(
        system,
        title=" ".join([job.phase, *sources]),
        cwd=os.getcwd(),
        sources=sources,
        forced=values_of(job.args, "-include", "-imacros"),
        folders=[
            (job.value("--sysroot") or "") + each[1:] if each[:1] == "=" else each
            for each in (*folders, *system_folders)
        ],
        depfile="" if to_stdout else depfile or "",
        listed_target=" ".join(targets) if to_stdout else "",
        unlisted=system_folders if job.names & {"-MMD", "-MM"} else [],
    )


def kept_names(job: Job, system: System, *, is_gnu: bool) -> list[str]:
    """Intermediate files that are named after the source alone, as each path without its suffixes."""
    texts = {arg.text.lstrip("-") for arg in leaves(job.args) if arg.option.uncacheable}
    folders = []
    if texts & {"keep", "save-temps", "save-temps=cwd"}:
        folders.append(job.value("-keep-dir") or "")
    if texts & {"objtemp", "save-temps=obj"} or (is_gnu and folders):
        folders.append(os.path.dirname(job.output or ""))
    return [
        os.path.join(system.real_path(folder), jobs.stem(arg.words[0])) for folder in folders for arg in job.sources
    ]
