"""What a preprocessor's output shows."""

from __future__ import annotations

import os
import re

from crosstool_shim.util import line_markers

_MARKER = line_markers.START + rb'.*"[ \d]*(?=\r?\n)'
_ENTERING = line_markers.START + rb'(.*)" 1([ \d]*)(?=\r?\n)'
RAW_STRING = rb'(?s)R"([^\s()\\"]*)\(.*?\)\1"'
_ESCAPE = rb"(?s)\\([0-7]{3}|.)"
_NEAR_DIRECTIVE = rb'\.(?=((?:[iI][nN"]|"\s*")[^;]{0,200}))'


class Preprocessed:
    def __init__(self, text: bytes) -> None:
        self.text = text

    @property
    def files(self) -> dict[str, bool]:
        """Each file that was entered, and whether it is a system header. A `#line` enters none."""
        entered: dict[str, bool] = {}
        for path, flags in dict.fromkeys(re.findall(_ENTERING, self.text)):
            if not (path.startswith(b"<") and path.endswith(b">")):
                name = _unescape(path)
                entered[name] = entered.get(name, True) and b"3" in flags
        return entered

    def mentions(self, path: str) -> bool:
        """Whether the code itself holds a path, as __FILE__ would put it there."""
        raw = os.fsencode(path)
        spellings = {raw, raw.replace(b"\\", b"\\\\").replace(b'"', b'\\"')}
        spellings.add(re.sub(rb"[\x80-\xff]", lambda byte: b"\\%03o" % byte[0][0], raw))
        naming = (piece for piece in line_markers.pieces(self.text) if any(each in piece for each in spellings))
        return any(each in code for code in (re.sub(_MARKER, b"", piece) for piece in naming) for each in spellings)

    @property
    def asks_for_file_names(self) -> bool:
        return asks_for_file_names(self.text)

    @property
    def includes_in_assembler(self) -> bool:
        # A directive may be split between string literals.
        pieces = (re.sub(rb'"\s*"', b"", each.lower()) for each in re.findall(_NEAR_DIRECTIVE, self.text))
        return any(re.match(rb'(?:incbin\b|include(?:\s|\\t)*\\?")', each) for each in pieces)


def has_directive_in_string(text: bytes) -> bool:
    """Whether a line of a raw string may be taken for a line marker, or for another directive."""
    return any(b"\n#" in string[0] for string in re.finditer(RAW_STRING, text))


def asks_for_file_names(text: bytes) -> bool:
    """These are expanded after preprocessing."""
    return b"__builtin_FILE" in text or b"__builtin_source_location" in text


def _unescape(path: bytes) -> str:
    def character(found: re.Match[bytes]) -> bytes:
        return bytes([int(found[1], 8)]) if len(found[1]) == 3 else {b"n": b"\n", b"t": b"\t"}.get(found[1], found[1])

    return os.fsdecode(re.sub(_ESCAPE, character, path))
