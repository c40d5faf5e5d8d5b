"""`--explain`: prints the plan that the runner would get."""

from __future__ import annotations

import os
from typing import Any

from crosstool_shim.cli import output
from crosstool_shim.driver import bypass, invocation
from crosstool_shim.driver import call as driver
from crosstool_shim.driver.explanation import compile_commands, generators, questions, record, stages, text
from crosstool_shim.execution import runner
from crosstool_shim.model import languages
from crosstool_shim.model.command import Command
from crosstool_shim.model.plan import Step
from crosstool_shim.model.preset import Preset
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util.errors import UserError, say
from crosstool_shim.util.system import System


class _Request:
    def __init__(self) -> None:
        self.json = self.stages = False
        self.flags: list[str] = []
        self.rules: list[str] = []
        self.databases: list[str] = []

    def take(self, words: list[str], *, databases: bool = False) -> list[str]:
        """Reads our own options from the front, and returns the rest."""
        lists = {"--flag": self.flags, "--rule": self.rules}
        lists.update(dict.fromkeys(("-p", "--compile-commands") if databases else (), self.databases))
        while words and words[0].partition("=")[0] in ("--explain", "--json", "--stages", *lists):
            name, equals, value = words[0].partition("=")
            words = words[1:]
            self.json |= name == "--json"
            self.stages |= name == "--stages"
            if name in lists:
                if not equals and not words:
                    raise UserError(f"{name} needs a value, as in --flag=-DNDEBUG, --rule=hip-cxx14 or -p build.", 2)
                value, words = (value, words) if equals else (words[0], words[1:])
                lists[name].append(value)
        return words


def from_shim_words(words: list[str]) -> int:
    request = _Request()
    rest = request.take(words, databases=True)
    if rest[1:] and rest[0].endswith(".json"):
        request.databases.append(rest.pop(0))
    if rest and (request.databases or languages.of_path(rest[0])) and not request.take(rest[1:], databases=True):
        return _from_database(request, rest[0])
    if not rest or rest[0].startswith("-") or request.databases:
        raise UserError(
            "--explain takes --json, --stages, --flag FLAG and --rule ID, then a command or one source:\n"
            "shim --explain nvcc -c a.cu, or shim --explain -p build a.cu",
            2,
        )
    return _explain(request, rest)


def _from_database(request: _Request, source: str) -> int:
    entries = compile_commands.entries_for(source, request.databases[-1] if request.databases else None)
    if len(entries) > 1:
        say(f"{source} is compiled {len(entries)} times. This is the first.")
    try:
        os.chdir(entries[0].folder)
    except OSError as error:
        raise UserError(f"cannot enter {entries[0].folder}: {error.strerror}. Configure the build again.") from None
    os.environ.update(entries[0].env, PWD=entries[0].folder)
    return _explain(request, entries[0].words)


def from_compiler_words(name: str, words: list[str], preset: Preset | None) -> int:
    request = _Request()
    position = words.index("--explain")
    position -= words[position - 1 : position] == ["--json"]
    return _explain(request, [name, *words[:position], *request.take(words[position:])], preset)


def _explain(request: _Request, words: list[str], preset: Preset | None = None) -> int:
    called = invocation.read(words, System(), preset)
    # A dry run needs a real folder for its files.
    is_bare = bypass.is_bypassed(called.system)
    planner = driver.planner_class(called)(called, shown_only=not request.stages, bare=is_bare)
    if bypass.runs_plain(called):
        plan = [
            Step(
                "the plain compiler, as SHIM_DISABLE asks",
                [Command([*bypass.plain_tool(called).argv, *called.words])],
                Uncacheable(Refusal.CACHE_OFF),
            )
        ]
    else:
        plan = list(runner.foreseen(driver.plan_of(planner), planner.context))
    context = planner.context
    if request.stages:
        return _show_stages([stages.of(step, context) for step in plan], as_json=request.json)
    explained = record.of(called, context, plan, [record.prospect(step, context) for step in plan])
    explained["generators"] = generators.of(plan, context)
    flags = [questions.about_flag(flag, planner.args, plan, context, explained) for flag in request.flags]
    rules = [questions.about_rule(name, context, explained) for name in request.rules]
    if request.json:
        verdicts = [verdict._asdict() for verdict in context.trace.verdicts]
        output.print_json({**explained, "verdicts": verdicts, "flags": flags, "rules": rules})
    elif flags or rules:
        output.print_lines(line for answer in flags for line in questions.flag_lines(answer))
        output.print_lines(line for answer in rules for line in questions.rule_lines(answer))
    else:
        output.print_lines(text.lines(explained))
    return 0


def _show_stages(graphs: list[dict[str, Any]], *, as_json: bool) -> int:
    if as_json:
        output.print_json({"stages": graphs})
    else:
        output.print_lines(line for graph in graphs for line in stages.lines(graph))
    return 0
