"""The environment as the caller gave it."""

from __future__ import annotations

import os

#: The compilers that enclosing shims are running, separated by colons.
ACTIVE = "SHIM_ACTIVE"


def undo_locale_coercion() -> None:
    """Python sets LC_CTYPE when it starts in the C locale, which would change the quotes in gcc's messages."""
    if os.environ.get("LC_CTYPE") not in ("C.UTF-8", "C.utf8", "UTF-8"):
        return
    try:
        with open("/proc/self/environ", "rb") as file:
            given = [entry for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
    except OSError:
        return
    if given:
        os.environb[b"LC_CTYPE"] = given[0].partition(b"=")[2]
    else:
        del os.environ["LC_CTYPE"]


def switched_on(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() not in ("", "0", "false", "no", "off")


def active_compilers() -> list[str]:
    return [path for path in os.environ.get(ACTIVE, "").split(":") if path]


def for_child(program: str, overrides: dict[str, str] | None = None) -> dict[str, str]:
    """The environment of a tool that we start. A shim that it calls in turn sees that it is nested."""
    # Copied as bytes, which a witness does not take for reading each variable.
    inherited = {os.fsdecode(name): os.fsdecode(value) for name, value in os.environb.items()}
    return {**inherited, ACTIVE: ":".join([*active_compilers(), program]), **(overrides or {})}


class Defaults:
    """Sets the variables that are unset, for a while: the tools that we start must not see them."""

    def __init__(self, **values: str) -> None:
        self._added = {name: value for name, value in values.items() if name not in os.environ}

    def __enter__(self) -> None:
        os.environ.update(self._added)

    def __exit__(self, *_: object) -> None:
        for name in self._added:
            del os.environ[name]


def xdg_folder(variable: str, fallback: str) -> str | None:
    """The shim's folder under an XDG base folder. None without a home, as under Bazel."""
    base = os.environ.get(variable, "")
    if not os.path.isabs(base):
        home = os.environ.get("HOME")
        if not home:
            return None
        base = os.path.join(home, fallback)
    return os.path.join(base, "shim")
