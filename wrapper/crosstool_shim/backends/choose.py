"""Which back end serves a compiler. Each is imported only when it is needed."""

from __future__ import annotations

import importlib

from crosstool_shim.backends.base import Backend
from crosstool_shim.context import Context
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import hosts, identify, programs, scripts, search
from crosstool_shim.toolchain.programs import Tool

_BY_KIND = {"nvcc": "nvcc.Nvcc", "hipcc": "hip.Hip", "icpx": "icpx.Icpx", "computecpp": "computecpp.ComputeCpp"}


def for_tool(tool: Tool, context: Context, *, routed: bool, kind: str = "") -> Backend:
    kind = kind or identify.kind_of(tool.path, context.memo)
    module, _, name = _BY_KIND.get(kind, "gcc_like.GccLike").partition(".")
    if kind == "nvcc" and not routed and scripts.takes_words_apart(tool.path, context.system):
        module, name = "nvcc_wrapper", "NvccWrapper"
    backend: type[Backend] = getattr(importlib.import_module(f"crosstool_shim.backends.{module}"), name)
    return backend(kind, tool, context, routed=routed)


def for_family(family: search.Family, context: Context) -> Backend:
    """Raises MissingTool."""
    return for_tool(search.find(family, context.settings), context, routed=True)


def for_host(context: Context, *, cxx: bool) -> Backend:
    from crosstool_shim.backends.gcc_like import Host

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
