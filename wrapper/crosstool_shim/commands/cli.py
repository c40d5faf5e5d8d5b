"""The shim's own commands."""

from __future__ import annotations

import argparse
import importlib
import sys
from typing import NoReturn

from crosstool_shim import __version__
from crosstool_shim.errors import UserError

_USAGE = """\
shim COMPILER ARGS...             compile through the shim, as with ccache
       shim --explain COMPILER ARGS...   show what would run, and why
       shim COMMAND [--help]"""
_EPILOGUE = """\
compilers:
  shim-cc, shim-c++     for CC and CXX: gcc's flags, and each source goes to its own compiler
  shim-nvcc, shim-hipcc one word for `shim nvcc` and `shim hipcc`

with --explain:
  --json                print JSON
  --flag FLAG           say whether a flag reaches the compiler, and which passes
  --rule ID             say why a rule fired or did not
  [-p BUILD] SOURCE     in place of a command: that source's entry in compile_commands.json

examples:
  shim nvcc -c kernel.cu
  shim --explain --flag=-DTILE nvcc -DTILE=16 -c kernel.cu
  CC=shim-cc CXX=shim-c++ cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=shim
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.", status=2)


def run(words: list[str]) -> int:
    # File names need not be UTF-8.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="surrogateescape")
    if words[:1] == ["--explain"] or (words[:1] == ["--json"] and "--explain" in words[1:2]):
        from crosstool_shim.commands import explain

        return explain.from_shim_words(words)
    parser = _parser()
    if not words or words == ["help"]:
        parser.print_help()
        return 0 if words else 2
    end = words.index("--") if words[0] == "generate" and "--" in words else len(words)
    try:
        options = parser.parse_args([*words[1:], "--help"] if words[0] == "help" else words[:end])
        options.words = words[end + 1 :]
    except SystemExit as stop:
        return int(stop.code or 0)
    module, _, function = options.run.partition(".")
    return int(getattr(importlib.import_module(f"crosstool_shim.commands.{module}"), function)(options))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="shim", usage=_USAGE, epilog=_EPILOGUE, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"shim {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="shim")

    def command(name: str, run: str, summary: str, *, json: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(run=run)
        if json:
            added.add_argument("--json", action="store_true", help="print JSON")
        return added

    command("doctor", "doctor.run", "find the toolchains, check that they fit, and compile with each")
    rules = command("rules", "in_force.rules", "list the rules in force, in the order in which they apply")
    rules.add_argument("ids", nargs="*", metavar="ID", help="show these in full")
    command("config", "in_force.config", "list each setting and where it came from")
    stats = command("stats", "counters.stats", "show hits, misses by reason, and the time saved")
    stats.add_argument("-z", "--zero", action="store_true", help="reset the counters")
    why = command("why", "counters.why", "say why an output missed the cache when it was last built")
    why.add_argument("output", metavar="OUTPUT")
    cache = command("cache", "upkeep.run", "clear, trim or verify the cache", json=False)
    cache.add_argument(
        "action",
        choices=("clear", "trim", "verify"),
        help="remove every result; evict down to the size limit; check every file and remove the damaged",
    )
    cache.add_argument("size", nargs="?", metavar="SIZE", help="for trim: another size than the limit, such as 2GB")
    cache.add_argument("--max-size", dest="max_size", metavar="SIZE", help="the same")
    generate = command("generate", "generate.run", "run a header generator once, however many callers race", json=False)
    generate.usage = "shim generate --out FILE... [--in FILE...] [--deterministic] -- COMMAND..."
    generate.add_argument("--out", dest="outputs", nargs="+", action="extend", required=True, metavar="FILE")
    generate.add_argument("--in", dest="inputs", nargs="*", action="extend", default=[], metavar="FILE")
    generate.add_argument("--deterministic", action="store_true", help="cache its outputs")
    crosstool = command(
        "crosstool", "crosstool.run", "write a replacement for TensorFlow's or XLA's wrapper", json=False
    )
    crosstool.add_argument("kind", choices=("cuda", "rocm", "sycl", "computecpp"))
    crosstool.add_argument("-o", "--output", required=True, metavar="FILE")
    bazel = command("bazel", "bazel.run", "write a C++ toolchain and --config=shim into this workspace", json=False)
    bazel.add_argument("action", choices=("init", "fetch"), help="fetch is what the written files run")
    for name in ("--into", "--bazel-version"):
        bazel.add_argument(name, help=argparse.SUPPRESS)
    cmake = command("cmake", "cmake.run", "write the toolchain file shim.cmake here", json=False)
    cmake.add_argument("action", choices=("init", "facts"), help="facts is what the written file runs")
    return parser
