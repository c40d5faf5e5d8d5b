"""How the shim was called."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.registry import TOOLCHAINS
from crosstool_shim.driver import wrappers
from crosstool_shim.model.preset import Preset
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import environment, programs
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

NVCC_WRAPPER = "shim-nvcc-wrapper"
ROUTERS = ("shim-cc", "shim-c++", NVCC_WRAPPER)
_SHORT_FORMS = {"shim-nvcc": "nvcc", "shim-hipcc": "hipcc"}
_TOOLCHAINS = {name: toolchain for toolchain in TOOLCHAINS for name in toolchain.names}


class Invocation(NamedTuple):
    compiler: str  # one of ROUTERS, or as the caller named it
    words: list[str]
    system: System
    launcher: tuple[str, ...] = ()
    preset: Preset | None = None  # of a generated wrapper
    intercepted_as: str = ""  # the name that the build used, where the interposer has put the shim in front

    @property
    def routed(self) -> bool:
        return self.compiler in ROUTERS

    @property
    def cxx(self) -> bool:
        return self.compiler in ("shim-c++", NVCC_WRAPPER)

    def tool(self, settings: Settings | None) -> Tool:
        """The compiler that was named. A bare `nvcc`, `hipcc` or `icpx` stands for the one in the settings."""
        toolchain = _TOOLCHAINS.get(self.compiler)
        named = settings.text(toolchain.setting) if toolchain and settings else ""
        if toolchain and settings and named and (len(toolchain.names) == 1 or os.path.basename(named) == self.compiler):
            tool = search.find(toolchain, settings)
        elif toolchain and not programs.on_path(self.compiler, self.system):
            tool = search.discover(toolchain, self.system, (self.compiler,))
        else:
            remedy = "Install it, or name it by its full path. `shim --help` lists the shim's own commands."
            path = programs.require(self.compiler, "the command", remedy, self.system)
            tool = Tool(path, "named by the command" if "/" in self.compiler else "named by the command; first on PATH")
        tool = tool._replace(launcher=self.launcher)
        return tool if "/" in self.compiler else programs.with_bare_name(tool, self.system)


def read(words: Sequence[str], system: System, preset: Preset | None = None) -> Invocation:
    """`words` start with the compiler, or with launchers before it."""
    if preset:
        wrappers.adopt_variables(system)
    words = list(words)
    intercepted_as = system.take_variable(environment.INTERCEPTED)
    launcher: list[str] = []
    while words:
        name = os.path.basename(words[0])
        if name == "shim":
            del words[0]
        elif name in programs.ENTRY_POINTS:
            return Invocation(_SHORT_FORMS.get(name, name), words[1:], system, tuple(launcher), preset)
        elif name in programs.CACHES and len(words) > 1 and programs.replaces_caches(system):
            del words[0]
            intercepted_as = intercepted_as and words[0]
        elif name in programs.LAUNCHERS and len(words) > 1 and not words[1].startswith("-") and "=" not in words[1]:
            launcher.append(
                programs.require(words.pop(0), "the command", "Install it, or take it out of the command.", system)
            )
        else:
            compiler = _behind_cache(words[0], system) if programs.replaces_caches(system) else words[0]
            return Invocation(compiler, words[1:], system, tuple(launcher), preset, "" if launcher else intercepted_as)
    raise UserError("no compiler is named. Write, for example: shim nvcc -c kernel.cu", status=2)


def _behind_cache(compiler: str, system: System) -> str:
    """For a link to ccache that is named after a compiler, the compiler that ccache would run."""

    def is_cache(path: str) -> bool:
        return os.path.basename(system.real_path(path)) in programs.CACHES

    if not is_cache(programs.resolve(compiler, system) or ""):
        return compiler
    paths = (f"{folder}/{os.path.basename(compiler)}" for folder in programs.search_path(system))
    return next((path for path in programs.usable(paths, system) if not is_cache(path)), compiler)
