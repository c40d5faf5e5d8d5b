"""Finding the settings files and the project's root."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from crosstool_shim.config import installers
from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.util import environment, runfiles
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.own_code import PACKAGE
from crosstool_shim.util.system import System

TRUST = "SHIM_TRUST"
#: A file saved under a near name must not be passed over in silence.
NAMES = ("shim.yaml", "shim.yml", "Shim.yaml", "SHIM.YAML", "shim.YAML")
_ROOT_MARKERS = (".git", ".hg", ".jj", ".svn", "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")

_PACKAGE_MARKERS = ("pyproject.toml", "setup.py")
_IS_INSTALLED = os.path.isdir(f"{PACKAGE}/flag_rules")


def data_folder(name: str) -> str:
    """In a wheel it is inside the package, and in a checkout at the top."""
    installed = os.path.join(PACKAGE, name)
    return installed if _IS_INSTALLED else os.path.join(os.path.dirname(os.path.dirname(PACKAGE)), name)


def built_in_folder() -> str:
    return data_folder("flag_rules")


def built_in_files(wrapper_kind: str, system: System) -> list[str]:
    """A wrapper's packs come first, so that the others repair what they add."""
    folder = built_in_folder()
    packs = ["crosstool/private-flags.yaml", f"crosstool/{wrapper_kind}.yaml"] if wrapper_kind else []
    return [os.path.join(folder, name) for name in (*packs, *system.listing(folder)) if name.endswith(".yaml")]


def xdg_folder(variable: str, fallback: str, system: System) -> str | None:
    """The shim's folder under an XDG base folder. None without a home, as under Bazel.

    Some builds give their steps a new home each time, so that of `shim run` comes first.
    """
    base = system.variable(variable)
    if not os.path.isabs(base):
        home = system.variable(environment.RUN_HOME) or system.variable("HOME")
        if not home:
            return None
        base = os.path.join(home, fallback)
    return os.path.join(base, "shim")


def user_file(system: System) -> str | None:
    folder = xdg_folder("XDG_CONFIG_HOME", ".config", system)
    return _file_in(folder, system) if folder else None


def project_file(starts: Sequence[str], system: System) -> str | None:
    if named := system.variable("SHIM_CONFIG"):
        path = (
            _file_in(named, system)
            if system.is_folder(named)
            else named
            if system.exists(named)
            else runfiles.locate(named, system)
        )
        if not path:
            raise UserError(f"SHIM_CONFIG names {named}, and there is no settings file there. Correct it or unset it.")
        return os.path.abspath(path)
    for folder in upward(starts):
        if found := _file_in(folder, system):
            _check_owner(found, system)
            return found
    return None


def root(starts: Sequence[str], settings_file: str | None, system: System) -> tuple[str, str]:
    """The project's root, and what shows it. Both are empty if there is none."""
    copies = (installers.unpacked_source(start) or installers.staged_source(start, system) for start in starts)
    if unpacked := next(filter(None, copies), ""):
        return unpacked, "an installer unpacked a package there"
    if settings_file:
        return os.path.dirname(settings_file), f"it holds {os.path.basename(settings_file)}"
    may_be_package = system.is_under_run() or installers.build_folder(starts[0], system)
    for markers in (_ROOT_MARKERS, _PACKAGE_MARKERS if may_be_package else ()):
        for folder in upward(starts):
            for marker in markers:
                if system.exists(f"{folder}/{marker}"):
                    return folder, f"it holds {marker}"
    return "", ""


def upward(starts: Sequence[str]) -> Iterator[str]:
    seen = set()
    for folder in starts:
        while folder not in seen:
            seen.add(folder)
            yield folder
            folder = os.path.dirname(folder)


def _file_in(folder: str, system: System) -> str | None:
    found = [path for name in NAMES if system.lexists(path := os.path.join(folder, name))]
    if len(found) > 1 and any(system.same_files(found)):
        raise UserError(f"both {found[0]} and {found[1]} exist. Keep one.")
    return found[0] if found else None


def _check_owner(path: str, system: System) -> None:
    """Settings choose the programs that run, so anyone who can plant a file in /tmp could run code as us."""
    statuses = (system.status(each, follow=False) for each in (path, system.real_path(path)))
    owners = {status.st_uid for status in statuses if status}
    strangers = owners - {0, os.geteuid()}
    if not strangers:
        return
    for trusted in filter(None, system.variable(TRUST).split(":")):
        if trusted.lower() in ("1", "true", "yes", "on", "*") or is_within(path, system.real_path(trusted)):
            return
    raise UserError(
        f"{path} belongs to another user (uid {min(strangers)}), and settings can run programs.\n"
        f"If you trust it, set {TRUST}={os.path.dirname(path)}"
    )
