"""Tries a fix on the command that has failed, quietly and with its outputs set aside."""

from __future__ import annotations

import os
import re
import select
import signal
import time
from collections.abc import Collection, Mapping, Sequence

from crosstool_shim.model.arguments import Arg, Trait, leaves
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.rules import Trial
from crosstool_shim.util import files, process
from crosstool_shim.util.process import Result
from crosstool_shim.util.scratch import Scratch

SECONDS = 5.0
_SUFFIXES = {"cuda": "cu", "hip": "hip", "c++": "cpp", "sycl": "cpp"}


def can_run_again(job: Job) -> bool:
    """With no trace, and no input that only one run can read."""
    leaves_files = any(arg.option.uncacheable or arg.option.side_output for arg in leaves(job.args))
    are_files = all(os.path.isfile(source.words[0]) for source in job.sources)
    is_one_output = job.phase in (Phase.LINK, Phase.DEVICE_LINK) or (job.phase is Phase.COMPILE and not job.sources[1:])
    writes_map = any(
        re.search(r"(?i)\bmap\b|dependency-file", arg.text) for arg in job.args if arg.name in ("-Wl,", "-Xlinker")
    )
    return are_files and is_one_output and not (leaves_files or writes_map or "-run" in job.names)


def without_outputs(args: Sequence[Arg]) -> list[Arg]:
    return [arg for arg in args if arg.name != "-o" and not any(each.has(Trait.DEPFILE) for each in leaves([arg]))]


def run(argv: Sequence[str], env: dict[str, str], before: str) -> Trial:
    """`before` is what the failed command printed."""
    with Scratch() as scratch:
        result = _within_time([*argv, "-o", scratch.path("tried")], {**env, "TMPDIR": scratch.folder, "LC_ALL": "C"})
    if result is None:
        return Trial.UNKNOWN
    if not result.status:
        return Trial.WORKS
    return Trial.SAME if _errors(before)[:1] and _errors(before)[0] in _errors(result.text) else Trial.UNKNOWN


def fails_on_any_program(compiler: str, languages: Collection[str], env: Mapping[str, str]) -> bool:
    suffix = next((suffix for language, suffix in _SUFFIXES.items() if language in languages), "c")
    text = "#include <stdio.h>\n" + ("" if suffix == "c" else "#include <cmath>\n") + "int main(void) { return 0; }\n"
    with Scratch() as scratch:
        files.write(source := scratch.path(f"trial.{suffix}"), text.encode())
        result = _within_time([compiler, source, "-o", scratch.path("tried")], {**env, "TMPDIR": scratch.folder})
    return bool(result and result.status)


def _within_time(argv: Sequence[str], env: dict[str, str]) -> Result | None:
    tool, deadline = process.Captured(argv, env), time.monotonic() + SECONDS
    try:
        while time.monotonic() < deadline:
            if result := tool.step(select.select(list(tool.descriptors), [], [], 0.1)[0]):
                return result
    finally:
        process.end_captured(signal.SIGKILL)
    return None


def _errors(text: str) -> list[str]:
    """Without their places, which may be temporary files, and their quotes, which follow the locale."""
    text = re.sub(r"['`\u2018\u2019]", "", process.without_colour(text))
    found = re.findall(r"(?m)(?:undefined reference|cannot find|\berror *:|\bfatal *:).*", text)
    return [each for each in found if not re.search("returned 1 exit|command failed", each)]
