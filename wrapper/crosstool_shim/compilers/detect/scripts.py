"""What a script in front of a compiler may run and read, judged from its text without running it."""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers import registry
from crosstool_shim.util import programs
from crosstool_shim.util.script_text import MAX_SCRIPT_BYTES, variables_named, without_comments
from crosstool_shim.util.system import System

MAX_DEPTH = 4
#: These differ from call to call without changing what a compiler does. PATH is checked through its programs.
_VOLATILE = r"PWD|OLDPWD|SHLVL|PATH|TMPDIR|TMP|TEMP|RANDOM|MAKEFLAGS|MAKELEVEL|MFLAGS|SHIM_\w+|_"
_WORD_BY_WORD = r"""\$\{[@*][^}]|\b(?:shift|getopts)\b|\bfor +\w+ *(?:[;\n]|do\b|in +"?\$\{?[@*])|\("?\$\{?@"""
_READ_BY_SCRIPT = r"""(?m)(?:^\s*\.|[;&|]\s*\.|\bsource|\bcat|(?<!<)<|\bopen\()\s*["']?([^\s"';)|&]+)"""


class ScriptDependencies:
    """For knowing when a probe of the script is out of date. Too much only causes another probe."""

    def __init__(self, program: str, system: System) -> None:
        self._system = system
        self.files: list[str] = []
        self.looked_for: list[str] = []  # read by the script if present
        self.programs: list[str] = []  # found through PATH
        self.variables: set[str] = set()
        self._visit(program, 0, sourced=False)

    def _visit(self, path: str, depth: int, *, sourced: bool) -> None:
        if path in self.files or programs.is_shim(path, self._system):
            return
        self.files.append(path)
        text = _script_text(path, sourced, self._system)
        if not text or depth >= MAX_DEPTH:
            return
        self.variables.update(name for name in variables_named(text) if not re.fullmatch(_VOLATILE, name))
        folders = dict.fromkeys((os.path.dirname(path), os.path.dirname(self._system.real_path(path))))
        expanded = f"{text}\n{self._expanded(text)}"
        for word in dict.fromkeys(re.findall(r"[\w./+~@-]+", expanded)):
            self._follow(word.removeprefix("-"), list(folders), depth)
        unquoted = re.sub(r"""\$\(dirname [^)]*\)|["']""", "", expanded)
        for word in dict.fromkeys(re.findall(_READ_BY_SCRIPT, unquoted)):
            for candidate in (
                self._expanded(re.sub("^~", "$HOME", word)),
                *(f"{folder}/{word.rpartition('/')[2]}" for folder in folders),
            ):
                if self._system.is_file(candidate) and not candidate.startswith(("/proc/", "/sys/")):
                    self._visit(candidate, depth + 1, sourced=True)
                elif "$" not in candidate and not self._system.exists(candidate):
                    self.looked_for.append(candidate)

    def _expanded(self, text: str) -> str:
        return re.sub(r"\$(?:(\w+)|\{(\w+)\})", lambda name: self._system.variable(name[1] or name[2], name[0]), text)

    def _follow(self, word: str, folders: list[str], depth: int) -> None:
        if "/" in word:
            candidates = [
                self._expanded(re.sub("^~", "$HOME", word)),
                *(f"{folder}/{word.lstrip('/')}" for folder in folders),
            ]
        else:
            candidates = [found] if (found := programs.on_path(word, self._system)) else []
            self.programs += [word] * len(candidates)
        for candidate in filter(self._system.is_executable, candidates):
            self._visit(candidate, depth + 1, sourced=False)


def is_script(path: str, system: System) -> bool:
    return system.head(path, 4) not in (b"\x7fELF", b"")


def only_passes_on(path: str, system: System, depth: int = 0) -> bool:
    """Whether a program is a compiler's own, or a script that does nothing but start one with its words."""
    if not is_script(path, system) or any(kind.owns_script(path, system) for kind in registry.KINDS):
        return True
    inner = _passed_to(path, system) if depth < MAX_DEPTH else None
    return bool(inner and only_passes_on(inner, system, depth + 1))


def takes_words_apart(path: str, system: System, depth: int = 0) -> bool:
    """Whether a script may give its words a meaning of its own, as opposed to handing them all on."""
    text = _script_text(path, False, system)
    if text and depth < MAX_DEPTH and (inner := _passed_to(path, system)):
        return takes_words_apart(inner, system, depth + 1)
    is_shell = not text.startswith("#!") or re.match(r"#!.*\b(ba|da|z|k|a)?sh\b", text)
    return not is_shell or bool(re.search(_WORD_BY_WORD, text))


def _passed_to(script: str, system: System) -> str | None:
    """The program that a script of one plain command starts."""
    body = re.sub(r"(?m)^\s*#.*", "", system.read_text(script)).strip()
    found = re.fullmatch(r"""(?:exec +)?["']?([\w./+-]+)["']?(?: +[\w./+=,-]+| +"\$@")+""", body)
    return programs.resolve(found[1], system) if found else None


def _script_text(path: str, sourced: bool, system: System) -> str:
    if not (sourced or is_script(path, system)):
        return ""
    return without_comments(os.fsdecode(system.head(path, MAX_SCRIPT_BYTES)))
