"""A shell's words, without a shell."""

from __future__ import annotations

import re

_SHELL_WORD = r"""(?as)(?:[^\s'"\\]+|\\.?|'[^']*(?:'|\Z)|"(?:[^"\\]|\\.?)*(?:"|\Z))+"""
_SHELL_PIECE = r"""(?s)\\(.?)|'([^']*)(?:'|\Z)|"((?:[^"\\]|\\.?)*)(?:"|\Z)"""


def inside_double_quotes(text: str) -> str:
    """What a shell makes of `text` between double quotes, expansions aside."""
    return re.sub(r'\\([\\$`"])', r"\1", text) if "\\" in text else text


def shell_words(text: str) -> list[str]:
    """A shell's words, expansions aside. `shlex` is slower, and keeps the backslash of `"\\$"`."""

    def unquote(piece: re.Match[str]) -> str:
        return piece[1] or piece[2] or inside_double_quotes(piece[3] or "")

    return [re.sub(_SHELL_PIECE, unquote, word) for word in re.findall(_SHELL_WORD, text)]
