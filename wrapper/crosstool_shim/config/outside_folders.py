"""The base directories outside a checkout, so that a dependency's headers are keyed by content and not by place."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from crosstool_shim.config import installers
from crosstool_shim.model.arguments import Arg, Trait, leaves
from crosstool_shim.model.base_dirs import BUILD, ENVIRONMENT, HEADERS, ROOT, STABLE, BaseDirs, is_within
from crosstool_shim.model.settings import Settings
from crosstool_shim.util.system import System

#: Each costs a search of all that a miss has read. Further folders are keyed by their paths.
MAX_FOLDERS = 32
_SEARCH_OPTIONS = ("-I", "-iquote", "-isystem", "-idirafter", "-cxx-isystem")
_DEVICE_CODE_ALONE = ("-cubin", "-ptx", "-fatbin", "--genco")
#: These stay where they are, and compilers look there unasked.
_SYSTEM_FOLDERS = ("/usr/", "/include/", "/lib/", "/proc/", "/dev/")


def add_to(base_dirs: BaseDirs, args: Sequence[Arg], compiler: str, settings: Settings) -> None:
    """`compiler` is as the caller named it."""
    system, bases = settings.system, dict(base_dirs.bases)
    named = [arg for arg in leaves(args) if arg.has(Trait.PATH | Trait.SYSROOT) and (arg.value or "").startswith("/")]
    paths = [
        *(arg.value or "" for arg in named if arg.is_source or arg.name in (*_SEARCH_OPTIONS, "-include")),
        compiler,
    ]
    maps_paths = settings.switch("cache.map_paths")
    #: The stable name of each folder that an installer will delete.
    temporary: dict[str, str] = {}
    if base_dirs.root and installers.unpacked_source(base_dirs.root) == base_dirs.root:
        temporary[base_dirs.root] = f"{STABLE}/source"
    if build := installers.build_folder(base_dirs.cwd, system):
        bases[BUILD], base_dirs.has_temporary_build = build, True
        # Meson names the sources from its build folder, which lies among them.
        above = os.path.dirname(build)
        temporary[build] = f"{temporary.get(above, above)}/.build" if above == base_dirs.root else f"{STABLE}/build"
    elif staged := installers.staged_build(base_dirs.cwd):
        bases[BUILD] = staged

    # A prefix map for the checkout covers an environment inside it.
    is_mapped = maps_paths or any(arg.name.endswith("-prefix-map") for arg in named)
    for number, folder in enumerate(_environments(paths, base_dirs, system, nested=not is_mapped), 1):
        bases[f"{ENVIRONMENT}{number}>"] = folder
        if maps_paths or installers.build_environment(folder):
            temporary[folder] = f"{STABLE}/python{number if number > 1 else ''}"

    fixed = [*bases.values(), *(arg.value or "" for arg in named if arg.has(Trait.SYSROOT))]
    searched = (arg.value or "" for arg in named if arg.name in _SEARCH_OPTIONS)
    folders = [*_header_folders(searched, fixed, system), *_kernels_folder(args, bases.values())]
    for number, folder in enumerate(dict.fromkeys(folders), 1):
        bases[f"{HEADERS}{number}>"] = folder
        if installers.unpacked_source(folder) == folder:
            temporary.setdefault(folder, f"{STABLE}/source{number if base_dirs.root in temporary else ''}")

    if bases != base_dirs.bases:
        base_dirs.adopt(bases)
    if maps_paths or system.is_under_run():
        # The setting has rules of its own for the root and for a build folder outside it.
        covered = (
            [ROOT, *([] if base_dirs.root and is_within(build, base_dirs.root) else [BUILD])] if maps_paths else []
        )
        wanted = (name for name in reversed(base_dirs.bases) if bases[name] in temporary and name not in covered)
        base_dirs.stable_names = {name: temporary[bases[name]] for name in wanted}


def _environments(paths: Iterable[str], base_dirs: BaseDirs, system: System, *, nested: bool) -> list[str]:
    found = [
        each for each in dict.fromkeys(installers.staged_environments(system)) if _is_apart(each, base_dirs, system)
    ]
    for path in dict.fromkeys(paths):
        if len(found) == MAX_FOLDERS or not path.startswith("/") or any(is_within(path, each) for each in found):
            continue
        is_inside = base_dirs.portable(path) != path
        folder = installers.build_environment(path) or ("" if is_inside and not nested else _prefix_of(path, system))
        if folder and _is_apart(folder, base_dirs, system):
            found.append(folder)
    return found


def _is_apart(folder: str, base_dirs: BaseDirs, system: System) -> bool:
    holds_the_build = any(is_within(each, folder) for each in (base_dirs.cwd, *base_dirs.bases.values()))
    return not (holds_the_build or f"{folder}/".startswith(_SYSTEM_FOLDERS)) and system.is_folder(folder)


def _prefix_of(path: str, system: System) -> str:
    """The Python environment that holds a package's folder, or its own `include`."""
    if "/site-packages/" in path:
        prefix, _, rest = path.partition("/site-packages/")[0].rpartition("/lib")
        return prefix if "/python" in rest else ""
    prefix, found, rest = path.rpartition("/include")
    is_likely = found and (rest.startswith("/python") or not rest.strip("/"))
    return prefix if is_likely and (rest.strip("/") or system.exists(f"{prefix}/pyvenv.cfg")) else ""


def _header_folders(searched: Iterable[str], fixed: Sequence[str], system: System) -> list[str]:
    """The outermost, so that the key shows which folder lies in which."""
    found: list[str] = []
    for path in dict.fromkeys(searched):
        folder = installers.unpacked_source(path) or path.rstrip("/")
        if f"{folder}/".startswith(_SYSTEM_FOLDERS) or any(is_within(folder, each) for each in (*fixed, *found)):
            continue
        if "=" not in folder and not any(is_within(each, folder) for each in fixed) and system.is_folder(folder):
            found = [*(each for each in found if not is_within(each, folder)), folder]
        if len(found) == MAX_FOLDERS:
            break
    return found


def _kernels_folder(args: Sequence[Arg], taken: Iterable[str]) -> list[str]:
    """A JIT framework makes a folder for each kernel, with its source and its device code."""
    if not any(arg.name in _DEVICE_CODE_ALONE for arg in args):
        return []
    folders = {os.path.dirname(arg.value or "") for arg in args if arg.is_source or arg.name == "-o"}
    is_own = len(folders) == 1 and not any(is_within(each, folder) for each in taken for folder in folders)
    return [folder for folder in folders if is_own and folder.startswith("/") and "=" not in folder]
