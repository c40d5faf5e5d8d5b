"""Looking a word up in an option table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from crosstool_shim.model.arguments import Form, Option
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util.startup.tuples import NamedTuple


class Match(NamedTuple):
    option: Option
    value: str | None
    length: int  # words taken; 0 where the value is missing
    exact: bool  # the word names the option in full, and is no mere prefix match


class Table:
    def __init__(self, options: Iterable[Option]) -> None:
        self.by_spelling = {spelling: option for option in options for spelling in (option.name, *option.aliases)}
        # Long spellings take their value after `=`, never glued on.
        self._prefixes = {
            spelling: option
            for spelling, option in self.by_spelling.items()
            if option.form & Form.JOINED and (spelling == option.name or not spelling.startswith("--"))
        }
        self._prefix_lengths = sorted({len(prefix) for prefix in self._prefixes}, reverse=True)

    def __getitem__(self, spelling: str) -> Option:
        return self.by_spelling[spelling]

    def match(self, words: Sequence[str], index: int) -> Match | None:
        word = words[index]
        option = self.by_spelling.get(word)
        if option is not None:
            if option.form & Form.SEPARATE:
                if index + 1 == len(words):
                    return Match(option, None, 0, True)
                return Match(option, words[index + 1], 2, True)
            if option.form != Form.EQUALS:
                return Match(option, "" if option.form == Form.JOINED else None, 1, True)
        spelling, equals, value = word.partition("=")
        option = self.by_spelling.get(spelling) if equals else None
        if option and (
            option.form & Form.EQUALS or (option.form and spelling not in self._prefixes and word[1] == "-")
        ):
            return Match(option, value, 1, True)
        for length in self._prefix_lengths:
            option = self._prefixes.get(word[:length]) if length < len(word) else None
            if option is not None:
                return Match(option, word[length:], 1, False)
        return None


def rows(names: str, form: int = Form.FLAG, traits: int = 0, uncacheable: Refusal | None = None) -> list[Option]:
    """Options that share their properties. Spellings of one option are joined by `|`."""
    spelled = (entry.split("|") for entry in names.split())
    return [Option(name, form, tuple(aliases), traits, uncacheable) for name, *aliases in spelled]
