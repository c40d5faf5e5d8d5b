"""Which back end serves a compiler. Each is imported only when it is needed."""

from __future__ import annotations

import importlib

from crosstool_shim.compilers.backend import Backend
from crosstool_shim.compilers.detect import hosts, identify, search
from crosstool_shim.compilers.gcc import OTHER
from crosstool_shim.compilers.kind import Kind, Toolchain
from crosstool_shim.config.context import Context
from crosstool_shim.util import programs
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.system import System


def class_of(kind: Kind | None) -> type[Backend]:
    kind = kind or OTHER
    module, _, name = kind.backend.rpartition(".")
    backend: type[Backend] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return backend


def for_tool(tool: Tool, context: Context, *, routed: bool) -> Backend:
    kind = identify.kind_of(tool.path, context.memo)
    return class_of(kind)(kind, tool, context, routed=routed)


def for_toolchain(toolchain: Toolchain, context: Context) -> Backend:
    """Raises MissingTool."""
    return for_tool(search.find(toolchain, context.settings), context, routed=True)


def for_host(context: Context, *, cxx: bool) -> Backend:
    from crosstool_shim.compilers.gcc.backend import Host

    tool = host_tool(
        context.settings.text("toolchain.host_compiler"),
        context.settings.origin("toolchain.host_compiler"),
        cxx,
        context.system,
    )
    backend = Host(identify.kind_of(tool.path, context.memo), tool, context, routed=True)
    backend.cxx = cxx
    return backend


def host_tool(pin: str, origin: str, cxx: bool, system: System) -> Tool:
    return programs.with_bare_name(
        Tool(hosts.pinned(pin, origin, system, cxx=cxx), f"pinned by {origin}")
        if pin
        else hosts.default(system, cxx=cxx),
        system,
    )
