"""Applies rules in order. Each sees the arguments as the one before left them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from crosstool_shim.config.rules import conditions, patterns, placeholders
from crosstool_shim.config.rules.conditions import Situation
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.model.arguments import Arg, Dialect, Side, words_of
from crosstool_shim.model.changes import ChangeClass
from crosstool_shim.model.job import Job
from crosstool_shim.model.rules import Rule
from crosstool_shim.model.trace import Change, Trace, Verdict
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.startup.hints import Any

#: What stands in a matched argument's place, or None to leave it.
Edit = Callable[[Arg, "re.Match[str]"], "list[Arg] | None"]
_ON_WORDS = ("cancel", "keep_last", "remove", "replace", "where_exists", "host_only", "device_only")
_BEYOND_WORDS = {"refuse", "host_compiler"}
_WAITS = "it leaves alone a command that may work, and applies only after the compiler has failed in one way"
_NO_MATCH = "its conditions hold, but no flag matches its patterns"


def apply(rules: Iterable[Rule], args: Sequence[Arg], facts: Facts, trace: Trace) -> tuple[list[Arg], dict[str, str]]:
    """The new arguments, and the variables that rules set."""
    situation = Situation(Job(args), facts)
    env = facts.rule_env = {}
    for rule in rules:
        why_not = ""
        for finding in facts.gate.findings_for(rule.id) or [""]:
            situation.finding = finding
            if not (why_not := _why_not(rule, situation)):
                firing = _Firing(rule, situation, trace, env, _must_wait(rule, situation))
                firing.run()
                situation = firing.situation
                why_not = "" if firing.acted else _WAITS if firing.held_back else _NO_MATCH
        trace.verdicts.append(Verdict(rule.id, facts.compiler_names()[0], not why_not, why_not))
    return list(situation.job.args), env


def waiting(rules: Iterable[Rule], job: Job, facts: Facts) -> list[Change]:
    """What each rule that waits would change, if the job failed with its error. Those that look into it can't tell."""
    changes: list[Change] = []
    for rule in (rule for rule in rules if rule.enabled and rule.error and not rule.confirm):
        situation, trace = Situation(job, facts), Trace()
        if not (facts.gate.findings_for(rule.id) or rule.actions.keys() & _BEYOND_WORDS or _unmet(rule, situation)):
            _Firing(rule, situation, trace, {}, must_wait=False).run()
            changes += [each._replace(kind=ChangeClass.FAILED, error=rule.error) for each in trace.changes]
    return changes


def view_of(rules: Iterable[Rule], source: Arg, facts: Facts) -> list[bool]:
    """Two sources with different views can't share a command."""
    situation = Situation(Job([source]), facts)
    clauses = (clause for rule in rules if rule.enabled for clause in (rule.when, rule.unless))
    about_sources: Iterable[dict[str, Any]] = (
        {name: clause[name] for name in ("source", "language") if name in clause} for clause in clauses
    )
    return [not conditions.first_unmet(clause, situation) for clause in about_sources if clause]


def _why_not(rule: Rule, situation: Situation) -> str:
    if not rule.enabled:
        return f"it is turned off; `enable: [{rule.id}]` in shim.yaml turns it on"
    # A translation still applies to the words that the compiler refuses.
    if rule.kind != ChangeClass.TRANSLATION and _must_wait(rule, situation):
        return _WAITS
    return _unmet(rule, situation)


def _must_wait(rule: Rule, situation: Situation) -> bool:
    """Whether it must leave alone a command that may work."""
    gate = situation.facts.gate
    if not (rule.error or rule.kind == ChangeClass.TRANSLATION) or gate.findings_for(rule.id):
        return False
    if rule.kind and not rule.confirm and gate.is_asked_for(rule.id):
        return False
    if gate.routed and rule.kind == ChangeClass.TRANSLATION:
        return False
    return not rule.refused_when or bool(conditions.first_unmet(rule.refused_when, situation))


def _unmet(rule: Rule, situation: Situation) -> str:
    if unmet := conditions.first_unmet(rule.when, situation):
        return unmet
    if rule.unless and not conditions.first_unmet(rule.unless, situation):
        return f"its `unless` holds ({', '.join(rule.unless)})"
    empty = (name for name in rule.placeholders if not placeholders.value(name, situation, rule.folder))
    return next((f"${{{name}}} has no value here" for name in empty), "")


class _Firing:
    def __init__(self, rule: Rule, situation: Situation, trace: Trace, env: dict[str, str], must_wait: bool) -> None:
        self.rule = rule
        self.situation = situation
        self.trace = trace
        self.env = env
        self._must_wait = must_wait
        self.acted = self.held_back = False

    def run(self) -> None:
        actions, rule = self.rule.actions, self.rule
        if self._must_wait:
            actions = {name: value for name, value in actions.items() if name in _ON_WORDS}
            self.held_back = not actions
        if "refuse" in actions:
            raise UserError(f"conflict: {self._fill(actions['refuse'])}\n(rule {rule.id}, {rule.source})")
        for pattern, words in actions.get("cancel", ()):
            self._cancel(pattern, " ".join(words))
        for pattern in actions.get("keep_last", ()):
            self._keep_last(pattern)
        for pattern in actions.get("remove", ()):
            self._edit(pattern, lambda arg, found: [])
        for pattern, words in actions.get("replace", ()):
            self._edit(pattern, self._replacer(words))
        if added := self._parse(actions.get("prepend", ())):
            self._insert(0, added)
        if added := self._parse(actions.get("add", ())):
            self._insert(len(self.situation.job.args), added)
        for action, side in (("host_only", Side.HOST), ("device_only", Side.DEVICE)):
            for pattern in actions.get(action, ()):
                self._edit(pattern, _sender(side))
        for name, text in actions.get("set_env", {}).items():
            self.env[name] = self._fill(text)
            self._record([], [f"{name}={self.env[name]}"])
        if "host_compiler" in actions:
            self.situation.facts.pin_host(actions["host_compiler"], f"the rule {rule.id}")
            self._record([], [f"(host compiler {actions['host_compiler']})"])
        if actions.get("show_commands"):
            self.trace.show_commands = self.acted = True
        if "warn" in actions:
            self.trace.warn(f"warning: {self._fill(actions['warn'])} (rule {rule.id})")
            self.acted = True

    def _cancel(self, pattern: Sequence[Any], cancelled: str) -> None:
        for arg in list(self.situation.matcher.matches(pattern)):
            written = self._fill(cancelled, patterns.match(pattern, arg))
            self._edit(patterns.compile_flag(written, self.situation.facts.vocabulary), lambda *_: [])
        self._edit(pattern, lambda *_: [])

    def _keep_last(self, pattern: Sequence[Any]) -> None:
        found = list(self.situation.matcher.matches(pattern))
        if len(found) > 1:
            self._edit(pattern, lambda arg, _: None if arg is found[-1] else [])

    def _replacer(self, words: list[str]) -> Edit:
        def replace(arg: Arg, found: re.Match[str]) -> list[Arg] | None:
            needed = self.rule.actions.get("where_exists")
            if needed and not self.situation.facts.system.exists(self._fill(needed, found)):
                return None
            kept = [arg] if words[:1] == ["${0}"] else []
            new = self._parse(words[len(kept) :], found)
            return kept + [each._replace(side=arg.side) if each.dialect == Dialect.GCC else each for each in new]

        return replace

    def _edit(self, pattern: Sequence[Any], edit: Edit) -> None:
        def edited(arg: Arg, inside: bool) -> list[Arg] | None:
            found = patterns.match(pattern, arg, inside=inside)
            new = edit(arg, found) if found and self._may_change(arg) else None
            if new is not None:
                self._record(list(arg.words), _shown(new))
            return new

        splices = []
        for position in self.situation.matcher.candidates(pattern):
            arg = self.situation.job.args[position]
            new = edited(arg, False)
            if new is None and arg.parts:
                parts = [edited(part, True) for part in arg.parts]
                # A wrapper that nothing touched keeps its exact spelling.
                if any(each is not None for each in parts):
                    pairs = zip(arg.parts, parts, strict=True)
                    new = [each for old, result in pairs for each in ([old] if result is None else result)]
            if new is not None:
                splices.append((position, position + 1, new))
        if splices:
            self.situation = self.situation.spliced(splices)

    def _may_change(self, arg: Arg) -> bool:
        facts, job = self.situation.facts, self.situation.job
        if self.rule.kind in ("", ChangeClass.SETTING) or arg.is_added:
            return True
        may = not facts.gate.is_under_test(arg.words) and (not self._must_wait or facts.refuses(arg, job))
        self.held_back |= not may
        return may

    def _insert(self, position: int, added: list[Arg]) -> None:
        self.situation = self.situation.spliced([(position, position, added)])
        self._record([], words_of(added))

    def _record(self, before: list[str], after: list[str]) -> None:
        self.acted = True
        rule, gate = self.rule, self.situation.facts.gate
        self.trace.changes.append(Change(rule.id, rule.source, rule.reason, before, after, gate.class_of(rule)))

    def _fill(self, text: str, found: re.Match[str] | None = None) -> str:
        return placeholders.fill(text, self.situation, self.rule.folder, found)

    def _parse(self, words: Sequence[str], found: re.Match[str] | None = None) -> list[Arg]:
        if not words:
            return []
        filled = placeholders.fill_words(words, self.situation, self.rule.folder, found)
        return self.situation.facts.parse(filled, f"the rule {self.rule.id}")


def _sender(side: Side) -> Edit:
    return lambda arg, _: None if arg.side or arg.is_input else [arg._replace(side=side)]


def _shown(args: list[Arg]) -> list[str]:
    sides = {arg.side for arg in args} & {Side.HOST, Side.DEVICE}
    return words_of(args) + [f"({side} only)" for side in sides]
