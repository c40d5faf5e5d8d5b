"""`${name}` and `${1}` in rules and advice."""

from __future__ import annotations

import re
from collections.abc import Iterable

from crosstool_shim.config.rules.conditions import Situation
from crosstool_shim.model.rules import PLACEHOLDERS

PATTERN = r"\$\{(\w+)(?::(\d))?\}"


def named_in(texts: Iterable[str]) -> list[str]:
    found = (each for text in texts for each in re.findall(PATTERN, text))
    return sorted({name for name, group in found if name in PLACEHOLDERS and not group})


def groups_in(text: str) -> list[int]:
    return [int(group or name) for name, group in re.findall(PATTERN, text) if group or name.isdigit()]


def value(name: str, situation: Situation, folder: str) -> str:
    if name == "finding":
        return situation.finding
    return folder if name == "rules_dir" else situation.facts.fact(name, situation.job)


def fill(text: str, situation: Situation, folder: str, found: re.Match[str] | None = None) -> str:
    """Any other `${...}`, such as a linker's `${ORIGIN}`, stays as it is."""

    def replacement(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if name.isdigit() and found:
            return found[int(name)] or ""
        return value(name, situation, folder) if name in PLACEHOLDERS else placeholder[0]

    return re.sub(PATTERN, replacement, text) if "${" in text else text


def fill_words(
    words: Iterable[str], situation: Situation, folder: str, found: re.Match[str] | None = None
) -> list[str]:
    """`${arch_flags}`, or `${arch_flags:1}` for a captured list, gives as many words as it takes."""
    filled: list[str] = []
    for word in words:
        if word == "${arch_flags}":
            filled += value("arch_flags", situation, folder).split()
        elif word in ("${stable_maps}", "${finding}"):
            filled += filter(None, value(word[2:-1], situation, folder).split("\0"))
        elif word.startswith("${arch_flags:") and found:
            filled += situation.facts.arch_flags(found[groups_in(word)[0]], situation.job)
        else:
            filled.append(fill(word, situation, folder, found))
    return filled
