"""Fixes the toolchain and the settings that apply now, for a generated wrapper."""

from __future__ import annotations

import os

from crosstool_shim.compilers import choose
from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.nvcc import CUDA, NVCC
from crosstool_shim.compilers.registry import TOOLCHAINS
from crosstool_shim.config import redaction
from crosstool_shim.config.context import Context
from crosstool_shim.model import settings as model
from crosstool_shim.model.job import Job
from crosstool_shim.model.preset import Preset
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import files
from crosstool_shim.util.errors import MissingTool
from crosstool_shim.util.programs import Tool
from crosstool_shim.util.startup.hints import Any


def installed_compilers(settings: Settings) -> dict[str, Tool]:
    """One that is set must be there."""
    found = {}
    for toolchain in TOOLCHAINS:
        try:
            found[toolchain.setting] = search.find(toolchain, settings)
        except MissingTool:
            if settings.text(toolchain.setting) and not search.is_turned_off(toolchain, settings):
                raise
    return found


def preset_of(kind: str, settings: Settings, tools: dict[str, Tool] | None, *, sealed: bool) -> Preset:
    """`tools` holds the GPU compilers, by their settings' names. With None, each action names its own compilers."""
    values: dict[str, Any] = {
        name: value for name, (value, origin) in settings.values.items() if origin == model.KEYS[name].variable
    }
    if tools is not None:
        values.update({name: os.path.abspath(tool.path) for name, tool in tools.items()})
        values["toolchain.host_compiler"] = os.path.abspath(_host_compiler(settings, tools))
    values["cache.dir"] = settings.text("cache.dir")
    texts = [(path, os.fsdecode(redaction.without_secrets(files.read(path), path))) for path in settings.files]
    return Preset(kind, values, texts, sealed, os.environ.get("HOME", ""))


def _host_compiler(settings: Settings, tools: dict[str, Tool]) -> str:
    """One that nvcc takes, so that host and CUDA code agree."""
    context = Context(settings)
    if CUDA.setting in tools and (cuda := choose.for_tool(tools[CUDA.setting], context, routed=True)).kind is NVCC:
        return cuda.host_path(Job(gcc_parser.parse(["a.cu"])))
    return choose.for_host(context, cxx=False).tool.path
