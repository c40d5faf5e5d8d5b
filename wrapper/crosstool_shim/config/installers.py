"""The folders with random names that pip, uv, conda and their kin build in, and delete afterwards."""

from __future__ import annotations

import os
import re

from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.util.system import System

#: Each matches the start of a path, up to the end of the folder.
_UNPACKED_SOURCE = (
    r".*?/(?:pip-req-build-\w+|(?:pip-(?:install|wheel|download)|build-via-sdist)-\w+/[^/]+"
    r"|\.tmp\w{6}/[^/]+-\d[^/]*|sdists-v\d+/(?!\.tmp).+?/src)(?![^/])"
)
_BUILD_ENVIRONMENT = r".*?/(?:(?:pip-)?build-env-\w+|builds-v\d+/\.tmp\w+)(?![^/])"
_BUILD_FOLDER = r".*?/(?:tmp\w{8}\.build-temp|\.mesonpy-\w{8})(?![^/])"
_SPACK_SOURCE, _SPACK_BUILD = r".*?/spack-src(?![^/])", r".*?/spack-build-\w{7}(?![^/])"
#: Anyone may name a folder so, and scikit-build-core is told by the file that it leaves there.
_SCIKIT_BUILD_FOLDER, _SCIKIT_BUILD_MARK = r".*/tmp\w{8}/build(?![^/])", ".skbuild-info.json"


def unpacked_source(path: str) -> str:
    """The copy of a package's sources that holds `path`. Empty if there is none, here and below."""
    return _start(_UNPACKED_SOURCE, path) if "pip-" in path or "sdist" in path or "/.tmp" in path else ""


def staged_source(path: str, system: System) -> str:
    """Likewise for conda's builders and Spack. Those map paths as they see fit, so their folders keep their names."""
    work = system.variable("SRC_DIR") if system.switched_on("CONDA_BUILD") else ""
    if work.startswith("/") and is_within(path, work):
        return work.rstrip("/")
    return _start(_SPACK_SOURCE, path) if "/spack-src" in path else ""


def staged_build(path: str) -> str:
    return _start(_SPACK_BUILD, path) if "/spack-build-" in path else ""


def staged_environments(system: System) -> list[str]:
    """The prefix of conda's compilers, and that of the libraries."""
    names = ("BUILD_PREFIX", "PREFIX") if system.switched_on("CONDA_BUILD") else ()
    return [folder.rstrip("/") for folder in map(system.variable, names) if folder.startswith("/")]


def build_environment(path: str) -> str:
    return _start(_BUILD_ENVIRONMENT, path) if "/build" in path or "-build" in path else ""


def build_folder(path: str, system: System) -> str:
    if "build" not in path and ".mesonpy-" not in path:
        return ""
    found = _start(_SCIKIT_BUILD_FOLDER, path)
    return found if found and system.exists(os.path.join(found, _SCIKIT_BUILD_MARK)) else _start(_BUILD_FOLDER, path)


def _start(pattern: str, path: str) -> str:
    found = re.match(pattern, path)
    return found[0] if found else ""
