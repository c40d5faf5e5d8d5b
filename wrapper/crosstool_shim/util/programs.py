"""Finding a program without finding ourselves."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator

from crosstool_shim.util import environment, runfiles
from crosstool_shim.util.errors import MissingTool
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

ENTRY_POINTS = ("shim", "shim-cc", "shim-c++", "shim-nvcc", "shim-hipcc", "shim-nvcc-wrapper")
#: Launchers that leave the result as it is, so that the cache can stand in front of them.
TRANSPARENT_LAUNCHERS = ("distcc", "icecc", "nice", "ionice", "nohup")
CACHES = ("ccache", "sccache")
LAUNCHERS = (*CACHES, "buildcache", "env", "time", *TRANSPARENT_LAUNCHERS)


class Tool(NamedTuple):
    path: str
    why: str
    launcher: tuple[str, ...] = ()
    called: str = ""  # the bare name, where the caller gave one and PATH leads it here

    @property
    def argv(self) -> list[str]:
        return [*self.launcher, self.path]


def is_shim(path: str, system: System) -> bool:
    real = system.real_path(path)
    return os.path.basename(real) in (*ENTRY_POINTS, "shim-python") or real == system.real_path(sys.argv[0])


def first_on_path(name: str, system: System) -> str | None:
    """What a shell would run, the shim included."""
    return next(filter(system.is_executable, (f"{folder}/{name}" for folder in search_path(system))), None)


def is_shadowed_by_shim(name: str, system: System) -> bool:
    first = first_on_path(name, system)
    return first is not None and is_shim(first, system)


def search_path(system: System) -> list[str]:
    return list(dict.fromkeys(folder or "." for folder in system.variable("PATH", os.defpath).split(":")))


def on_path(name: str, system: System, first: Iterable[str] = ()) -> str | None:
    return next(usable((f"{folder}/{name}" for folder in (*first, *search_path(system))), system), None)


def usable(paths: Iterable[str], system: System) -> Iterator[str]:
    """Leaves out the shim, and a compiler that an enclosing shim is running: that one has called us."""
    active = [*system.active_compilers(), *environment.compilers_in(system.variable(environment.WRAPPERS))]
    return (path for path in paths if system.is_executable(path) and path not in active and not is_shim(path, system))


def resolve(name: str, system: System) -> str | None:
    """A path that leads to the shim, or back into a running compiler, stands for the next one of its name."""
    if "/" not in name:
        return on_path(name, system)
    return next(usable([name], system), None) or (
        on_path(os.path.basename(name), system) if system.is_executable(name) else None
    )


def require(name: str, named_by: str, remedy: str, system: System) -> str:
    found = resolve(name, system) or (runfiles.locate(name, system) if "/" in name else None)
    if found:
        return found
    if "/" in name and not system.is_executable(name):
        state = (
            "is a folder"
            if system.is_folder(name)
            else "is not executable"
            if system.exists(name)
            else "does not exist"
        )
        raise MissingTool(f"{name}, named by {named_by}, {state}.\n{remedy}")
    if "/" in name:
        raise MissingTool(f"{name}, named by {named_by}, leads back to the shim, and PATH has no other.\n{remedy}")
    raise MissingTool(
        f"cannot find {name}, named by {named_by}.\nLooked on PATH: {':'.join(search_path(system))}\n{remedy}"
    )


def without_launcher(text: str, system: System) -> str:
    """`ccache g++`, as build systems make from CC, to `g++`."""
    words = text.split()
    if len(words) > 1 and not system.exists(text) and os.path.basename(words[0]) in (*LAUNCHERS, "shim"):
        return words[-1]
    return text


def with_bare_name(tool: Tool, system: System) -> Tool:
    """gcc prints the name that it was called by, and finds its parts by it, so it must lead to the same file."""
    name = os.path.basename(tool.path)
    return tool._replace(called=name) if not tool.launcher and first_on_path(name, system) == tool.path else tool


def replaces_caches(system: System) -> bool:
    """Builds find ccache by themselves, and `shim run` asks for our cache. One that leads on to distcc stays."""
    return system.is_under_run() and not system.variable("CCACHE_PREFIX")
