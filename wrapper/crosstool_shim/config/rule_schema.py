"""The keys of a rule and of advice, and how each is read."""

from __future__ import annotations

import os
import re

from crosstool_shim.config import shapes, values
from crosstool_shim.config.flag_reader import FlagReader, check_groups
from crosstool_shim.config.rules import placeholders
from crosstool_shim.config.shapes import SOURCES, SWITCH, TEXT, TEXTS, VARIABLES, Key, Shape, choices, some
from crosstool_shim.model.changes import ChangeClass
from crosstool_shim.model.job import PHASES
from crosstool_shim.model.rules import FINDINGS, Advice, Rule, Vocabulary
from crosstool_shim.model.settings import ValueType
from crosstool_shim.util import versions
from crosstool_shim.util.errors import did_you_mean
from crosstool_shim.util.yaml_tree import Node


class RuleSchema:
    def __init__(self, vocabulary: Vocabulary) -> None:
        flags = FlagReader(vocabulary)
        words, patterns = Shape(flags.words, TEXTS), Shape(flags.patterns, TEXTS)
        pairs = Shape(flags.replacements, shapes.one_or_more({"type": "object", "additionalProperties": TEXTS}))
        ranges = Shape(_ranges, TEXTS)
        identifier = Key(Shape(_identifier, TEXT.schema), required=True)
        text, error = Key(TEXT, required=True), Key(Shape(flags.regex, TEXT.schema), required=True)
        define = Key(TEXT, "A macro to define before any header that the compiler includes by itself")
        self.conditions = {
            "compiler": Key(choices(vocabulary.compilers), "The compiler that runs"),
            "language": Key(choices(vocabulary.languages), "The source's language"),
            "phase": Key(choices(PHASES), "What the command does"),
            "host": Key(choices(vocabulary.hosts), "The host compiler's family"),
            "version": Key(ranges, "The compiler's or the toolkit's version, as in \">=12, <13\""),
            "host_version": Key(ranges, "The host compiler's version"),
            "libc": Key(ranges, "glibc's version"),
            "flags": Key(patterns, "All of these flags are given"),
            "any_flag": Key(patterns, "One of these flags is given"),
            "no_flag": Key(patterns, "None of these flags is given"),
            "gpu": Key(SWITCH, "Whether this machine has a GPU"),
            "hip_platform": Key(choices(("amd", "nvidia")), "The platform that hipcc builds for"),
            "map_paths": Key(SWITCH, "Whether cache.map_paths is on"),
            "arch": Key(Shape(_archs, TEXTS), "An architecture that the command names"),
            "source": Key(SOURCES, "A pattern for the source's path"),
            "env": Key(VARIABLES, "Patterns for variables"),
            "fails": Key(
                shapes.mapping({"code": text, "error": error, "define": define}), "This code fails with this error"
            ),
        }
        self.actions = {
            "add": Key(words, "Flags to put last"),
            "prepend": Key(words, "Flags to put first"),
            "remove": Key(patterns, "Patterns of flags to take out"),
            "keep_last": Key(patterns, "Patterns of flags of which only the last is kept"),
            "host_only": Key(patterns, "Patterns of flags for the host pass alone"),
            "device_only": Key(patterns, "Patterns of flags for the device passes alone"),
            "warn": Key(TEXT, "A warning to print"),
            "refuse": Key(TEXT, "Fails the call with this message"),
            "where_exists": Key(TEXT, "Replaces only where this path exists"),
            "replace": Key(pairs, "Each pattern, and what stands in its place"),
            "cancel": Key(pairs, "Each pattern, and the flags that it takes out with it"),
            "show_commands": Key(SWITCH, "Prints the commands that run"),
            "set_env": Key(VARIABLES, "Variables for the compiler"),
            "host_compiler": Key(Shape(_program, TEXT.schema), "Pins the host compiler"),
        }
        when = Key(Shape(self._conditions, {"$ref": "#/definitions/conditions"}))
        confirm = Key(Shape(_finding, {"enum": list(FINDINGS)}), "A check that must find something, for ${finding}")
        self.rule_keys = {
            "id": identifier,
            "reason": text,
            "when": when,
            "unless": when,
            "enabled": Key(SWITCH),
            "tested": Key(TEXT),
            "error": Key(error.shape, "Applies only after a failure with this message, and runs the compiler again"),
            "confirm": confirm,
            "class": Key(choices(list(ChangeClass)), "Of a built-in rule: why it may change a command"),
            "refused_when": when._replace(meaning="Where the tool is certain to fail, so the rule need not wait"),
            **self.actions,
        }
        self.advice_keys = {
            "id": identifier,
            "error": error,
            "say": text,
            "when": when,
            "confirm": confirm,
            "example": Key(TEXT, "A message that `error` matches"),
            "fix": Key(words, "Flags to try on the failed command. Advice that changes nothing is not shown"),
            "last_resort": Key(SWITCH, "Speaks only if no other advice has"),
        }

    def rule(self, node: Node) -> Rule:
        given = shapes.read_mapping(node, "a rule", self.rule_keys)
        actions = {name: value for name, value in given.items() if name in self.actions}
        if not actions.keys() - {"where_exists"}:
            node.fail(f"rule '{given['id']}' does nothing. Give it one of: {', '.join(self.actions)}.")
        texts = [*actions.get("add", ()), *actions.get("prepend", ()), *actions.get("set_env", {}).values()]
        texts += [word for _, words in actions.get("replace", ()) for word in words]
        if "confirm" in given and "error" not in given:
            node.fail("`confirm` looks into a failure, so it goes with `error`.")
        if "where_exists" in actions:
            for pattern, _ in actions.get("replace") or node.fail("`where_exists` goes with `replace`."):
                check_groups(node.mapping("a rule")["where_exists"], actions["where_exists"], pattern.regex)
        return Rule(
            id=given["id"],
            reason=" ".join(given["reason"].split()),
            source=node.where,
            when=given.get("when", {}),
            unless=given.get("unless", {}),
            actions=actions,
            placeholders=placeholders.named_in(texts),
            enabled=given.get("enabled", True),
            tested=given.get("tested", ""),
            error=given.get("error", ""),
            confirm=given.get("confirm", ""),
            kind=given.get("class", [""])[0],
            refused_when=given.get("refused_when", {}),
        )

    def advice(self, node: Node) -> Advice:
        given = shapes.read_mapping(node, "advice", self.advice_keys)
        check_groups(node.mapping("advice")["say"], given["say"], given["error"])
        return Advice(**{"source": node.where, "when": {}, **given})

    def _conditions(self, node: Node, what: str) -> dict[str, object]:
        return shapes.read_mapping(node, f"`{what}`", self.conditions)


def _identifier(node: Node, what: str) -> str:
    if not re.fullmatch(r"[\w][\w.+/-]*", node.text(what)):
        node.fail(f"'{node.value}' can't be an id. Use letters, digits and dashes.")
    return node.text(what)


def _finding(node: Node, what: str) -> str:
    if node.text(what) not in FINDINGS:
        node.fail(f"unknown {what} '{node.value}'. {did_you_mean(node.text(what), FINDINGS)}")
    return node.text(what)


def _program(node: Node, what: str) -> str:
    return str(values.convert(ValueType.PROGRAM, node.text(what), os.path.dirname(node.path)))


def _ranges(node: Node, what: str) -> list[str]:
    for item in some(node, what):
        try:
            versions.comparisons(item.text(what))
        except ValueError:
            item.fail(f'\'{item.value}\' is not a version range. Write, in quotes, "12.4", ">=12, <13" or "12.0-12.4".')
    return [item.text(what) for item in node.items()]


def _archs(node: Node, what: str) -> list[str]:
    names = (item.text(what).lower() for item in some(node, what))
    return [re.sub(r"^(?:sm_?|compute_)|\.|\+ptx$|-real$|-virtual$", "", name) for name in names]
