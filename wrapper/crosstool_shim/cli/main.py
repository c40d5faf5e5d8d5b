"""Runs one of the shim's own commands."""

from __future__ import annotations

import importlib
import os
import sys

from crosstool_shim.cli import syntax
from crosstool_shim.util.errors import UserError

_CCACHE_OPTIONS = {"-s": "stats", "--show-stats": "stats", "-z": "stats --zero", "--zero-stats": "stats --zero"}
_CCACHE_OPTIONS |= {"-C": "cache clear", "--clear": "cache clear", "-c": "cache trim", "-p": "config"}


def run(words: list[str]) -> int:
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    if words and words[0] in _CCACHE_OPTIONS:
        raise UserError(f"{words[0]} is ccache's option. Here it is `shim {_CCACHE_OPTIONS[words[0]]}`.", status=2)
    # File names need not be UTF-8.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="surrogateescape")
    parser, _ = syntax.parsers()
    if words in ([], ["help"], ["--explain", "--help"], ["--explain", "-h"]):
        parser.print_help()
        return 0 if words else 2
    if words[0] == "--explain" or words[:2] == ["--json", "--explain"]:
        from crosstool_shim.cli.commands import explain

        return explain.from_shim_words(words)
    end = words.index("--") if words[0] == "generate" and "--" in words else len(words)
    if words[0] == "run":
        # The command's own options are not ours, with or without `--`.
        ours = (n for n in range(1, len(words)) if words[n] == "--" or words[n - 1] != "--archs")
        end = next((n for n in ours if words[n] == "--" or not words[n].startswith("-")), len(words))
        words = [*words[:end], "--", *words[end + (words[end : end + 1] == ["--"]) :]]
    try:
        options = parser.parse_args([*words[1:], "--help"] if words[0] == "help" else words[:end])
        options.words = words[end + 1 :]
    except SystemExit as stop:
        return int(stop.code or 0)
    module, _, function = options.run.partition(".")
    return int(getattr(importlib.import_module(f"crosstool_shim.cli.commands.{module}"), function)(options))
