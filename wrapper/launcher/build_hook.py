"""Builds the launcher, under each program's name, and the preloaded libraries into the wheel.

With no C compiler the programs are Python scripts, and each library is built at its first use.
"""

from __future__ import annotations

import os
import runpy
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = ("shim", "shim-cc", "shim-c++", "shim-nvcc", "shim-hipcc", "shim-nvcc-wrapper")
HERE = Path(__file__).parent
OBSERVER = HERE.parent / "crosstool_shim/execution/observer"


class LauncherHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = Path(tempfile.mkdtemp())
        script = self._folder / "shim-python"
        script.write_text((HERE / "start.py").read_text())
        script.chmod(0o755)
        program = self._folder / "launcher"
        if _compile([["-O2", str(HERE / "launcher.c"), "-o", str(program), "-ldl"]]) and program.exists():
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")
            self._add_libraries(build_data, in_place=version == "editable")
        else:
            self.app.display_warning("No C compiler built the launcher, so cache hits will start Python.")
            program = script
        build_data["shared_scripts"][str(script)] = script.name
        for name in PROGRAMS:
            build_data["shared_scripts"][shutil.copy(program, str(self._folder / name))] = name

    def _add_libraries(self, build_data: dict[str, Any], *, in_place: bool) -> None:
        building = runpy.run_path(str(OBSERVER / "building.py"))
        for name in building["SOURCES"]:
            library = self._folder / building["library_name"](name)
            if not _compile(building["arguments"](str(library), name)):
                self.app.display_warning(f"The {name} was not built. That is tried again at its first use.")
            elif in_place:
                for old in OBSERVER.glob(f"shim-{name}-*.so"):
                    old.unlink()
                shutil.copy(library, OBSERVER)
            else:
                build_data["force_include"][str(library)] = f"crosstool_shim/execution/observer/{library.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)


def _compile(choices: list[list[str]]) -> bool:
    # $CC, if it is set, is the only compiler, unless it is the shim that we are about to replace.
    named = [] if "shim" in os.environ.get("CC", "") else os.environ.get("CC", "").split()
    for compiler in [named] if named else [["cc"], ["gcc"], ["clang"]]:
        for words in choices:
            try:
                subprocess.run([*compiler, *words], check=True, capture_output=True)
            except (OSError, subprocess.CalledProcessError):
                continue
            return True
    return False
