"""Reads the device code that cicc's front end writes as C, with templates instantiated and unused code gone."""

from __future__ import annotations

import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Collection

from crosstool_shim.compilers.keys.preprocessed import RAW_STRING, has_directive_in_string
from crosstool_shim.compilers.nvcc.headers import without_nesting
from crosstool_shim.util import files, line_markers
from crosstool_shim.util.startup.tuples import NamedTuple

#: A file's name, as a marker spells it, and a line's number.
Place = tuple[bytes, int]

_MARKER = line_markers.DIRECTIVE + rb' (\d+) "(.*)".*\n'
#: The front end names local variables and a pack's parameters after their place, and temporaries by a count.
NUMBERED_NAME = rb"(__(?<!\w__)(?:(?:cuda_local_var|\d+)_\d+_\d+|T\d+\b))"
#: It stands for each declaration that is not used.
_EMPTY_CONDITION = b"#if !defined(__CUDABE__)\n#endif\n"
#: The C file leaves these out, or some of their arguments.
_UNWRITTEN = rb"(?:cluster_dims|maxnreg|block_size|launch_bounds)\w*\s*\([^)]*|grid_constant|likely"
#: A line that may shape device code without being part of it.
_DEFINING = rb"constexpr|const\b[^(]*=|enum|using|typedef|pragma|\w<.*>|" + _UNWRITTEN
_ATTRIBUTE_LINES = 2
_ASKING_FOR_PLACE = rb"__(?:builtin_(?:LINE|COLUMN|FILE\w*|source_location)\b(?:\s*\(\s*\))?|LINE__)"
_ALIGNMENT = 256
_LINE_1 = b'# 1 "device" 3\n'


class WrittenCode(NamedTuple):
    digest: str  # of the code, wherever in the source it stands
    markers: str  # a digest of where it stands
    places: Collection[Place]


def read(text: bytes) -> WrittenCode:
    pieces = re.split(_MARKER, text.replace(_EMPTY_CONDITION, b""))
    numbers, paths = pieces[1::3], pieces[2::3]
    code = re.split(NUMBERED_NAME, re.sub(rb"\n\n+", b"\n", b"".join(pieces[::3])))
    renamed = {name: b"\0%d\0" % number for number, name in enumerate(dict.fromkeys(code[1::2]))}
    columns = [name.rpartition(b"_")[2] for name in renamed if not name.startswith(b"__T")]
    code[1::2] = map(renamed.__getitem__, code[1::2])
    places = {(path, int(number)) for path, number in set(zip(paths, numbers, strict=True))}
    return WrittenCode(files.digest(b"".join(code)), files.digest(b"\n".join([*numbers, *paths, *columns])), places)


class Source:
    """The lines of a preprocessed text in the files that hold device code. All that follows from them is a hint."""

    def __init__(self, text: bytes, places: Collection[Place]) -> None:
        self._places = sorted(places)
        self._lines: defaultdict[Place, bytes] = defaultdict(bytes)
        paths, pieces = {path for path, _ in places}, re.split(_MARKER, text)
        for first, path, piece in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            for number, line in enumerate(piece.split(b"\n"), int(first)) if path in paths else ():
                if line:
                    self._lines[path, number] += line

    def digest(self) -> str:
        """Of the lines that hold device code."""
        return files.digest(b"\n".join(self._lines.get(place, b"") for place in self._places))

    def definitions(self) -> set[int]:
        defining = re.compile(_DEFINING)
        return {zlib.crc32(line) for line in self._lines.values() if defining.search(line)}

    def unwritten_attributes(self) -> list[bytes]:
        near = {(path, number - back) for path, number in self._places for back in range(_ATTRIBUTE_LINES + 1)}
        return sorted(set(re.findall(_UNWRITTEN, b"\n".join(self._lines.get(place, b"") for place in near))))


def aligned(text: bytes, *, flat: bool) -> bytes:
    """With each stretch of one file padded, so that an edit seldom shifts those after it.

    The IR of some code, such as CuTe's, follows the number of lines before it in the text, whatever the markers say.
    """
    if has_directive_in_string(text):
        return flattened(text) if flat else text
    text = without_nesting(text)
    starts = [next(run).start() for _, run in itertools.groupby(re.finditer(_MARKER, text), lambda found: found[2])]
    stretches = (text[start:end] for start, end in itertools.pairwise([0, *starts[1:], len(text)]))
    return b"".join(
        each + b"\n" * (-each.count(b"\n") % _ALIGNMENT) for each in (map(flattened, stretches) if flat else stretches)
    )


def flattened(text: bytes) -> bytes:
    """With every line marked as line 1 of one system header, so that no place shows in what is made of it.

    What asks for its own place becomes a load. That fails in a constant expression, and changes device code.
    """
    kept, position = [], 0
    for string in re.finditer(RAW_STRING, text):
        kept += [_flat(text[position : string.start()]), string[0]]
        position = string.end()
    return b"".join([_LINE_1, *kept, _flat(text[position:])])


def _flat(code: bytes) -> bytes:
    code = re.sub(_ASKING_FOR_PLACE, rb"((decltype(\g<0>))*(volatile long *)0)", re.sub(_MARKER, b"", code))
    return re.sub(rb"\n\s*", b"\n" + _LINE_1, code)
