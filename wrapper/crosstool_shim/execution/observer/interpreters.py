"""What a script depends on beside the files that it opens. Only its text can tell."""

from __future__ import annotations

import os
import re
import stat

from crosstool_shim.execution.observer import ignored, records
from crosstool_shim.execution.observer.ignored import Subject
from crosstool_shim.execution.observer.records import Process, ProcessTree
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.util import files
from crosstool_shim.util.script_text import MAX_SCRIPT_BYTES, variables_named, without_comments

_INTERPRETERS = (
    r"(ba|da|z|k|mk|a|t?c|fi)?sh|busybox|(python|pypy|perl|ruby|lua|tclsh|php)[\d.]*|node|[gmn]?awk|g?make|env|printenv"
)
#: bash reads these without any script naming them.
_READ_BY_BASH = ("BASH_ENV", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT", "CDPATH")
_COMPARES_TIMES = r" -[no]t |-newer|mtime|\s-M\s+[$\"']|\bstat +-"
_LISTS_FOLDERS = r"\b(listdir|scandir|iterdir|[ir]?glob|f?walk)\b"
_NAMES_THE_HOST = r"\$\{?(HOSTNAME|E?UID)\b|\b(gethostname|getuser|getlogin)\b"
_TELLS_OF_THE_HOST = r"(hostname|whoami|logname|id)( .*)?|uname .*-(\w*[anrv]|-all|-node|-kernel-[rv]).*"


class Script:
    """All the text that one interpreter ran."""

    def __init__(self, process: Process, interpreter: str, tree: ProcessTree) -> None:
        used = [process.program, *process.did[records.READ]]
        # Python reads its own copy of a module, and only asks for the status of the text.
        used += [path for path in process.did[records.STATUS] if path.endswith(".py")]
        own = (path for path in dict.fromkeys(used) if not ignored.is_ignored(Subject.SCRIPT, path))
        regular = (path for path in own if stat.S_ISREG(tree.statuses[path].mode) and not path.startswith("/proc/"))
        texts = (os.fsdecode(files.head(path, MAX_SCRIPT_BYTES)) for path in regular)
        self.text = "\n".join(map(without_comments, texts))
        self._name = os.path.basename(os.path.realpath(interpreter))
        inline = "\n".join(process.words[1:]) if process.program == interpreter else ""
        # nvcc gives each of its commands to a shell, and their macros are no variables.
        self._inline = "\n".join(re.findall(r"\$\{?\w+", inline)) if self._name.endswith("sh") else inline

    @property
    def lists_folders(self) -> bool:
        return bool(re.search(_LISTS_FOLDERS, self.text + self._inline))

    @property
    def compares_times(self) -> bool:
        return self._name.endswith("make") or bool(re.search(_COMPARES_TIMES, self.text + self._inline))

    def add_to(self, found: Accesses) -> None:
        names = variables_named(f"{self.text}\n{self._inline}")
        if self._name == "bash" and self.text:
            commands = dict.fromkeys(re.findall(r"(?m)(?:^|[;&|(]|\bthen|\bdo)\s*([\w.+-]+) ", self.text))
            names += [*_READ_BY_BASH, *(f"BASH_FUNC_{command}%%" for command in commands)]
        found.add(Dependency.VARIABLE, *(name for name in names if not ignored.is_ignored(Subject.VARIABLE, name)))
        if re.search(_NAMES_THE_HOST, self.text):
            found.add(Dependency.HOST, "")


def tells_of_the_host(process: Process) -> bool:
    """These ask the kernel, and no file."""
    return bool(re.fullmatch(_TELLS_OF_THE_HOST, " ".join([process.name, *process.words[1:]])))


def executable_of(process: Process) -> str:
    """For a script with a `#!` line, the kernel has put its interpreter first among the words."""
    is_script = files.head(process.program, 2) == b"#!"
    return process.words[0] if is_script and process.words else process.program


def script_of(process: Process, executable: str, tree: ProcessTree) -> Script | None:
    real = os.path.realpath(executable)
    is_interpreter = executable != process.program or re.fullmatch(_INTERPRETERS, os.path.basename(real))
    return Script(process, executable, tree) if is_interpreter else None
