"""The variables under which a program's compilers go through the shim. interposer.c is the other side."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence

from crosstool_shim.config.context import Context
from crosstool_shim.execution.observer import building, library
from crosstool_shim.model import settings as model
from crosstool_shim.model.command import Command
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import environment, programs
from crosstool_shim.util.lock_dir import LockDir

_SWITCHES = ("SHIM_CONFIG", "SHIM_DISABLE", "SHIM_NO_CACHE", "SHIM_RECACHE", "SHIM_DEBUG", "SHIM_GENERATING")
_OWN = (
    *(environment.RUN, environment.RUN_JOURNAL, environment.RUN_HOME),
    *(environment.PROGRAM, environment.COMPILERS, environment.KEPT),
    *(environment.WRAPPERS, environment.WITNESS, environment.RULES_APPLIED),
)


def variables(program: str, compilers: Sequence[str], context: Context, *, retry: bool = False) -> dict[str, str]:
    """Raises Uncacheable if there is no interposer. `retry` builds it even if that has failed before."""
    path = library.find(context.memo, building.INTERPOSER, retry=retry)
    context.system.status(path)
    try:
        if not ctypes.CDLL(path).shim_can_preload(os.fsencode(program)):
            return {}
        if set(path) & set(" :"):
            path = _link_to(path)  # The loader would split the path there.
    except OSError as error:
        raise Uncacheable(Refusal.NO_OBSERVER, f"cannot use the interposer: {error}. Install the shim again") from None
    others = environment.others_preloaded(context.system.variable("LD_PRELOAD")).strip(": ")
    return {
        "LD_PRELOAD": ":".join(filter(None, (others, path))),
        environment.PROGRAM: _own_program(),
        environment.COMPILERS: " ".join(compilers),
        environment.KEPT: " ".join([*_OWN, *_SWITCHES, *_public_settings(context)]),
    }


def for_wrapper(command: Command, context: Context) -> Command:
    """A shim that a wrapper starts is not nested: it does the work."""
    if not command.compilers or context.is_nested:
        return command
    wrapper = next((word for word in command.argv if os.path.basename(word) not in programs.LAUNCHERS), command.argv[0])
    try:
        added = variables(wrapper, command.compilers, context)
    except Uncacheable:
        added = {}
    running = [*environment.compilers_in(context.system.variable(environment.WRAPPERS)), wrapper]
    return command._replace(
        env={**command.env, **added, environment.WRAPPERS: ":".join(running), environment.ACTIVE: ":"}
    )


def _public_settings(context: Context) -> list[str]:
    """A build clears its environment to keep secrets from a step. Without its secret, a server is no use either."""
    names = [key.variable for key in model.KEYS.values() if key.variable]
    secrets = (key for key in model.KEYS.values() if key.kind in model.MAY_HOLD_A_SECRET)
    has_secret = any(_is_secret(key.kind, context.system.variable(key.variable)) for key in secrets)
    return [name for name in names if not (has_secret and name.startswith("SHIM_REMOTE_"))]


def _is_secret(kind: model.ValueType, value: str) -> bool:
    is_address = kind in (model.ValueType.CACHE_ADDRESS, model.ValueType.EXECUTOR_ADDRESS)
    return bool(set(value) & set("@?") if is_address else value)


def _link_to(path: str) -> str:
    link = f"{LockDir('').folder}/{os.path.basename(path)}"
    if not os.path.exists(link):
        os.symlink(path, fresh := f"{link}.{os.urandom(4).hex()}")
        os.replace(fresh, link)
    return link


def _own_program() -> str:
    folders = (os.path.dirname(os.path.realpath(sys.argv[0])), sysconfig.get_path("scripts"))
    if found := shutil.which("shim", path=":".join(folders)) or shutil.which("shim"):
        return os.path.abspath(found)
    raise Uncacheable(Refusal.NO_OBSERVER, "cannot find the program `shim`. Install it with pip")
