"""What a preprocessor's output shows."""

from __future__ import annotations

import collections
import os
import re

_MARKER = rb'\n# \d+ "(.*)"([ \d]*)(?=\r?\n)'
_ESCAPE = rb"(?s)\\([0-7]{3}|.)"
_NEAR_DIRECTIVE = rb'\.(?=((?:[iI][nN"]|"\s*")[^;]{0,200}))'
_PIECE_BYTES = 1 << 18


class Preprocessed:
    def __init__(self, text: bytes) -> None:
        self.text = text
        self._markers = _count_markers(text)
        self.has_markers = bool(self._markers)
        #: Each file that was entered, and whether it is a system header. A `#line` enters none.
        self.files: dict[str, bool] = {}
        for path, flags in self._markers:
            if flags.startswith(b" 1") and not (path.startswith(b"<") and path.endswith(b">")):
                name = _unescape(path)
                self.files[name] = self.files.get(name, True) and b"3" in flags

    def mentions(self, path: str) -> bool:
        """Whether the code itself holds a path, as __FILE__ would put it there."""
        raw = os.fsencode(path)
        spellings = {raw, raw.replace(b"\\", b"\\\\").replace(b'"', b'\\"')}
        spellings.add(re.sub(rb"[\x80-\xff]", lambda byte: b"\\%03o" % byte[0][0], raw))
        return any(self.text.count(each) > self._count_in_markers(each) for each in spellings)

    def _count_in_markers(self, text: bytes) -> int:
        return sum(path.count(text) * times for (path, _), times in self._markers.items())

    @property
    def asks_for_file_names(self) -> bool:
        return asks_for_file_names(self.text)

    @property
    def includes_in_assembler(self) -> bool:
        # A directive may be split between string literals.
        pieces = (re.sub(rb'"\s*"', b"", each.lower()) for each in re.findall(_NEAR_DIRECTIVE, self.text))
        return any(re.match(rb'(?:incbin\b|include(?:\s|\\t)*\\?")', each) for each in pieces)


def _count_markers(text: bytes) -> collections.Counter[tuple[bytes, bytes]]:
    """A piece at a time: a list of all the markers would be larger than the text."""
    marker = re.compile(_MARKER)
    counted = collections.Counter(marker.findall(b"\n" + text[: text.find(b"\n") + 1]))
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _PIECE_BYTES) % (len(text) + 1)
        counted.update(marker.findall(text, start, end + 1))
        start = end
    return counted


def asks_for_file_names(text: bytes) -> bool:
    """These are expanded after preprocessing."""
    return b"__builtin_FILE" in text or b"__builtin_source_location" in text


def _unescape(path: bytes) -> str:
    def character(found: re.Match[bytes]) -> bytes:
        return bytes([int(found[1], 8)]) if len(found[1]) == 3 else {b"n": b"\n", b"t": b"\t"}.get(found[1], found[1])

    return os.fsdecode(re.sub(_ESCAPE, character, path))
