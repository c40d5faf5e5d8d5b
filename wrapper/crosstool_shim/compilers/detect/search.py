"""Where GPU toolchains are installed: by variables, conda, pip and system packages."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator

from crosstool_shim.compilers.kind import Toolchain
from crosstool_shim.model.settings import KEYS, Settings
from crosstool_shim.util import programs
from crosstool_shim.util.errors import MissingTool
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.system import System

_BIN_FOLDERS = ("bin", "linux/bin", "compiler/latest/bin", "lib/llvm/bin", "llvm/bin")


def find(toolchain: Toolchain, settings: Settings, names: tuple[str, ...] = ()) -> Tool:
    """The setting if there is one, and otherwise the first found. `names` narrows the search."""
    system = settings.system
    if named := settings.text(toolchain.setting):
        origin = settings.origin(toolchain.setting)
        if is_turned_off(toolchain, settings):
            raise MissingTool(f"{toolchain.title} is turned off by {origin}.\n{_remedy(toolchain)}")
        inside = (
            programs.usable(_programs_under(named, (*toolchain.names, *toolchain.other_names)), system)
            if "/" in named
            else iter(())
        )
        return Tool(
            next(inside, None) or programs.require(named, origin, _remedy(toolchain), system), f"set by {origin}"
        )
    return discover(toolchain, system, names)


def is_turned_off(toolchain: Toolchain, settings: Settings) -> bool:
    return settings.text(toolchain.setting).lower() == "off"


def discover(toolchain: Toolchain, system: System, names: tuple[str, ...] = ()) -> Tool:
    names = names or (*toolchain.names, *toolchain.other_names)
    for path, why in _candidates(toolchain, names, system):
        if next(programs.usable([path], system), None):
            return Tool(path, why)
    variables = ", ".join(
        f"${name}" for name in (*toolchain.program_variables, *toolchain.root_variables, "CONDA_PREFIX")
    )
    raise MissingTool(
        f"cannot find {' or '.join(names)}, which {toolchain.title} code needs.\n"
        f"Looked in {variables}, on PATH ({':'.join(programs.search_path(system))}), "
        f"in this Python's packages, and in {', '.join(toolchain.system_roots)}.\n"
        f"{_remedy(toolchain)} To install one: {toolchain.install}"
    )


def _remedy(toolchain: Toolchain) -> str:
    return f"Set {KEYS[toolchain.setting].variable}, or {toolchain.setting} in shim.yaml, to the compiler's path."


def _candidates(toolchain: Toolchain, names: tuple[str, ...], system: System) -> Iterator[tuple[str, str]]:
    for variable in toolchain.program_variables:
        if os.path.basename(path := system.variable(variable)) in names and "/" in path:
            yield path, f"named by ${variable}"
    for variable in toolchain.root_variables:
        if root := system.variable(variable):
            yield from ((path, f"under ${variable}") for path in _programs_under(root, names))
    yield from ((f"{folder}/{name}", "first on PATH") for name in names for folder in programs.search_path(system))
    for root, why in roots(toolchain, system):
        yield from ((path, why) for path in _programs_under(root, names))


def roots(toolchain: Toolchain, system: System) -> Iterator[tuple[str, str]]:
    if conda := system.variable("CONDA_PREFIX"):
        yield conda, "in the conda environment"
    yield sys.prefix, "in the shim's Python environment"
    packages = [folder for folder in sys.path if folder.endswith("-packages")]
    for prefix in filter(None, (system.variable("VIRTUAL_ENV"), conda)):
        packages += expand(f"{prefix}/lib/python3*/site-packages", system)
    for folder in packages:
        yield from (
            (root, "from a pip wheel")
            for wheel in toolchain.wheel_roots
            for root in expand(f"{folder}/{wheel}", system)
        )
    yield from (
        (root, "in a usual system folder") for pattern in toolchain.system_roots for root in expand(pattern, system)
    )


def _programs_under(root: str, names: tuple[str, ...]) -> list[str]:
    return [f"{root}/{folder}/{name}" for name in names for folder in _BIN_FOLDERS] + [f"{root}/{names[0]}"]


def expand(pattern: str, system: System) -> list[str]:
    """The paths that match, the highest version first."""
    head, star, tail = pattern.partition("*")
    if not star:
        return [pattern]
    folder, start = os.path.split(head)
    names = [name for name in system.listing(folder) if name.startswith(start)]
    names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)], reverse=True)
    return [path for name in names for path in expand(f"{folder}/{name}{tail}", system)]
