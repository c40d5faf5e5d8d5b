"""Reads the flags and patterns in a rule, and catches the ways in which YAML cuts them."""

from __future__ import annotations

import itertools
import re

from crosstool_shim.config.rules import placeholders
from crosstool_shim.config.rules.patterns import REGEX_MARK, compile_flag
from crosstool_shim.config.shapes import some
from crosstool_shim.model.arguments import INCOMPLETE
from crosstool_shim.model.rules import Pattern, Vocabulary
from crosstool_shim.util.shell import shell_words
from crosstool_shim.util.yaml_tree import Node

#: Flags whose values often hold commas.
_TAKES_COMMAS = re.compile(r"-W[lap]$|-X\w+=|--?\w[\w-]*-options=|-gencode|--generate-code|arch=")


class FlagReader:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    def words(self, node: Node, what: str) -> list[str]:
        words: list[str] = []
        for item, text in _flag_texts(node, what):
            pieces = text.split(None, 1)
            if len(pieces) == 2 and len(self.vocabulary.parse(pieces)[0].words) == 2:
                words += pieces  # `-include config.h`
            elif _looks_like_several_flags(text):
                item.fail(f"'{text}' looks like several flags. Write them as a list: [{', '.join(text.split())}]")
            else:
                words.append(text)
        if self.vocabulary.parse(words)[-1].option is INCOMPLETE:
            node.fail(f"{words[-1]} needs a value after it.")
        return words

    def pattern(self, text: str, node: Node) -> Pattern:
        try:
            return compile_flag(text, self.vocabulary)
        except (re.error, RecursionError, OverflowError) as error:
            node.fail(f"'{text}' is not a valid regular expression: {error}.")

    def patterns(self, node: Node, what: str) -> list[Pattern]:
        found: list[Pattern] = []
        items = _flag_texts(node, what)
        while items:
            item, text = items.pop(0)
            if (
                items
                and not re.match(r"-|re:|\^", items[0][1])
                and len(self.vocabulary.parse([text, items[0][1]])) == 1
            ):
                text += " " + items.pop(0)[1]  # [-isystem, /usr/include]
            found.append(self.pattern(text, item))
        return found

    def replacements(self, node: Node, what: str) -> list[tuple[Pattern, list[str]]]:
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
            pattern, words = self.pattern(text, target), self.words(target, f"the replacement for {text}")
            check_groups(target, " ".join(words), pattern.regex)
            replacements.append((pattern, words))
        return replacements

    def regex(self, node: Node, what: str) -> str:
        return self.pattern(REGEX_MARK + node.text(what), node).regex


def check_groups(node: Node, text: str, regex: str) -> None:
    captured = re.compile(regex).groups
    if beyond := [number for number in placeholders.groups_in(text) if number > captured]:
        node.fail(f"${{{beyond[0]}}} is used, but the pattern has {captured} wildcards or groups.")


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


def _looks_like_several_flags(text: str) -> bool:
    # An -X option's value is made of flags.
    if not text.startswith("-") or text.startswith("-X"):
        return False
    words = shell_words(text)
    return len(words) > 1 and bool(re.match(r"--?[A-Za-z]", words[1]))
