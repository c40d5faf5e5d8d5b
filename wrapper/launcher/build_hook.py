"""Builds the launcher into the wheel, under each program's name. With no C compiler, those are Python scripts."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = ("shim", "shim-cc", "shim-c++", "shim-nvcc", "shim-hipcc")
SCRIPT = "#!python\nfrom crosstool_shim.entry import shim\n\nshim()\n"


class LauncherHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = Path(tempfile.mkdtemp())
        program = self._folder / "launcher"
        if self._compile(program):
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        else:
            self.app.display_warning("No C compiler built the launcher, so cache hits will start Python.")
            program.write_text(SCRIPT)
            program.chmod(0o755)
        for name in PROGRAMS:
            build_data["shared_scripts"][shutil.copy(program, str(self._folder / name))] = name

    def _compile(self, program: Path) -> bool:
        # $CC, if it is set, is the only choice, unless it is the shim that we are about to replace.
        named = [] if "shim" in os.environ.get("CC", "") else os.environ.get("CC", "").split()
        source = Path(__file__).with_name("launcher.c")
        for compiler in [named] if named else [["cc"], ["gcc"], ["clang"]]:
            try:
                subprocess.run([*compiler, "-O2", source, "-o", program, "-ldl"], check=True, capture_output=True)
            except (OSError, subprocess.CalledProcessError):
                continue
            return program.exists()
        return False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)
