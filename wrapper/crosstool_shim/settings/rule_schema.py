"""Checks rules and advice, and turns them into the plain data of `rules.model`."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Collection
from typing import Any

from crosstool_shim import versions
from crosstool_shim.args import gcc_parser, job, languages, nvcc_options
from crosstool_shim.args.nvcc_values import shell_words
from crosstool_shim.errors import did_you_mean
from crosstool_shim.rules import patterns, placeholders
from crosstool_shim.rules.model import COMPILERS, Advice, Pattern, Rule
from crosstool_shim.settings import model, values
from crosstool_shim.settings.yaml_tree import Node

Reader = Callable[[Node, str], Any]

SYNONYMS = {"g++": "gcc", "clang++": "clang", "icx": "icpx", "compute++": "computecpp", "cpp": "c++", "cxx": "c++"}
HOSTS = ("gcc", "clang", "icpx", "other")
#: Flags whose values often hold commas.
_TAKES_COMMAS = re.compile(r"-W[lap]$|-X\w+=|--?\w[\w-]*-options=|-gencode|--generate-code|arch=")


def switch(node: Node, what: str) -> bool:
    try:
        return model.parse_switch(node.text(what))
    except ValueError as error:
        node.fail(f"{what}: {error}.")


def some(node: Node, what: str) -> list[Node]:
    return node.items() or node.fail(f"{what} has no value. Give one, or remove the key.")


def _choices(known: Collection[str]) -> Reader:
    def read(node: Node, what: str) -> list[str]:
        chosen = []
        for item in some(node, what):
            text = item.text(what).lower()
            chosen.append(SYNONYMS.get(text, text))
            if chosen[-1] not in known:
                item.fail(f"unknown {what} '{text}'. {did_you_mean(text, known)}")
        return chosen

    return read


def _ranges(node: Node, what: str) -> list[str]:
    for item in some(node, what):
        try:
            versions.comparisons(item.text(what))
        except ValueError:
            item.fail(f'\'{item.value}\' is not a version range. Write, in quotes, "12.4", ">=12, <13" or "12.0-12.4".')
    return [item.text(what) for item in node.items()]


def sources(node: Node, what: str) -> list[tuple[str, str]]:
    def regex(glob: str) -> str:
        glob += "**" if glob.endswith("/") else ""
        if "/" not in glob or glob.startswith("**/"):
            return ".*/" + patterns.source_regex(glob)
        folder = os.path.realpath(os.path.dirname(node.path))
        glob = os.path.normpath(glob)
        while glob.startswith("../"):
            folder, glob = os.path.dirname(folder), glob[3:]
        return ("" if glob.startswith("/") else re.escape(folder.rstrip("/") + "/")) + patterns.source_regex(glob)

    return [(item.text(what), regex(item.text(what))) for item in some(node, what)]


def _archs(node: Node, what: str) -> list[str]:
    names = (item.text(what).lower() for item in some(node, what))
    return [re.sub(r"^(?:sm_?|compute_)|\.|\+ptx$|-real$|-virtual$", "", name) for name in names]


def _flag_texts(node: Node, what: str) -> list[tuple[Node, str]]:
    """Each item's text, where YAML has not cut a flag at a comma or at a `#`."""
    items = some(node, what)
    for first, second in itertools.pairwise(items):
        touching = first.plain and second.plain and second.span[0] == first.span[1] + 1
        cut = _TAKES_COMMAS.match(first.text(what)) or not second.text(what).startswith("-")
        in_define = re.match(r"-D\w+(=|\()", first.text(what)) and not re.match(r"-[A-Za-z-]", second.text(what))
        if first.plain and second.plain and ((touching and cut) or (in_define and first.line == second.line)):
            first.fail(
                f"YAML cuts this at the comma, into '{first.value}' and '{second.value}'. "
                "If it is one flag, put it in quotes. If it is two, quote each."
            )
    for item in items:
        if item.plain and item.text(what).count('"') % 2:
            item.fail(f"'{item.value}' has an open quote: YAML cut it at ` #` or a comma. Put it in single quotes.")
    return [(item, item.text(what)) for item in items]


def _words(node: Node, what: str) -> list[str]:
    words: list[str] = []
    for item, text in _flag_texts(node, what):
        pieces = text.split(None, 1)
        if len(pieces) == 2 and len(_parsed(pieces)[0].words) == 2:
            words += pieces  # `-include config.h`
        elif _looks_like_several_flags(text):
            item.fail(f"'{text}' looks like several flags. Write them as a list: [{', '.join(text.split())}]")
        else:
            words.append(text)
    if _parsed(words)[-1].option is gcc_parser.INCOMPLETE:
        node.fail(f"{words[-1]} needs a value after it.")
    return words


def _looks_like_several_flags(text: str) -> bool:
    # An -X option's value is made of flags.
    if not text.startswith("-") or text.startswith("-X"):
        return False
    words = shell_words(text)
    return len(words) > 1 and bool(re.match(r"--?[A-Za-z]", words[1]))


def _parsed(words: list[str]) -> list[Any]:
    return gcc_parser.parse_words([(word, "") for word in words], nvcc_options.TABLE)


def _pattern(text: str, node: Node) -> Pattern:
    try:
        return patterns.compile_flag(text)
    except (re.error, RecursionError, OverflowError) as error:
        node.fail(f"'{text}' is not a valid regular expression: {error}.")


def _patterns(node: Node, what: str) -> list[Pattern]:
    found: list[Pattern] = []
    items = _flag_texts(node, what)
    while items:
        item, text = items.pop(0)
        if items and not re.match(r"-|re:|\^", items[0][1]) and len(_parsed([text, items[0][1]])) == 1:
            text += " " + items.pop(0)[1]  # [-isystem, /usr/include]
        found.append(_pattern(text, item))
    return found


def _replacements(node: Node, what: str) -> list[tuple[Pattern, list[str]]]:
    pairs: list[tuple[str, Node]] = []
    for item in some(node, what):
        mapping = item.mapping("replace, as in `replace: {-O2: -O3}`,")
        if mapping.keys() == {"from", "to"}:
            pairs.append((mapping["from"].text("from"), mapping["to"]))
        else:
            pairs += mapping.items()
    replacements = []
    for text, target in pairs:
        if text.isalpha():
            target.fail_at_key(f"'{text}' is not a flag. Write `replace: {{PATTERN: REPLACEMENT}}`.")
        pattern, words = _pattern(text, target), _words(target, f"the replacement for {text}")
        _check_groups(target, " ".join(words), pattern.regex)
        replacements.append((pattern, words))
    return replacements


def _check_groups(node: Node, text: str, regex: str) -> None:
    captured = re.compile(regex).groups
    if beyond := [number for number in placeholders.groups_in(text) if number > captured]:
        node.fail(f"${{{beyond[0]}}} is used, but the pattern has {captured} wildcards or groups.")


def _variables(node: Node, what: str) -> dict[str, str]:
    mapping = node.mapping(what)
    for name, child in mapping.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.A):
            child.fail_at_key(f"'{name}' is not a variable's name. Write `NAME: value`.")
    return {name: "" if child.is_empty else child.text(name) for name, child in mapping.items()}


def _regex(node: Node, what: str) -> str:
    return _pattern(patterns.REGEX_MARK + node.text(what), node).regex


def _probe(node: Node, what: str) -> dict[str, str]:
    fields = required(node, what, ("code", "error"), ())
    return {"code": fields["code"].text("code"), "error": _regex(fields["error"], "error")}


def required(node: Node, what: str, needed: Collection[str], optional: Collection[str]) -> dict[str, Node]:
    fields = node.mapping(what, [*needed, *optional])
    for name in needed:
        if name not in fields:
            node.fail(f"{what} needs `{name}:`.")
    return fields


CONDITIONS: dict[str, Reader] = {
    "compiler": _choices(COMPILERS),
    "language": _choices(languages.ALL),
    "phase": _choices(job.PHASES),
    "host": _choices(HOSTS),
    **dict.fromkeys(("version", "host_version", "libc"), _ranges),
    **dict.fromkeys(("flags", "any_flag", "no_flag"), _patterns),
    **dict.fromkeys(("gpu", "map_paths"), switch),
    "arch": _archs,
    "source": sources,
    "env": _variables,
    "fails": _probe,
}

ACTIONS: dict[str, Reader] = {
    **dict.fromkeys(("add", "prepend"), _words),
    **dict.fromkeys(("remove", "keep_last", "host_only", "device_only"), _patterns),
    **dict.fromkeys(("warn", "refuse", "where_exists"), Node.text),
    **dict.fromkeys(("replace", "cancel"), _replacements),
    "show_commands": switch,
    "set_env": _variables,
    "host_compiler": lambda node, what: values.convert(model.PROGRAM, node.text(what), os.path.dirname(node.path)),
}


def _conditions(fields: dict[str, Node], key: str) -> dict[str, Any]:
    given = fields[key].mapping(f"`{key}`", CONDITIONS) if key in fields else {}
    return {name: CONDITIONS[name](child, name) for name, child in given.items()}


def _identifier(node: Node) -> str:
    if not re.fullmatch(r"[\w][\w.+/-]*", node.text("id")):
        node.fail(f"'{node.value}' can't be an id. Use letters, digits and dashes.")
    return node.text("id")


def rule(node: Node) -> Rule:
    fields = required(node, "a rule", ("id", "reason"), ("when", "unless", "enabled", "tested", *ACTIONS))
    actions = {name: ACTIONS[name](child, name) for name, child in fields.items() if name in ACTIONS}
    if not actions.keys() - {"where_exists"}:
        node.fail(f"rule '{fields['id'].value}' does nothing. Give it one of: {', '.join(ACTIONS)}.")
    texts = [*actions.get("add", ()), *actions.get("prepend", ()), *actions.get("set_env", {}).values()]
    texts += [word for _, words in actions.get("replace", ()) for word in words]
    if "where_exists" in actions:
        for pattern, _ in actions.get("replace") or node.fail("`where_exists` goes with `replace`."):
            _check_groups(fields["where_exists"], actions["where_exists"], pattern.regex)
    return Rule(
        _identifier(fields["id"]),
        " ".join(fields["reason"].text("reason").split()),
        node.where,
        _conditions(fields, "when"),
        _conditions(fields, "unless"),
        actions,
        placeholders.named_in(texts),
        switch(fields["enabled"], "enabled") if "enabled" in fields else True,
        fields["tested"].text("tested") if "tested" in fields else "",
    )


def advice(node: Node) -> Advice:
    fields = required(node, "advice", ("id", "error", "say"), ("when",))
    error, text = _regex(fields["error"], "error"), fields["say"].text("say")
    _check_groups(fields["say"], text, error)
    return Advice(_identifier(fields["id"]), node.where, _conditions(fields, "when"), error, text)
