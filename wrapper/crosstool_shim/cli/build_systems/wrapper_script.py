"""Writes a wrapper that holds the toolchain and the settings in force."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence

from crosstool_shim.model.preset import Preset
from crosstool_shim.util.own_code import PACKAGE

#: Older kernels cut a `#!` line here.
_MAX_INTERPRETER_LINE = 127


def script(preset: Preset, name: str = "shim-cc", notes: Sequence[str] = ()) -> bytes:
    line = f"#!{sys.executable} -IS"
    if re.search(r"\s", sys.executable) or len(os.fsencode(line)) > _MAX_INTERPRETER_LINE:
        # The shell reads the second line as a command, and Python as a string.
        line = f"#!/bin/sh\n'''exec' {shlex.quote(sys.executable)} -IS \"$0\" \"$@\"\n'''"
    packages = [os.path.dirname(PACKAGE), *(folder for folder in sys.path if folder.endswith("-packages"))]
    lines = [
        line,
        "# Written by shim. Run it with --explain to see what it does.",
        *(f"# {note}" for note in notes),
        "import sys",
        f"sys.path += {list(dict.fromkeys(packages))!a}",
        "from crosstool_shim.wrapper_entry import main",
        f"main({json.dumps(preset._asdict())!a}, {name!a})",
    ]
    return os.fsencode("\n".join(lines) + "\n")
