"""`shim completion`: a script that completes the shim's commands, and needs no Python to do so."""

from __future__ import annotations

import argparse

import shtab

from crosstool_shim.cli import syntax

_COMPILERS = ("nvcc", "hipcc", "icpx", "gcc", "g++", "clang", "clang++")


def run(options: argparse.Namespace) -> int:
    print(shtab.complete(_parser(), options.shell))
    return 0


def _parser() -> argparse.ArgumentParser:
    """The commands' parser, and the words that are taken out before a command reaches it."""
    top, commands = syntax.parsers()
    top.add_argument("--explain", action="store_true", help="show what a compile would run, and why")
    top.add_argument("--stages", action="store_true", help="with --explain: print the graph of actions")
    top.add_argument("--json", action="store_true", help="with --explain: print JSON")
    top.add_argument("--flag", help="with --explain: say whether a flag reaches the compiler")
    top.add_argument("--rule", help="with --explain: say why a rule fired or did not")
    syntax.add_argument(top, syntax.argument("-p", metavar="FILE", help="with --explain: the build folder"))
    commands.add_parser("help", help="describe a command").add_argument("command", choices=list(syntax.COMMANDS))
    for name in _COMPILERS:
        compiler = commands.add_parser(name, help="compile through the shim", add_help=False)
        syntax.add_argument(compiler, syntax.argument("arguments", nargs="*", metavar="FILE"))
    return top
