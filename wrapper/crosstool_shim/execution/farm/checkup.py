"""The servers, for `shim doctor` and `shim stats`."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from crosstool_shim.cache.remote.credentials import SERVERS
from crosstool_shim.cache.remote.health import Use
from crosstool_shim.cache.remote.server import Server
from crosstool_shim.cache.remote.shared_cache import SharedCache
from crosstool_shim.config.context import Context
from crosstool_shim.execution.farm.farm import Farm
from crosstool_shim.model.pipeline import Action, RemoteCommand
from crosstool_shim.model.statistics import RemoteTrouble, Trouble

_GREETING = "from the farm"


def last_errors(context: Context) -> Iterator[dict[str, Any]]:
    """Each use of a server that failed when it was last tried."""
    for setting in filter(context.settings.text, SERVERS):
        server = Server(setting, context.settings, context.store)
        for use, health in server.health.items():
            if state := health.read():
                pause = round(max(0, state.get("until", 0) - time.time()))
                yield {"server": server.address.shown, "use": use, "error": state.get("error"), "paused_seconds": pause}


def try_cache(context: Context) -> Server | None:
    if not context.settings.text("remote.cache"):
        return None
    cache = SharedCache(context.settings, context.store)
    cache.probe()
    return cache.server


def try_farm(context: Context) -> Server | None:
    """Runs a small program there, in the way that a stage is run."""
    if not context.settings.text("remote.executor"):
        return None
    executor = Farm(context, {}, afresh=True)
    server = executor.server
    server.health[Use.EXECUTING].worked()
    remote = executor.start(Action("echo", remote_command=lambda: RemoteCommand([["echo", _GREETING]], [])))
    result = remote.wait() if remote else None
    if not result or _GREETING not in result.text:
        server.note(
            Use.EXECUTING,
            RemoteTrouble(Trouble.REMOTE_UNFIT, "a test program did not run there. It needs bash and ldd here"),
        )
    return server
