"""Patterns for paths."""

from __future__ import annotations

import re

WILDCARD = r"\*\*/|\*\*|\*|\?|\[!?(?:a-z|A-Z|0-9|[\w.+])+\]|\{[^{}/]*,[^{}/]*\}"


def source_regex(glob: str) -> str:
    """`**` crosses folders and `*` does not."""
    wild = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def translated(piece: str) -> str:
        if re.fullmatch(r"\[.+\]", piece):
            return "[" + re.sub(r"^!", "^", re.sub(r"[\\\[]", r"\\\g<0>", piece[1:-1])) + "]"
        if re.fullmatch(r"\{.*,.*\}", piece):
            return f"(?:{'|'.join(map(source_regex, piece[1:-1].split(',')))})"
        return wild.get(piece) or re.escape(piece)

    return "".join(map(translated, re.split(f"({WILDCARD})", glob)))
