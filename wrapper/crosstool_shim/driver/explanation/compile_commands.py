"""A source's commands, from a compile_commands.json."""

from __future__ import annotations

import glob
import json
import os
import re
import shlex

from crosstool_shim.config import locate
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple

NAME = "compile_commands.json"
MAX_BYTES = 1 << 30
_DAMAGE = (KeyError, TypeError, ValueError, AttributeError, RecursionError)
_BUILD_FOLDERS = ("build*", "build*/*", "cmake-build*", "out", "out/build/*", "")


class CompileCommand(NamedTuple):
    folder: str
    words: list[str]
    env: dict[str, str]


def entries_for(source: str, named: str | None) -> list[CompileCommand]:
    """By its path, or else by the end of one."""
    if not (path := find(named, os.path.dirname(os.path.abspath(source)))):
        raise UserError(
            f"{source} is a source, and there is no {NAME} here, above or in a build folder.\n"
            "Name one by -p FOLDER. CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON."
        )
    by_file: dict[str, list[tuple[str, Any]]] = {}
    try:
        for record in _read(path):
            folder = os.path.join(os.path.dirname(path), record["directory"])
            by_file.setdefault(os.path.normpath(os.path.join(folder, record["file"])), []).append((folder, record))
        alike = [file for file in by_file if os.path.basename(file) == os.path.basename(source)]
        matches = [file for file in alike if os.path.realpath(file) == os.path.realpath(source)]
        ends = [file for file in alike if file.endswith("/" + os.path.normpath(source))]
        if not matches and len(ends) > 1:
            raise UserError(f"{source} could be {' or '.join(ends[:5])}. Give more of its path.")
        found = [_entry(folder, _words(record)) for file in matches or ends for folder, record in by_file[file]]
    except _DAMAGE as error:
        raise _no_database(path, error) from None
    if not found:
        hint = f"Did you mean {alike[0]}?" if alike else "Name a source that the build compiles, or another file by -p."
        raise UserError(f"{path} has no entry for {source}. {hint}")
    return found


def all_in(path: str) -> list[CompileCommand]:
    try:
        return [_entry(os.path.join(os.path.dirname(path), each["directory"]), _words(each)) for each in _read(path)]
    except _DAMAGE as error:
        raise _no_database(path, error) from None


def _no_database(path: str, error: Exception) -> UserError:
    return UserError(f"{path} is no compilation database ({error!r}). Have the build system write it again.")


def _entry(folder: str, words: list[str]) -> CompileCommand:
    """Some generators write what a shell would run: `cd DIR && NAME=VALUE compiler ...`."""
    env = {}
    while len(words) > 1:
        if words[0] == "cd" and words[2:3] in (["&&"], [";"]):
            folder, words = os.path.join(folder, words[1]), words[3:]
        elif assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.S):
            env[assignment[1]], words = assignment[2], words[1:]
        elif os.path.basename(words[0]) == "env":
            words = words[1:]
        else:
            break
    return CompileCommand(folder, words, env)


def _words(record: Any) -> list[str]:
    words = record.get("arguments") or shlex.split(record["command"])
    if not (isinstance(words, list) and words and all(isinstance(word, str) and "\0" not in word for word in words)):
        raise ValueError("a command is empty or is not text")
    return words


def find(named: str | None, *starts: str) -> str:
    """Empty if there is none. A build folder's comes first, since the one above it may be our own."""
    if named:
        return os.path.abspath(os.path.join(named, NAME) if os.path.isdir(named) else named)
    for folder in locate.upward([os.getcwd(), *starts]):
        for pattern in _BUILD_FOLDERS:
            if found := glob.glob(os.path.join(glob.escape(folder), pattern, NAME)):
                return max(found, key=lambda path: os.lstat(path).st_mtime)
    return ""


def _read(path: str) -> Any:
    try:
        if os.path.getsize(path) > MAX_BYTES or not os.path.isfile(path):
            raise UserError(f"{path} is larger than 1 GiB, or is not a regular file. Is this the right one?")
        with open(path, "rb") as file:
            return json.load(file)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Name the build's folder by -p.") from None
