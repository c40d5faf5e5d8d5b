"""Where the headers end in the text that one of nvcc's stages reads."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from crosstool_shim.util import line_markers

#: In place of the source's name, in what several sources share.
STAND_IN = "shim-warm"
#: A shorter stretch of headers may as well be parsed with the source's own code.
_MIN_STRETCH_BYTES = 64 << 10
#: Neither takes the first line, which names the source.
_EMPTY_MARKERS = re.compile(rb'#(?<=\n#) \d+ "[^\n]*\n(?:\s*\n)?(?=# \d+ ")')
_ENTERING_OR_LEAVING = re.compile(rb'(#(?<=\n#) \d+ "[^\n]*") [12]')


def source_named(text: bytes) -> bytes:
    """By the first line marker. Empty if there is none."""
    found = re.match(rb'# \d+ "([^"\n]*)"', text)
    return found[1] if found else b""


def with_stand_in(text: bytes) -> bytes:
    """In every line marker that names the source. cicc warns of unused names only in the file that the first names."""
    source, pieces, position, view = source_named(text), [], 0, memoryview(text)
    for start, _ in _markers(text, re.escape(source), 0, len(text)):
        name = text.index(b'"', start) + 1
        pieces.append(view[position:name])
        position = name + len(source)
    return f"{STAND_IN}.cu".encode().join([*pieces, view[position:]])


def end_of_headers(text: bytes, source: bytes) -> int:
    """The start of a line marker: where the source's last long stretch of headers ends."""
    end = previous = 0
    for start, _ in _markers(text, re.escape(source), 0, len(text)):
        end, previous = start if start - previous >= _MIN_STRETCH_BYTES else end, start
    end = end or len(text)
    # The very last header is often the source's own, which other files lack and which is edited with it.
    last = list(_markers(text, rb'[^"\n]*', max(0, end - _MIN_STRETCH_BYTES), end))
    own = list(itertools.takewhile(lambda marker: marker[1] == last[-1][1], reversed(last)))
    return own[-1][0] if own else end


def _markers(text: bytes, names: bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    marker = re.compile(line_markers.START + b'(%s)"' % names)
    return ((found.start(), found[1]) for found in marker.finditer(text, start, end))


def without_nesting(text: bytes) -> bytes:
    """Its markers still give each line of code its place, but not the headers through which it was reached."""
    return b"".join(_ENTERING_OR_LEAVING.split(_EMPTY_MARKERS.sub(b"", text)))
