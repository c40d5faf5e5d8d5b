"""Writes a wrapper that holds the toolchain and the settings in force."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any

from crosstool_shim.args import gcc_parser
from crosstool_shim.args.job import Job
from crosstool_shim.backends import choose
from crosstool_shim.context import Context
from crosstool_shim.settings import locate, model, redaction
from crosstool_shim.settings.model import Settings
from crosstool_shim.settings.preset import Preset
from crosstool_shim.system import files
from crosstool_shim.toolchain.programs import Tool

#: Older kernels cut a `#!` line here.
_MAX_INTERPRETER_LINE = 127


def preset_of(kind: str, settings: Settings, tools: dict[str, Tool], *, sealed: bool) -> Preset:
    """`tools` holds the GPU compilers, by their settings' names."""
    values: dict[str, Any] = {
        name: value for name, (value, origin) in settings.values.items() if origin == model.KEYS[name].variable
    }
    values.update({name: os.path.abspath(tool.path) for name, tool in tools.items()})
    context = Context(settings)
    host = choose.for_host(context, cxx=False).tool.path
    if "toolchain.nvcc" in tools:
        cuda = choose.for_tool(tools["toolchain.nvcc"], context, routed=True)
        host = cuda.host_path(Job(gcc_parser.parse(["a.cu"]))) if cuda.kind == "nvcc" else host
    values.update({"toolchain.host_compiler": os.path.abspath(host), "cache.dir": settings.text("cache.dir")})
    texts = [(path, os.fsdecode(redaction.without_secrets(files.read(path), path))) for path in settings.files]
    return Preset(kind, values, texts, sealed, os.environ.get("HOME", ""))


def script(preset: Preset, name: str = "shim-cc", notes: Sequence[str] = ()) -> bytes:
    line = f"#!{sys.executable} -IS"
    if re.search(r"\s", sys.executable) or len(os.fsencode(line)) > _MAX_INTERPRETER_LINE:
        # The shell reads the second line as a command, and Python as a string.
        line = f"#!/bin/sh\n'''exec' {shlex.quote(sys.executable)} -IS \"$0\" \"$@\"\n'''"
    packages = [os.path.dirname(locate.PACKAGE), *(folder for folder in sys.path if folder.endswith("-packages"))]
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
