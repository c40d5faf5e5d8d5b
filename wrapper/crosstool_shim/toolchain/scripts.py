"""What a script in front of a compiler may run and read, judged from its text without running it."""

from __future__ import annotations

import os
import re

from crosstool_shim.system import files
from crosstool_shim.toolchain import programs

MAX_DEPTH = 4
MAX_SCRIPT_BYTES = 1 << 20
#: These differ from call to call without changing what a compiler does. PATH is checked through its programs.
_VOLATILE = re.compile(r"PWD|OLDPWD|SHLVL|PATH|TMPDIR|TMP|TEMP|RANDOM|MAKEFLAGS|MAKELEVEL|MFLAGS|SHIM_\w+|_")
_READ_BY_SCRIPT = re.compile(r"""(?:^\s*\.|[;&|]\s*\.|\bsource|\bcat|(?<!<)<|\bopen\()\s*["']?([^\s"';)|&]+)""", re.M)


class Reach:
    """Too much is harmless here: it can only cause a miss."""

    def __init__(self, program: str) -> None:
        self.files: list[str] = []
        self.looked_for: list[str] = []  # read by the script if present
        self.programs: list[str] = []  # found through PATH
        self.variables: set[str] = set()
        self.text = ""
        self._visit(program, 0, sourced=False)

    def _visit(self, path: str, depth: int, *, sourced: bool) -> None:
        if path in self.files or programs.is_shim(path):
            return
        self.files.append(path)
        text = _script_text(path, sourced)
        if not text or depth >= MAX_DEPTH:
            return
        self.text += text
        names = re.findall(r"\b[A-Z_][A-Z0-9_]+\b", text) + re.findall(
            r"(?:\$\{?|env\w*\W{1,2}(?:get\W\W)?)(\w+)", text
        )
        self.variables.update(name for name in names if not _VOLATILE.fullmatch(name) and not name[0].isdigit())
        folders = dict.fromkeys((os.path.dirname(path), os.path.dirname(os.path.realpath(path))))
        expanded = f"{text}\n{os.path.expandvars(text)}"
        for word in dict.fromkeys(re.findall(r"[\w./+~@-]+", expanded)):
            self._follow(word.removeprefix("-"), list(folders), depth)
        unquoted = re.sub(r"""\$\(dirname [^)]*\)|["']""", "", expanded)
        for word in dict.fromkeys(_READ_BY_SCRIPT.findall(unquoted)):
            for candidate in (os.path.expanduser(word), *(f"{folder}/{word.rpartition('/')[2]}" for folder in folders)):
                if os.path.isfile(candidate) and not candidate.startswith(("/proc/", "/sys/")):
                    self._visit(candidate, depth + 1, sourced=True)
                elif "$" not in candidate and not os.path.exists(candidate):
                    self.looked_for.append(candidate)

    def _follow(self, word: str, folders: list[str], depth: int) -> None:
        if "/" in word:
            candidates = [os.path.expanduser(word), *(f"{folder}/{word.lstrip('/')}" for folder in folders)]
        else:
            candidates = [found] if (found := programs.on_path(word)) else []
            self.programs += [word] * len(candidates)
        for candidate in filter(files.is_executable, candidates):
            self._visit(candidate, depth + 1, sourced=False)


def is_script(path: str) -> bool:
    return files.head(path, 4) not in (b"\x7fELF", b"")


def _script_text(path: str, sourced: bool) -> str:
    if not (sourced or is_script(path)) or os.path.getsize(path) > MAX_SCRIPT_BYTES:
        return ""
    text = files.read_text(path)
    # A launcher may have a binary after its first lines.
    return re.sub(r"(?m)^\s*#(?!!).*", "", text.partition("\0")[0])
