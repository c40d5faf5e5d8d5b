"""The environment as the caller gave it."""

from __future__ import annotations

import os
import re

#: Set below a shim: the compilers that enclosing shims are running, separated by colons. Below a wrapper it names none.
ACTIVE = "SHIM_ACTIVE"
#: While our own Python starts, the caller's PYTHON* variables have the first before their names, and the second is set.
HIDDEN, HIDING = "SHIM_HIDDEN_", "SHIM_HIDING"
#: Where the observer's library finds its log.
OBSERVER = "SHIM_OBSERVER"
#: Under `shim run`: that it is one, the run's own journal, the caller's HOME, and the -j that it has given out.
RUN, RUN_JOURNAL, RUN_HOME, RUN_JOBS = "SHIM_RUN", "SHIM_RUN_JOURNAL", "SHIM_RUN_HOME", "SHIM_RUN_JOBS"
#: For the interposer: the shim's program, the compilers' names, and the variables that it puts back once cleared.
PROGRAM, COMPILERS, KEPT = "SHIM_PROGRAM", "SHIM_COMPILERS", "SHIM_KEPT"
#: From the interposer: the name by which the build called the program that the shim now stands in front of.
INTERCEPTED = "SHIM_INTERCEPTED"
#: Below a wrapper: the wrappers that are running, separated by colons; a file that the interposer makes when a
#: compiler comes through; and whether the user's rules have been applied above.
WRAPPERS, WITNESS, RULES_APPLIED = "SHIM_WRAPPERS", "SHIM_WITNESS", "SHIM_RULES_APPLIED"
#: The variables that the shim has set for itself and its tools. The launcher never sees these values.
assigned: set[str] = set()


def restore() -> None:
    """Makes the environment the caller's again."""
    if os.environ.pop(HIDING, None) is None:
        return _undo_locale_coercion()
    for name in [name for name in os.environ if name.startswith("PYTHON")]:
        del os.environ[name]
    for name in [name for name in os.environ if name.startswith(HIDDEN)]:
        os.environ[name.removeprefix(HIDDEN)] = os.environ.pop(name)
    return None


def _undo_locale_coercion() -> None:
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


def is_on(value: str) -> bool:
    return value.strip().lower() not in ("", "0", "false", "no", "off")


def compilers_in(active: str) -> list[str]:
    return [path for path in active.split(":") if path]


def others_preloaded(value: str) -> str:
    """LD_PRELOAD without the libraries of a shim above us."""
    return re.sub(r"[^: ]*/[^/: ]*shim-(?:observer|interposer)-[^/: ]*\.so:?", "", value)


def for_child(program: str, overrides: dict[str, str] | None = None) -> dict[str, str]:
    """The environment of a tool that we start. A shim that it calls in turn sees that it is nested."""
    active = [*compilers_in(os.environ.get(ACTIVE, "")), program]
    return {**os.environ, ACTIVE: ":".join(active), **(overrides or {})}


class Defaults:
    """Sets the variables that are unset, for a while: the tools that we start must not see them."""

    def __init__(self, **values: str) -> None:
        self._added = {name: value for name, value in values.items() if name not in os.environ}

    def __enter__(self) -> None:
        os.environ.update(self._added)

    def __exit__(self, *_: object) -> None:
        for name in self._added:
            del os.environ[name]


class Replaced:
    """Runs the shim's own code, and the tools that it starts, in another environment for a while."""

    def __init__(self, values: dict[str, str]) -> None:
        self._values = values
        self._saved = dict(os.environ)

    def __enter__(self) -> None:
        os.environ.clear()
        os.environ.update(self._values)

    def __exit__(self, *_: object) -> None:
        os.environ.clear()
        os.environ.update(self._saved)


def make_flags() -> str:
    return os.environ.get("MAKEFLAGS", "").partition(" -- ")[0]


def jobserver() -> str:
    """As make names it: `fifo:PATH`, or two descriptors."""
    return "".join(re.findall(r"--jobserver-(?:auth|fds)=(\S+)", make_flags())[-1:])
