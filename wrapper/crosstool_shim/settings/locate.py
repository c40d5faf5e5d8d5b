"""Finding the settings files and the project's root."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from crosstool_shim.errors import UserError
from crosstool_shim.places import is_within
from crosstool_shim.system import environment, files, runfiles

TRUST = "SHIM_TRUST"
#: A file saved under a near name must not be passed over in silence.
NAMES = ("shim.yaml", "shim.yml", "Shim.yaml", "SHIM.YAML", "shim.YAML")
_ROOT_MARKERS = (".git", ".hg", ".jj", ".svn", "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def data_folder(name: str) -> str:
    """In a wheel it is inside the package, and in a checkout at the top."""
    installed = os.path.join(PACKAGE, name)
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(os.path.dirname(PACKAGE)), name)


def built_in_folder() -> str:
    return data_folder("flag_rules")


def built_in_files(wrapper_kind: str = "") -> list[str]:
    """A wrapper's packs come first, so that the others repair what they add."""
    folder = built_in_folder()
    packs = ["crosstool/private-flags.yaml", f"crosstool/{wrapper_kind}.yaml"] if wrapper_kind else []
    return [os.path.join(folder, name) for name in (*packs, *files.listing(folder)) if name.endswith(".yaml")]


def user_file() -> str | None:
    folder = environment.xdg_folder("XDG_CONFIG_HOME", ".config")
    return _file_in(folder) if folder else None


def project_file(starts: Sequence[str]) -> str | None:
    if named := os.environ.get("SHIM_CONFIG"):
        path = _file_in(named) if os.path.isdir(named) else named if os.path.exists(named) else runfiles.locate(named)
        if not path:
            raise UserError(f"SHIM_CONFIG names {named}, and there is no settings file there. Correct it or unset it.")
        return os.path.abspath(path)
    for folder in upward(starts):
        if found := _file_in(folder):
            _check_owner(found)
            return found
    return None


def marked_root(starts: Sequence[str]) -> tuple[str, str]:
    """The nearest version-control or Bazel root, and the marker that shows it."""
    for folder in upward(starts):
        for marker in _ROOT_MARKERS:
            if os.access(f"{folder}/{marker}", os.F_OK):
                return folder, marker
    return "", ""


def upward(starts: Sequence[str]) -> Iterator[str]:
    seen = set()
    for folder in starts:
        while folder not in seen:
            seen.add(folder)
            yield folder
            folder = os.path.dirname(folder)


def _file_in(folder: str) -> str | None:
    found = [path for name in NAMES if os.access(path := os.path.join(folder, name), os.F_OK, follow_symlinks=False)]
    if len(found) > 1 and len({os.lstat(path).st_ino for path in found}) > 1:
        raise UserError(f"both {found[0]} and {found[1]} exist. Keep one.")
    return found[0] if found else None


def _check_owner(path: str) -> None:
    """Settings choose the programs that run, so anyone who can plant a file in /tmp could run code as us."""
    owners = {os.lstat(each).st_uid for each in (path, os.path.realpath(path)) if os.path.lexists(each)}
    strangers = owners - {0, os.geteuid()}
    if not strangers:
        return
    for trusted in filter(None, os.environ.get(TRUST, "").split(":")):
        if trusted.lower() in ("1", "true", "yes", "on", "*") or is_within(path, os.path.realpath(trusted)):
            return
    raise UserError(
        f"{path} belongs to another user (uid {min(strangers)}), and settings can run programs.\n"
        f"If you trust it, set {TRUST}={os.path.dirname(path)}"
    )
