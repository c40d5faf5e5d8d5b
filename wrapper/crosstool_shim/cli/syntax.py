"""The shim's own commands and their options, for the parser, the help and the completions."""

from __future__ import annotations

import argparse
from typing import Any, NoReturn

from crosstool_shim import __version__
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.startup.tuples import NamedTuple

USAGE = """\
shim run -- COMMAND...            run any build with the shim in front of its compilers
       shim COMPILER ARGS...             compile through the shim, as with ccache
       shim --explain COMPILER ARGS...   show what would run, and why
       shim COMMAND [--help]"""
EPILOGUE = """\
compilers:
  shim-cc, shim-c++     for CC and CXX: gcc's flags, and each source goes to its own compiler
  shim-nvcc, shim-hipcc one word for `shim nvcc` and `shim hipcc`
  shim-nvcc-wrapper     for CXX, in place of Kokkos's nvcc_wrapper

with --explain:
  --json                print JSON
  --stages              print the graph of actions that a miss would be split into
  --flag FLAG           say whether a flag reaches the compiler, and which passes
  --rule ID             say why a rule fired or did not
  [-p BUILD] SOURCE     in place of a command: that source's entry in compile_commands.json

examples:
  shim run -- pip install .
  shim nvcc -c kernel.cu
  shim --explain --flag=-DTILE nvcc -DTILE=16 -c kernel.cu
  CC=shim-cc CXX=shim-c++ cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=shim
"""


class Argument(NamedTuple):
    names: tuple[str, ...]
    options: dict[str, Any]


class Subcommand(NamedTuple):
    run: str  # a module of `commands`, and its function
    summary: str
    examples: list[str]
    arguments: tuple[Argument, ...] = ()
    usage: str | None = None


def argument(*names: str, **options: Any) -> Argument:
    return Argument(names, options)


_JSON = argument("--json", action="store_true", help="print JSON")
_FILES: dict[str, Any] = {"action": "extend", "metavar": "FILE"}
_TIMES = "a span such as 2h, a date, or the seconds since 1970"
COMMANDS = {
    "run": Subcommand(
        "run.run",
        "run a build with the shim in front of every compiler that it starts",
        ["shim run -- make -j16", "shim run --archs native -- pip install --no-build-isolation ."],
        (
            argument("--archs", metavar="LIST", help="build only for these GPUs, such as native, 86 or gfx942"),
            argument("-q", "--quiet", action="store_true", help="print no progress and no summary"),
        ),
        "shim run [--archs LIST] [--quiet] -- COMMAND...",
    ),
    "doctor": Subcommand(
        "doctor.run",
        "find the toolchains, compile with each, and try the servers",
        ["shim doctor", "shim doctor --json > for-a-bug-report.json"],
        (_JSON,),
    ),
    "inspect": Subcommand(
        "inspect.run",
        "show which GPUs a binary or a wheel is for, and whether it will load",
        ["shim inspect ext.so", "shim inspect --archs 80,90 --driver 12.4 --python venv/bin/python dist/*.whl"],
        (
            _JSON,
            argument("--archs", default="native", metavar="LIST", help="check for these GPUs, and not this machine's"),
            argument("--driver", metavar="RELEASE", help="check for a driver that supports this CUDA release"),
            argument("--python", metavar="FILE", help="the Python that is to import it; by default the one on PATH"),
            argument(
                "files", nargs="+", metavar="FILE", help="a program, a library, an extension, an object or a wheel"
            ),
        ),
    ),
    "rules": Subcommand(
        "configuration.rules",
        "list the rules in force, in the order in which they apply",
        ["shim rules", "shim rules hip-cxx14"],
        (_JSON, argument("ids", nargs="*", metavar="ID", help="show these in full")),
    ),
    "config": Subcommand("configuration.config", "list each setting and where it came from", ["shim config"], (_JSON,)),
    "stats": Subcommand(
        "counters.stats",
        "show hits, misses by reason, and the time saved",
        ["shim stats", "shim stats --zero"],
        (_JSON, argument("-z", "--zero", action="store_true", help="reset the counters")),
    ),
    "why": Subcommand(
        "counters.why",
        "say why an output missed the cache when it was last built",
        ["shim why kernel.o"],
        (_JSON, argument("output", metavar="OUTPUT", help="an object, as the compiler wrote it")),
    ),
    "report": Subcommand(
        "report.run",
        "show where the last build spent its time",
        ["shim report", "shim report --html report.html --trace trace.json", "shim report --since 2h --top 30"],
        (
            _JSON,
            argument("--kernels", action="store_true", help="list each kernel's registers, spills, memory and size"),
            argument(
                "--against", metavar="FILE", help="compare with an earlier --kernels --json, and fail on new spills"
            ),
            argument("--markdown", action="store_true", help="print a summary for a CI job"),
            argument("--html", metavar="FILE", help="write a page with a timeline"),
            argument("--trace", metavar="FILE", help="write a trace that Perfetto opens"),
            argument("--since", metavar="TIME", help=f"all calls since then, and not the last build: {_TIMES}"),
            argument("--top", type=int, default=10, metavar="N", help="how many files and headers to list"),
        ),
    ),
    "status": Subcommand(
        "status.run",
        "show what is compiling now, and what waits",
        ["shim status", "shim status --watch"],
        (_JSON, argument("-w", "--watch", action="store_true", help="show it again every second")),
    ),
    "compile-commands": Subcommand(
        "compile_commands.run",
        "write a compile_commands.json that clangd reads, for CUDA and HIP too",
        ["shim compile-commands", "shim compile-commands -p build"],
        (argument("-p", dest="database", metavar="FILE", help="translate this database, or this build folder's"),),
    ),
    "cache": Subcommand(
        "cache.run",
        "clear, trim or verify the cache, or push it to the shared one",
        [
            "shim cache trim 2GB",
            "shim cache trim --since 7d",
            "shim cache verify",
            "shim cache push",
            "shim cache clear",
        ],
        (
            argument(
                "action",
                choices=("clear", "trim", "verify", "push"),
                help="clear removes every result, trim evicts down to the size limit, verify removes damaged files, "
                "and push sends every result to the shared cache",
            ),
            argument("size", nargs="?", metavar="SIZE", help="for trim: another size than the limit, such as 2GB"),
            argument("--since", metavar="TIME", help=f"keep, or push, only what was used since then: {_TIMES}"),
        ),
    ),
    "warm": Subcommand(
        "warm.run",
        "list the warm compilers, or end them",
        ["shim warm", "shim warm stop"],
        (
            _JSON,
            argument(
                "action",
                nargs="?",
                choices=("list", "status", "stop"),
                default="list",
                help="list and status show them, and stop frees their memory",
            ),
        ),
    ),
    "generate": Subcommand(
        "generate.run",
        "run a header generator once, however many callers race",
        ["shim generate --out version.h --in version.in -- cp version.in version.h"],
        (
            argument("--out", dest="outputs", nargs="+", required=True, help="what it writes", **_FILES),
            argument("--in", dest="inputs", nargs="*", default=[], help="what it reads", **_FILES),
            argument("--deterministic", action="store_true", help="cache its outputs"),
        ),
        "shim generate --out FILE... [--in FILE...] [--deterministic] -- COMMAND...",
    ),
    "crosstool": Subcommand(
        "crosstool.run",
        "write a replacement for the compiler wrapper of TensorFlow or XLA",
        ["shim crosstool cuda -o crosstool_wrapper_driver_is_not_gcc"],
        (
            argument("kind", choices=("cuda", "rocm", "sycl", "computecpp"), help="the wrapper to replace"),
            argument("-o", "--output", required=True, metavar="FILE", help="the executable to write"),
        ),
    ),
    "bazel": Subcommand(
        "bazel.run",
        "write --config=shim into this workspace, with a C++ toolchain if it has none",
        ["shim bazel init"],
        (
            argument("action", choices=("init", "fetch"), help="fetch is what the written files run"),
            argument(
                "--ml-toolchain",
                metavar="FOLDER",
                help="for init: keep rules_ml_toolchain, which is in FOLDER, and go in front of its compilers",
            ),
            argument(
                "--toolchain",
                choices=("keep", "shim"),
                help="for init: keep the workspace's C++ toolchain or use the shim's, whatever its files say",
            ),
            argument("--into", help=argparse.SUPPRESS),
            argument("--bazel-version", help=argparse.SUPPRESS),
            argument("--archs-per-target", action="store_true", help=argparse.SUPPRESS),
        ),
    ),
    "cmake": Subcommand(
        "cmake.run",
        "write the toolchain file shim.cmake here",
        ["shim cmake init"],
        (argument("action", choices=("init", "facts"), help="facts is what the written file runs"),),
    ),
    "schema": Subcommand("schema.run", "print a JSON Schema for shim.yaml", ["shim schema > shim.schema.json"]),
    "completion": Subcommand(
        "completion.run",
        "print a script that completes these commands in a shell",
        ['eval "$(shim completion bash)"', "shim completion fish > shim.fish"],
        (argument("shell", choices=("bash", "zsh", "fish"), help="zsh needs compinit too"),),
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.", status=2)


def parsers() -> tuple[argparse.ArgumentParser, Any]:
    """The top one, and its set of commands."""
    layout = argparse.RawDescriptionHelpFormatter
    top = _Parser(prog="shim", usage=USAGE, epilog=EPILOGUE, formatter_class=layout)
    top.add_argument("-V", "--version", action="version", version=f"shim {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="shim")
    for name, command in COMMANDS.items():
        added = commands.add_parser(
            name,
            help=command.summary,
            usage=command.usage,
            description=f"{command.summary[0].upper()}{command.summary[1:]}.",
            epilog="\n  ".join(["examples:", *command.examples]),
            formatter_class=layout,
        )
        added.set_defaults(run=command.run)
        for each in command.arguments:
            add_argument(added, each)
    return top, commands


def add_argument(parser: argparse.ArgumentParser, added: Argument) -> None:
    action = parser.add_argument(*added.names, **added.options)
    if action.metavar in ("FILE", "FOLDER", "OUTPUT"):
        vars(action)["complete"] = "file"  # shtab offers files for it.
