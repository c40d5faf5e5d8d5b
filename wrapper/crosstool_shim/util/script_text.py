"""What a script's text shows without running it."""

from __future__ import annotations

import re

MAX_SCRIPT_BYTES = 1 << 20


def variables_named(text: str) -> list[str]:
    """An interpreter copies its whole environment, so only a script's text shows which variables it reads."""
    capitals = re.findall(r"\b[A-Z_][A-Z0-9_]+\b", text)
    others = re.findall(r"(?:\$\{?[!#]?|(?:env|ENV)\w*\W{1,2}(?:get\W\W)?)([A-Za-z_]\w*)", text)
    return list(dict.fromkeys([*capitals, *others]))


def without_comments(text: str) -> str:
    """A launcher may have a binary after its first lines, which goes too."""
    return re.sub(r"(?m)^\s*#(?!!).*", "", text.partition("\0")[0])
