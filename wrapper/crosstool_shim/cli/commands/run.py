"""`shim run`."""

from __future__ import annotations

import contextlib
import os
import shutil
from argparse import Namespace

from crosstool_shim.cache.local import run_notes
from crosstool_shim.cli.report import builds, progress, run_ending, run_summary
from crosstool_shim.compilers import registry
from crosstool_shim.compilers.detect import gpus
from crosstool_shim.config.context import Context
from crosstool_shim.driver.fork_server import starting
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.observer import interposition
from crosstool_shim.execution.stages import budget
from crosstool_shim.execution.stages.jobserver import Jobserver
from crosstool_shim.model import archs
from crosstool_shim.model.settings import KEYS
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import environment, files, process, signals
from crosstool_shim.util.errors import UserError, say

#: What PyTorch, CMake and NumPy take their -j from. interposer.c has them too.
_JOB_VARIABLES = ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "NPY_NUM_BUILD_JOBS")
#: Beside the journal. The interposer's said.h writes it.
_SAID = ".said"
_WAY_OUT = "Nothing was built. SHIM_DISABLE=1 runs the command without the shim."


def run(options: Namespace) -> int:
    if not options.words:
        raise UserError("no command is named. Write, for example: shim run -- make -j16", status=2)
    program = options.words[0] if "/" in options.words[0] else shutil.which(options.words[0])
    if not program or not os.path.exists(program):
        raise UserError(f"cannot find {options.words[0]}. Install it, or name it by its full path.", status=127)
    if environment.is_on(os.environ.get("SHIM_DISABLE", "")):
        say("SHIM_DISABLE is set, so this is a plain build.")
        return process.attend(program, options.words, dict(os.environ))
    context = Context(load_settings())
    try:
        with context.scratch as scratch:
            env = _environment(program, context)
            if options.archs is not None:
                env[KEYS["toolchain.only_archs"].variable] = _gpus(options.archs, context)
            # Inside another run, that one gives the summary.
            if os.path.exists(env.get(environment.RUN_JOURNAL, "")):
                return process.attend(program, options.words, env)
            journal = env[environment.RUN_JOURNAL] = os.path.abspath(scratch.path(os.path.basename(scratch.folder)))
            for path in (journal, journal + _SAID):
                files.write(path, b"")
            has_server = context.settings.switch("fork_server") and environment.PROGRAM in env
            with starting.serving(env[environment.PROGRAM], journal) if has_server else contextlib.nullcontext():
                ticker = progress.Ticker(context.lock_dir, journal) if os.isatty(2) and not options.quiet else None
                status = process.attend(program, options.words, env, ticker.tick if ticker else None)
            steps = list(filter(None, map(builds.parse, files.head(journal, -1).split(b"\n"))))
            notes, said = run_notes.read(journal), files.read_text(journal + _SAID)
    except OSError as error:
        raise UserError(
            f"cannot write in {context.scratch.folder}: {error.strerror}. Set TMPDIR.\n{_WAY_OUT}"
        ) from None
    is_interrupted = -status in signals.STOPPING or status - 128 in signals.STOPPING
    if options.quiet:
        return status
    if status and not is_interrupted:
        lines = list(run_ending.of_failure(notes, said, program))
    else:
        summary = run_summary.lines(steps, context.settings, lambda: gpus.native(context.memo))
        lines = [f"interrupted. {run_summary.totals(steps)}"] if status else [*summary, *run_ending.warnings(notes)]
    say("\n".join(lines))
    return status


def _environment(program: str, context: Context) -> dict[str, str]:
    env = {**os.environ, environment.RUN: "1", environment.RUN_HOME: os.environ.get("HOME", "")}
    env.pop(environment.ACTIVE, None)
    try:
        env.update(interposition.variables(program, registry.COMMANDS, context, retry=True))
    except Uncacheable as refusal:
        raise UserError(f"{refusal.detail}.\n{_WAY_OUT}") from None
    if not any(map(env.get, _JOB_VARIABLES)) and not Jobserver().jobs:
        # The interposer takes them away again below a make that has a jobserver.
        env.update(dict.fromkeys([*_JOB_VARIABLES, environment.RUN_JOBS], str(budget.cores_for(context.settings))))
    return env


def _gpus(text: str, context: Context) -> str:
    """With `native` worked out once, for the whole build."""
    try:
        is_native = archs.parse_gpus(text).are_native
    except ValueError as error:
        raise UserError(f"--archs: {error}.", status=2) from None
    named = [item for item in archs.split(text) if item.lower() != "native"]
    if not (names := [*named, *(gpus.native(context.memo) if is_native else ())]):
        say("--archs native: no GPU was found here, so nothing is left out. Name one, as in --archs 86.")
    return ",".join(names) or "off"
