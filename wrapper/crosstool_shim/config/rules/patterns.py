"""Patterns for flags."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from crosstool_shim.model.arguments import INCOMPLETE, Arg, Form
from crosstool_shim.model.rules import Pattern, Vocabulary
from crosstool_shim.util.startup.hints import Any

REGEX_MARK, OUTSIDE_MARK = "re:", "^"


def compile_flag(written: str, vocabulary: Vocabulary) -> Pattern:
    """Raises `re.error` for a bad regular expression."""
    body = written.removeprefix(OUTSIDE_MARK)
    outside = body != written
    if body.startswith(REGEX_MARK):
        regex = body.removeprefix(REGEX_MARK)
        re.compile(regex)
        return Pattern(written, regex, _leading_literal(regex), outside)
    text = _one_spelling(body, vocabulary)
    pieces = re.split(r"([*?])", text)
    regex = "".join({"*": "(.*)", "?": "(.)"}.get(piece) or re.escape(piece) for piece in pieces)
    return Pattern(written, regex, pieces[0].rstrip("="), outside)


def _leading_literal(regex: str) -> str:
    if "|" in re.sub(r"\((?:[^()]|\([^()]*\))*\)", "", regex):
        return ""
    found = re.match(r"(?:[\w=,-](?![?*{]))*", regex)
    return found[0] if found else ""


def _one_spelling(body: str, vocabulary: Vocabulary) -> str:
    """The pattern in the spelling of `Arg.text`. An option named without its value takes any value."""
    option = vocabulary.option_spelled(body)
    if option is not None and option.form not in (Form.FLAG, Form.JOINED):
        return Arg(option, "*", (body,)).text
    for words in (body.split(None, 1), [body]):
        args = vocabulary.parse(words)
        if len(args) == 1 and args[0].option is not INCOMPLETE:
            return args[0].text
    return body


class Matcher:
    """Matches patterns against one list of arguments."""

    def __init__(self, args: Sequence[Arg], lines: list[str] | None = None) -> None:
        self.args = args
        #: For each argument, every text that a pattern may be tried on.
        self.lines = lines_of(args) if lines is None else lines
        self._all_text = "\n".join(self.lines)

    def candidates(self, pattern: Sequence[Any]) -> list[int]:
        """The positions of the arguments that may match."""
        needle = Pattern(*pattern).needle
        return [n for n, line in enumerate(self.lines) if needle in line] if needle in self._all_text else []

    def matches(self, pattern: Sequence[Any]) -> Iterator[Arg]:
        for arg in map(self.args.__getitem__, self.candidates(pattern)):
            yield from (each for each in (arg, *arg.parts) if match(pattern, each, inside=each is not arg))

    def has(self, pattern: Sequence[Any]) -> bool:
        return next(self.matches(pattern), None) is not None


def match(pattern: Sequence[Any], arg: Arg, *, inside: bool = False) -> re.Match[str] | None:
    _, regex, needle, outside_wrappers = pattern
    if outside_wrappers and (inside or arg.side):
        return None
    for text in _texts(arg):
        if needle in text and (found := re.fullmatch(regex, text, re.S)):
            return found
    return None


def lines_of(args: Sequence[Arg]) -> list[str]:
    return ["\n".join(text for each in (arg, *arg.parts) for text in _texts(each)) for arg in args]


def _texts(arg: Arg) -> Iterator[str]:
    """The one spelling, then the user's own. A list such as -DA,B is matched by its parts alone."""
    if arg.parts and arg.parts[0].name == arg.name:
        return
    yield (text := arg.text)
    if (spelled := " ".join(arg.words)) != text:
        yield spelled
