"""Scripts and other wrappers inside a compile. An interpreter copies its whole environment, so watching can't show
what a script depends on."""

from __future__ import annotations

import os
import re

from crosstool_shim.cache import fronts
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.execution.observer import ignored, records
from crosstool_shim.execution.observer.ignored import Subject
from crosstool_shim.execution.observer.records import Process
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util import files, programs

_INTERPRETERS = r"(ba|da|z|k|mk|a|t?c|fi)?sh|busybox|(python|pypy|perl|ruby|lua|tclsh|php)[\d.]*|node|[gmn]?awk|g?make"
#: bash reads these without any script naming them.
_READ_BY_BASH = ("SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT")
#: They start a driver, and are no one's wrapper.
_STARTERS = rf"env|(clang|llvm)-.*|{'|'.join(programs.TRANSPARENT_LAUNCHERS)}"


def executable_of(process: Process) -> str:
    """For a script with a `#!` line, the kernel has put its interpreter first among the words."""
    is_script = files.head(process.program, 2) == b"#!"
    return process.words[0] if is_script and process.words else process.program


def add_use(found: Accesses, process: Process, executable: str, memo: Memo) -> None:
    """The variables that an interpreter used where those are sure, and otherwise a refusal."""
    name = os.path.basename(os.path.realpath(executable))
    if executable == process.program and not re.fullmatch(_INTERPRETERS, name):
        started = process.did[records.EXPECTED]
        is_known = not started or re.fullmatch(_STARTERS, name) or fronts.is_driver(executable, memo)
        if not is_known and any(fronts.is_driver(each, memo) for each in started):
            found.refuse(Refusal.RUNS_A_WRAPPER, executable)
        return
    script = process.program if executable != process.program else "".join(process.words[1:2])
    names = _variables_used(script, name, process, memo)
    if names is None:
        found.refuse(Refusal.RUNS_A_WRAPPER, script if os.path.isfile(script) else executable)
    else:
        found.add(Dependency.VARIABLE, *(name for name in names if not ignored.is_ignored(Subject.VARIABLE, name)))


def _variables_used(script: str, interpreter: str, process: Process, memo: Memo) -> list[str] | None:
    if script == "-c" and interpreter.endswith("sh"):
        # nvcc and hipcc give each of their commands to a shell.
        return re.findall(r"\$\{?(\w+)", " ".join(process.words[2:]))
    if fronts.is_rocm_script(script, memo.system):
        own = (path for path in (script, *process.did[records.READ]) if os.path.basename(path).startswith("hip"))
        return [name for path in own for name in re.findall(r"\$ENV\{\W?(\w+)", os.fsdecode(files.head(path, -1)))]
    if ignored.is_ignored(Subject.PROGRAM, os.path.basename(script)):
        return []
    if program := fronts.passed_to(script, memo.system):
        if interpreter != "bash":
            return []
        return None if os.environ.get("BASH_ENV") else ["BASH_ENV", *_READ_BY_BASH, f"BASH_FUNC_{program}%%"]
    return None
