"""The inputs that a linker script names. The linker reads any text file as one, whatever its suffix."""

from __future__ import annotations

import os
import re

from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

MAX_BYTES = 1 << 20
_TOKEN = r'/\*(?s:.)*?\*/|"[^"]*"|[()]|[^\s,;()"]+'
_NAMING_INPUTS = ("INPUT", "GROUP", "AS_NEEDED", "STARTUP")


class LinkerScript(NamedTuple):
    inputs: list[str]  # paths, and libraries as -lNAME
    folders: list[str]


def read(path: str, system: System) -> LinkerScript | None:
    """None for an object, an archive or a library."""
    start = system.head(path, 64)
    if b"\0" in start or start.startswith((b"!<arch>\n", b"!<thin>\n")):
        return None
    script = LinkerScript([], [])
    commands: list[str] = []  # those whose brackets are open
    tokens = [each for each in re.findall(_TOKEN, os.fsdecode(system.head(path, MAX_BYTES))) if each[:2] != "/*"]
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == "(":
            commands.append(before)
        elif token == ")":
            del commands[-1:]
        elif before == "INCLUDE" or (commands and commands[-1] in _NAMING_INPUTS and after != "("):
            script.inputs.append(token.strip('"'))
        elif commands[-1:] == ["SEARCH_DIR"]:
            script.folders.append(token.strip('"').removeprefix("="))
    return script
