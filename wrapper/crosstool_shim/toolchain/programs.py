"""Finding a program without finding ourselves."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator

from crosstool_shim.errors import MissingTool
from crosstool_shim.system import environment, files, runfiles
from crosstool_shim.tuples import NamedTuple

ENTRY_POINTS = ("shim", "shim-cc", "shim-c++", "shim-nvcc", "shim-hipcc")
#: Launchers that leave the result as it is, so that the cache can stand in front of them.
TRANSPARENT_LAUNCHERS = ("distcc", "icecc", "nice", "ionice", "nohup")
LAUNCHERS = ("ccache", "sccache", "buildcache", "env", "time", *TRANSPARENT_LAUNCHERS)


class Tool(NamedTuple):
    path: str
    why: str
    launcher: tuple[str, ...] = ()
    called: str = ""  # the bare name, where the caller gave one and PATH leads it here

    @property
    def argv(self) -> list[str]:
        return [*self.launcher, self.path]


def is_shim(path: str) -> bool:
    real = os.path.realpath(path)
    return os.path.basename(real) in (*ENTRY_POINTS, "shim-python") or real == os.path.realpath(sys.argv[0])


def first_on_path(name: str) -> str | None:
    """What a shell would run, the shim included."""
    return next(filter(files.is_executable, (f"{folder}/{name}" for folder in search_path())), None)


def is_shadowed_by_shim(name: str) -> bool:
    first = first_on_path(name)
    return first is not None and is_shim(first)


def search_path() -> list[str]:
    return list(dict.fromkeys(folder or "." for folder in os.environ.get("PATH", os.defpath).split(":")))


def on_path(name: str, first: Iterable[str] = ()) -> str | None:
    return next(usable(f"{folder}/{name}" for folder in (*first, *search_path())), None)


def usable(paths: Iterable[str]) -> Iterator[str]:
    """Leaves out the shim, and a compiler that an enclosing shim is running: that one has called us."""
    active = environment.active_compilers()
    return (path for path in paths if files.is_executable(path) and path not in active and not is_shim(path))


def resolve(name: str) -> str | None:
    """A path that leads to the shim, or back into a running compiler, stands for the next one of its name."""
    if "/" not in name:
        return on_path(name)
    return next(usable([name]), None) or (on_path(os.path.basename(name)) if files.is_executable(name) else None)


def require(name: str, named_by: str, remedy: str) -> str:
    found = resolve(name) or (runfiles.locate(name) if "/" in name else None)
    if found:
        return found
    if "/" in name and not files.is_executable(name):
        state = (
            "is a folder" if os.path.isdir(name) else "is not executable" if os.path.exists(name) else "does not exist"
        )
        raise MissingTool(f"{name}, named by {named_by}, {state}.\n{remedy}")
    if "/" in name:
        raise MissingTool(f"{name}, named by {named_by}, leads back to the shim, and PATH has no other.\n{remedy}")
    raise MissingTool(f"cannot find {name}, named by {named_by}.\nLooked on PATH: {':'.join(search_path())}\n{remedy}")


def without_launcher(text: str) -> str:
    """`ccache g++`, as build systems make from CC, to `g++`."""
    words = text.split()
    if len(words) > 1 and not os.path.exists(text) and os.path.basename(words[0]) in (*LAUNCHERS, "shim"):
        return words[-1]
    return text


def with_bare_name(tool: Tool) -> Tool:
    """gcc prints the name that it was called by, and finds its parts by it, so it must lead to the same file."""
    name = os.path.basename(tool.path)
    return tool._replace(called=name) if not tool.launcher and first_on_path(name) == tool.path else tool
