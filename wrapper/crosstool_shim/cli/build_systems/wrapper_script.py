"""Shell scripts that start this installation of the shim with a preset."""

from __future__ import annotations

import functools
import json
import os
import shlex
import subprocess
import sys
import sysconfig

from crosstool_shim.model.preset import Preset
from crosstool_shim.util.own_code import PACKAGE

HEAD = "#!/bin/sh\n# Written by shim. Run it with --explain to see what it does.\n"
#: What the older hook of TensorFlow's and XLA's toolchain fills in, when it uses the wrapper as its template.
_TEMPLATE_LINES = "# toolchain.nvcc: %{nvcc_path}\n# toolchain.host_compiler: %{cpu_compiler}\n"


def single_file(preset: Preset) -> bytes:
    """A wrapper that holds its own preset."""
    hook = _TEMPLATE_LINES if preset.kind == "cuda" else ""
    start = starting_line(preset, '"$0"', "shim-cc")
    return os.fsencode(f"{HEAD}{start}\n{hook}#{json.dumps(preset._asdict())}\n")


def starting_line(preset: Preset, preset_file: str, name: str) -> str:
    """`preset_file` and `name` are in the shell's syntax."""
    start = f'exec {shlex.join(command())} --wrapper {preset_file} "$0" {name} "$@"'
    folder = preset.values.get("cache.dir")
    # The launcher finds its records through this variable alone.
    return f'[ -n "$SHIM_CACHE_DIR" ] || export SHIM_CACHE_DIR={shlex.quote(folder)}\n{start}' if folder else start


@functools.cache
def command() -> list[str]:
    """Starts the shim where there is no environment: through the launcher, if that finds its packages there."""
    launcher = os.path.join(sysconfig.get_path("scripts"), "shim")
    if (
        os.access(launcher, os.X_OK)
        and not subprocess.run([launcher, "--version"], env={}, capture_output=True).returncode
    ):
        return [launcher]
    packages = [os.path.dirname(PACKAGE), *(folder for folder in sys.path if folder.endswith("-packages"))]
    return [sys.executable, "-IS", "-c", f"import sys; sys.path += {packages!a}; import crosstool_shim.__main__"]
