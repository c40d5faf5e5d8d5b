"""`--explain`: prints the plan that the runner would get."""

from __future__ import annotations

from crosstool_shim import driver, invocation
from crosstool_shim.commands import output
from crosstool_shim.errors import Uncacheable, UserError
from crosstool_shim.explanation import questions, record, text
from crosstool_shim.plan import Step
from crosstool_shim.planner import Planner


class _Request:
    def __init__(self) -> None:
        self.json = False
        self.flags: list[str] = []
        self.rules: list[str] = []

    def take(self, words: list[str]) -> list[str]:
        """Reads our own options from the front, and returns the rest."""
        while words and words[0].partition("=")[0] in ("--explain", "--json", "--flag", "--rule"):
            name, equals, value = words[0].partition("=")
            words = words[1:]
            self.json |= name == "--json"
            if name in ("--flag", "--rule"):
                if not equals and not words:
                    raise UserError(
                        f"{name} needs a value, as in --flag=-DNDEBUG or --rule=nvcc-no-pedantic.", status=2
                    )
                value, words = (value, words) if equals else (words[0], words[1:])
                (self.flags if name == "--flag" else self.rules).append(value)
        return words


def from_shim_words(words: list[str]) -> int:
    request = _Request()
    rest = request.take(words)
    if not rest or rest[0].startswith("-"):
        raise UserError(
            "--explain takes --json, --flag FLAG and --rule ID, then a command: shim --explain nvcc -c a.cu", 2
        )
    return _explain(request, rest)


def from_compiler_words(name: str, words: list[str]) -> int:
    request = _Request()
    position = words.index("--explain")
    position -= words[position - 1 : position] == ["--json"]
    return _explain(request, [name, *words[:position], *request.take(words[position:])])


def _explain(request: _Request, words: list[str]) -> int:
    called = invocation.read(words)
    planner = Planner(called, shown_only=True, bare=driver.is_bypassed())
    if driver.runs_plain(called):
        plan = [
            Step("the plain compiler, as SHIM_DISABLE asks", [driver.plain_command(called)], Uncacheable("cache_off"))
        ]
    else:
        plan = planner.plan()
    context = planner.context
    explained = record.of(called, context, plan, [record.prospect(step, context) for step in plan])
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
