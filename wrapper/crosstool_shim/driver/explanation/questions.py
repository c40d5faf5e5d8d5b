"""Questions about one flag or one rule."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.detect import identify
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.nvcc import NVCC, dry_run, mixed
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config.context import Context
from crosstool_shim.config.rules import patterns
from crosstool_shim.driver.explanation import text
from crosstool_shim.driver.explanation.record import Record
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import Arg, leaves
from crosstool_shim.model.command import Command
from crosstool_shim.model.plan import Step
from crosstool_shim.util import process
from crosstool_shim.util.errors import UserError, did_you_mean
from crosstool_shim.util.scratch import Scratch


def about_rule(name: str, context: Context, record: Record) -> Record:
    rules = {rule.id: rule for rule in context.settings.rules}
    if declared := changes.DECLARED.get(name):
        made = [change for change in record["changes"] if change["rule"] == name]
        why = (
            "it waits for a failure"
            if any(each["rule"] == name for each in record["waiting"])
            else "it is not called for"
        )
        answer = {"rule": name, "source": changes.__file__, "reason": declared.reason}
        return {**answer, "fired": bool(made), "why_not": [] if made else [why], "changes": made}
    if name not in rules:
        raise UserError(f"there is no rule '{name}'. {did_you_mean(name, rules) or 'See `shim rules`.'}")
    verdicts = [verdict for verdict in context.trace.verdicts if verdict.rule == name]
    why_not = list(dict.fromkeys(verdict.why for verdict in verdicts if verdict.why))
    return {
        "rule": name,
        "source": rules[name].source,
        "reason": rules[name].reason,
        "fired": any(verdict.fired for verdict in verdicts),
        "why_not": why_not if verdicts else ["the command only asks the compiler about itself"],
        "changes": [change for change in record["changes"] if change["rule"] == name],
    }


def rule_lines(answer: Record) -> Iterator[str]:
    yield f"Rule {answer['rule']} ({answer['source']}): {answer['reason']}"
    yield "  It fired." if answer["fired"] else "  It did not fire."
    yield from (f"  {why}" for why in answer["why_not"] if not answer["fired"])
    yield from (line for change in answer["changes"] for line in text.change_lines(change))


class _Wanted:
    """A flag in any spelling. `-DNAME` stands for the macro with any value."""

    def __init__(self, flag: str) -> None:
        spellings = [flag, flag + "=*"] if re.fullmatch(r"-D ?\w+", flag) else [flag]
        try:
            self._patterns = [patterns.compile_flag(each, VOCABULARY) for each in spellings]
        except re.error as error:
            raise UserError(f"--flag {flag} is not a valid regular expression: {error}.") from None

    def among(self, args: Sequence[Arg]) -> list[Arg]:
        candidates = dict.fromkeys((*args, *leaves(args)))
        return [arg for arg in candidates if any(patterns.match(pattern, arg) for pattern in self._patterns)]

    def in_words(self, words: Sequence[str]) -> bool:
        return bool(self.among(_parsed(words)) or self.among([gcc_parser.make(word) for word in words]))


def about_flag(flag: str, given: Sequence[Arg], plan: Sequence[Step], context: Context, record: Record) -> Record:
    wanted = _Wanted(flag)
    origins = list(dict.fromkeys(arg.origin for arg in wanted.among(given)))
    made: list[Record] = []
    forms: list[list[str]] = [list(arg.words) for arg in wanted.among(given)]
    for change in record["changes"]:
        if wanted.in_words(change["before"]) or wanted.in_words(change["after"]) or change["before"] in forms:
            made.append(change)
            forms.append([word for word in change["after"] if not word.startswith("(")])
    reached = []
    for command in (command for step in plan for command in step.commands):
        present = wanted.in_words(command.argv[1:]) or any(_holds(command.argv, form) for form in forms if form)
        passes = [{"pass": name, "has_flag": wanted.in_words(argv[1:])} for name, argv in _passes(command, context)]
        if present and made and made[-1]["rule"] == "one-pass" and command.files:
            passes = []  # A header carries it.
        reached.append({"tool": command.argv[0], "has_flag": present, "passes": passes})
    return {"flag": flag, "given_by": origins, "changes": made, "commands": reached}


def flag_lines(answer: Record) -> Iterator[str]:
    yield f"Flag {shlex.quote(answer['flag'])}"
    yield f"  given by {' and '.join(answer['given_by'])}" if answer["given_by"] else "  is not in the command"
    yield from (line for change in answer["changes"] for line in text.change_lines(change))
    for command in answer["commands"]:
        yield f"  {'reaches' if command['has_flag'] else 'does not reach'} {command['tool']}"
        passes = command["passes"]
        if any(each["has_flag"] for each in passes):
            yield from (f"    {'yes' if each['has_flag'] else 'no '}  {each['pass']}" for each in passes)
        elif passes and command["has_flag"]:
            yield "    the driver acts on it, and gives its passes another spelling or none"


def _parsed(words: Sequence[str]) -> list[Arg]:
    return mixed.parse_plain(words)


def _holds(argv: Sequence[str], form: list[str]) -> bool:
    return any(argv[start : start + len(form)] == form for start, word in enumerate(argv) if word == form[0])


def _passes(command: Command, context: Context) -> Iterator[tuple[str, list[str]]]:
    """By the driver's own dry run, which compiles nothing."""
    is_nvcc = identify.kind_of(command.argv[0], context.memo) is NVCC
    with Scratch() as scratch:
        argv = [word.replace(context.scratch.prefix, scratch.prefix) for word in command.argv]
        files = {path.replace(context.scratch.prefix, scratch.prefix): text for path, text in command.files.items()}
        Command(argv, files=files).prepare()
        asking = dry_run.asking(argv) if is_nvcc else [*argv, "-###"]
        printed = process.ask(asking, {**command.env, "TMPDIR": scratch.folder}).text
    commands = dry_run.commands_in(printed, context.system) if is_nvcc else gcc_preprocessing.listed_commands(printed)
    for each in commands:
        yield _name_of_pass(each), each


def _name_of_pass(argv: list[str]) -> str:
    tool, line = os.path.basename(argv[0]), " ".join(argv)
    arch = re.search(r"-D__CUDA_ARCH__=(\d+)0 |-arch[ =](?:sm|compute)_(\w+)|-target-cpu (gfx\w+|sm_\w+)", line)
    for_arch = f" for {arch[3] or f'sm_{arch[1] or arch[2]}'}" if arch else ""
    if "-cc1" in argv:
        return (
            f"device compile{for_arch} ({tool})"
            if re.search(r" -f(cuda|sycl)-is-device", line)
            else f"host compile ({tool})"
        )
    if "-D__NVCC__" in argv and "-E" in argv:
        return f"{'device' if arch else 'host'} preprocessing{for_arch} ({tool})"
    if "-c" in argv or tool in ("cc1", "cc1plus"):
        return f"host compile ({tool})"
    return tool + for_arch
