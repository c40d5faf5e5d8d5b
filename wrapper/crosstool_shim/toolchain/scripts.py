"""What a script in front of a compiler may run and read, judged from its text without running it."""

from __future__ import annotations

import os
import re

from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import programs

MAX_DEPTH = 4
MAX_SCRIPT_BYTES = 1 << 20
#: These differ from call to call without changing what a compiler does. PATH is checked through its programs.
_VOLATILE = re.compile(r"PWD|OLDPWD|SHLVL|PATH|TMPDIR|TMP|TEMP|RANDOM|MAKEFLAGS|MAKELEVEL|MFLAGS|SHIM_\w+|_")
_WORD_BY_WORD = r"""\$\{[@*][^}]|\b(?:shift|getopts)\b|\bfor +\w+ *(?:[;\n]|do\b|in +"?\$\{?[@*])|\("?\$\{?@"""
_READ_BY_SCRIPT = re.compile(r"""(?:^\s*\.|[;&|]\s*\.|\bsource|\bcat|(?<!<)<|\bopen\()\s*["']?([^\s"';)|&]+)""", re.M)


class Reach:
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
        self.variables.update(name for name in variables_named(text) if not _VOLATILE.fullmatch(name))
        folders = dict.fromkeys((os.path.dirname(path), os.path.dirname(self._system.real_path(path))))
        expanded = f"{text}\n{self._expanded(text)}"
        for word in dict.fromkeys(re.findall(r"[\w./+~@-]+", expanded)):
            self._follow(word.removeprefix("-"), list(folders), depth)
        unquoted = re.sub(r"""\$\(dirname [^)]*\)|["']""", "", expanded)
        for word in dict.fromkeys(_READ_BY_SCRIPT.findall(unquoted)):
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


def variables_named(text: str) -> list[str]:
    """An interpreter copies its whole environment, so only a script's text shows which variables it reads."""
    capitals = re.findall(r"\b[A-Z_][A-Z0-9_]+\b", text)
    others = re.findall(r"(?:\$\{?[!#]?|(?:env|ENV)\w*\W{1,2}(?:get\W\W)?)([A-Za-z_]\w*)", text)
    return list(dict.fromkeys([*capitals, *others]))


def without_comments(text: str) -> str:
    """A launcher may have a binary after its first lines, which goes too."""
    return re.sub(r"(?m)^\s*#(?!!).*", "", text.partition("\0")[0])


def is_script(path: str, system: System) -> bool:
    return system.head(path, 4) not in (b"\x7fELF", b"")


def is_stock_hipcc(path: str, system: System) -> bool:
    """ROCm's own Perl script, as opposed to someone's script in front of it."""
    real = system.real_path(path)
    return "hip" in os.path.basename(real) and system.is_file(os.path.join(os.path.dirname(real), "hipvars.pm"))


def only_passes_on(path: str, system: System, depth: int = 0) -> bool:
    """Whether a program is a compiler's own, or a script that does nothing but start one with its words."""
    if not is_script(path, system) or is_stock_hipcc(path, system):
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
