"""The lines of preprocessed text that say where the next line came from. The texts have up to tens of megabytes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

#: A pattern for `#` at the start of a line. `re` finds it many times faster than one that starts with the line break.
DIRECTIVE = rb"#(?<![^\n]#)"
#: A marker, up to its path.
START = DIRECTIVE + rb' \d+ "'
_PIECE_BYTES = 1 << 18


def pieces(text: bytes) -> Iterator[bytes]:
    """Whole lines. Work on a piece needs little memory, and stays in the CPU's cache."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _PIECE_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def moved(text: bytes, moves: Mapping[str, str]) -> Iterator[bytes]:
    """In pieces. Each marker's path moves with the first of the folders that holds it."""
    folders = {os.fsencode(old): os.fsencode(new) for old, new in moves.items()}
    pattern = rb'(%s ?(?:line )?\d+ ")(%s)(?=/)' % (DIRECTIVE, b"|".join(map(re.escape, folders)))
    for piece in pieces(text):
        parts = re.split(pattern, piece) if any(folder in piece for folder in folders) else [piece]
        parts[2::3] = [folders[folder] for folder in parts[2::3]]
        yield b"".join(parts)
