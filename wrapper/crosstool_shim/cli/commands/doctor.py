"""`shim doctor`: each toolchain is found, planned for and run, by the same code as a build's compile."""

from __future__ import annotations

import contextlib
import os
import platform
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from crosstool_shim import __version__
from crosstool_shim.cache import history
from crosstool_shim.cache.local import stats
from crosstool_shim.cache.local.store import open_store
from crosstool_shim.cache.remote.health import Use
from crosstool_shim.cli import output
from crosstool_shim.compilers import choose
from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.diagnosis import findings
from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.hip import ROCM
from crosstool_shim.compilers.kind import Toolchain
from crosstool_shim.compilers.nvcc import CUDA
from crosstool_shim.compilers.sycl import SYCL
from crosstool_shim.config.context import Context
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.driver.planner import Planner
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.farm import checkup
from crosstool_shim.execution.observer import library
from crosstool_shim.execution.observer.log import Log
from crosstool_shim.execution.observer.observation import Observation
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job
from crosstool_shim.model.plan import Step
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.statistics import Outcome, Uncacheable
from crosstool_shim.model.trace import Role
from crosstool_shim.util import files, process, units
from crosstool_shim.util.errors import MissingTool, UserError
from crosstool_shim.util.process import Result
from crosstool_shim.util.scratch import Scratch
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

OK, FAILED, ABSENT, OFF = "ok", "failed", "not installed", "off"
_KERNEL = "#include <cmath>\n#include <mutex>\n__global__ void fill(float *p) { *p = 1; }\nint main() {}\n"
_SYCL = """#ifdef __INTEL_LLVM_COMPILER
#include <sycl/sycl.hpp>
#else
#include <CL/sycl.hpp>
#endif
int main() {}
"""


class _Trial(NamedTuple):
    name: str
    toolchain: Toolchain | None
    source: str
    code: str
    flags: tuple[str, ...] = ()


_TRIALS = (
    _Trial("host", None, "test.cpp", "#include <string>\nint main() { return std::string().size(); }\n"),
    _Trial("CUDA", CUDA, "test.cu", _KERNEL),
    _Trial("HIP", ROCM, "test.hip", "#include <hip/hip_runtime.h>\n" + _KERNEL),
    _Trial("SYCL", SYCL, "test.cpp", _SYCL, ("-fsycl",)),
)


def run(options: Namespace) -> int:
    settings = load_settings()
    checks = [
        _cache(settings),
        *_servers(settings),
        *(_try(trial, settings) for trial in output.progress("compiling", _TRIALS)),
    ]
    healthy = all(check["status"] != FAILED for check in checks)
    if options.json:
        about = {"shim": __version__, "python": sys.version.split()[0], "platform": platform.platform()}
        values = {name: value._asdict() for name, value in settings.values.items()}
        output.print_json({"ok": healthy, **about, "settings": values, "checks": checks})
    else:
        output.print_lines(line for check in checks for line in _lines(check))
    return int(not healthy)


def _cache(settings: Settings) -> dict[str, Any]:
    store = open_store(settings)
    check = {
        "name": "cache",
        "status": OK if settings.switch("cache.enabled") else OFF,
        "facts": {"folder": store.top},
    }
    try:
        if check["status"] == OK:
            store.prepare()
            files.write_atomically(probe := f"{store.folder}/.doctor", b"x")
            files.remove(probe)
    except OSError as error:
        remedy = "Set SHIM_CACHE_DIR to a folder that you can write to. Builds work without, uncached."
        return {**check, "status": FAILED, "error": f"cannot write there: {error.strerror}", "remedy": [remedy]}
    return _with_observer(check, Context(settings)) if check["status"] == OK else check


def _with_observer(check: dict[str, Any], context: Context) -> dict[str, Any]:
    try:
        check["facts"]["observer"] = library.find(context.memo, retry=True)
        Log().close()
    except Uncacheable as refusal:
        return {
            **check,
            "status": FAILED,
            "error": refusal.detail,
            "remedy": ["Builds work without the observer, uncached."],
        }
    counts = stats.read(context.store)
    check["warnings"] = [
        f"not cached {count} times since {counter.meaning}. The last: {history.last_unobserved(context.store, counter)}"
        for counter in history.UNOBSERVED
        if (count := counts.get(f"{Outcome.UNCACHED}.{counter}"))
    ]
    return check


def _servers(settings: Settings) -> Iterator[dict[str, Any]]:
    for name, attempt in (("shared cache", checkup.try_cache), ("remote executor", checkup.try_farm)):
        began = time.monotonic()
        if server := attempt(Context(settings)):
            facts = {
                "server": f"{server.address.shown} ({settings.origin(server.setting)})",
                "the test took": units.duration(time.monotonic() - began),
            }
            check = {"name": name, "status": OK, "facts": facts}
            errors = "\n".join(f"{use}: {error}" for use, error in server.failures.items())
            remedy = ["Builds work without it."]
            if Use.WRITING in server.failures:
                remedy.append("If only CI may write, set SHIM_REMOTE_READ_ONLY=1.")
            yield {**check, "status": FAILED, "error": errors, "remedy": remedy} if errors else check


def _try(trial: _Trial, settings: Settings) -> dict[str, Any]:
    check: dict[str, Any] = {"name": trial.name, "status": OK}
    if trial.toolchain and search.is_turned_off(trial.toolchain, settings):
        return {**check, "status": OFF, "facts": {"set by": settings.origin(trial.toolchain.setting)}}
    try:
        if trial.toolchain:
            check["facts"] = _facts(trial, settings)
            check["installation"] = _faults_of_installation(trial, settings)
        with Scratch() as scratch:
            files.write_atomically(source := scratch.path(trial.source), trial.code.encode())
            _build([*trial.flags, source, "-o", scratch.path("program")], check)
    except UserError as error:
        # A toolchain that no one asked for need not be there.
        optional = isinstance(error, MissingTool) and trial.toolchain and "facts" not in check
        status = ABSENT if optional and trial.toolchain and not settings.text(trial.toolchain.setting) else FAILED
        check.update(status=status, remedy=str(error).splitlines())
    return check


def _facts(trial: _Trial, settings: Settings) -> dict[str, str]:
    assert trial.toolchain
    backend = choose.for_toolchain(trial.toolchain, Context(settings))
    job = Job(gcc_parser.parse([trial.source]))
    names = {"host compilers": "host_limits", "architectures": "supported_archs", "newest standard": "newest_standard"}
    return {label: value for label, name in names.items() if (value := backend.fact(name, job))}


def _faults_of_installation(trial: _Trial, settings: Settings) -> list[str]:
    assert trial.toolchain
    backend = choose.for_toolchain(trial.toolchain, Context(settings))
    return list(
        findings.before_any_build(Failure("", Job(gcc_parser.parse([trial.source])), backend.tool.path, backend))
    )


def _build(words: list[str], check: dict[str, Any]) -> None:
    planner = Planner(Invocation("shim-c++", words, System()))
    trace = planner.context.trace
    trace.wanted = True
    plan = planner.plan()
    rules = dict.fromkeys(verdict.rule for verdict in trace.verdicts if verdict.fired)
    # The link's own host compiler comes last, and has its own check.
    choices = {choice.role: choice._asdict() for choice in reversed(trace.choices)}
    check.update(toolchain=sorted(choices.values(), key=lambda each: each["role"] == Role.HOST), rules=list(rules))
    check["warnings"] = trace.warnings
    with planner.context.scratch:
        for step in plan:
            for command in step.commands:
                result = _ask(command, step, planner.context, check["warnings"])
                if result.status:
                    advice = [
                        line for piece in (step.advise(result) if step.advise else ()) for line in piece.splitlines()
                    ]
                    unknown = [f"Check that {os.path.basename(command.argv[0])} works by itself, or choose another."]
                    check.update(
                        status=FAILED, command=command.argv, error=result.text[-3000:], remedy=advice or unknown
                    )
                    return


def _ask(command: Command, step: Step, context: Context, warnings: list[str]) -> Result:
    """A compile runs under the observer, as it would in a build."""
    if context.caching and not isinstance(step.caching, Uncacheable):
        with contextlib.suppress(Uncacheable, OSError):
            result, found = Observation(list(step.paths_by_role.values()), context).ask(command)
            if found.trouble:
                warnings.append(f"its compiles are not cached: {found.trouble.describe()}")
            if not (result.status and found.trouble):
                return result
    command.prepare()
    return process.ask(command.argv, command.env_in(context.scratch))


def _lines(check: dict[str, Any]) -> Iterator[str]:
    built = ", a test program compiled and linked" if check["status"] == OK and "toolchain" in check else ""
    yield f"{check['name']}: {check['status']}{built}"
    for choice in check.get("toolchain", ()):
        yield f"  {choice['role']}: {choice['path']} {choice['version']} ({choice['why']})"
    yield from (f"  {label}: {value}" for label, value in check.get("facts", {}).items())
    if "rules" in check:
        yield f"  rules that apply to every file: {', '.join(check['rules']) or 'none'}"
    yield from (f"  {warning}" for warning in check.get("warnings", ()))
    # One that has made the test fail is told as the remedy.
    faults = (fault for fault in check.get("installation", ()) if fault not in "\n".join(check.get("remedy", ())))
    yield from (f"  {line}" for fault in faults for line in f"warning: {fault}".splitlines())
    yield from (f"  | {line}" for line in check.get("error", "").splitlines()[-12:])
    yield from (f"  {line}" for line in check.get("remedy", ())[-1 if check["status"] == ABSENT else 0 :])
