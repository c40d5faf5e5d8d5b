"""Whether macros may put `__FILE__` or its kin together from pieces, so that no text has the word."""

from __future__ import annotations

import re
from collections.abc import Iterable

_NAMES = (b"FILE", b"BASE_FILE", b"builtin_FILE", b"builtin_source_location")
#: A word that can be an operand of `##`: one beside it, or a macro's whole argument or body.
_OPERAND = rb"(?:[(,]|define[ \t]+\w+[ \t])\s*(\w+)(?=[ \t]*[,)\r\n])|\b(\w+)(?=\s*##)|##\s*(\w+)"
_WHOLE_WORDS = (b"__FILE__", b"__BASE_FILE__")


def may_spell_file_name(texts: Iterable[bytes]) -> bool:
    """From the project's own texts. A library's macro may do the pasting, and supply the underscores."""
    pieces: set[bytes] = set()
    for text in texts:
        joined = text.replace(b"\\\r\n", b"").replace(b"\\\n", b"")
        if any(joined.count(word) > text.count(word) for word in _WHOLE_WORDS):
            return True
        words = {word for found in re.findall(_OPERAND, joined) for word in found}
        pieces.update(word.strip(b"_") for word in words.difference(_WHOLE_WORDS))
    return any(_is_made_of(name, pieces) for name in _NAMES)


def _is_made_of(name: bytes, pieces: set[bytes]) -> bool:
    name = name.lstrip(b"_")
    return not name or any(name[:end] in pieces and _is_made_of(name[end:], pieces) for end in range(1, len(name) + 1))
