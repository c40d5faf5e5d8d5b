"""Reads a 64-bit, little-endian ELF file, and replaces a section of an object.

pyelftools takes 70 ms to import and milliseconds for each member of an archive, and every link comes through here.
"""

from __future__ import annotations

import functools
import mmap
import struct
from collections.abc import Iterator

from crosstool_shim.util.startup.tuples import NamedTuple

MAGIC = b"\x7fELF\x02\x01"
RELOCATABLE = 1  # a file's type
SYMBOL_TABLE, NO_BITS = 2, 8  # a section's type
LOAD, DYNAMIC = 1, 2  # a segment's type
X86_64, AARCH64, CUDA, AMDGPU = 62, 183, 190, 224  # a machine

_FILE_HEADER = struct.Struct("<16xHH12xQQ8xH2xHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SEGMENT = struct.Struct("<IIQQ8xQ16x")
_SYMBOL = struct.Struct("<IBxH16x")
_SECTION_TABLE_AT, _IN_FIRST_SECTION = 40, 0xFFFF


class Section(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int


class Symbol(NamedTuple):
    name: bytes
    is_local: bool
    is_defined: bool


class Elf:
    def __init__(self, data: bytes | mmap.mmap, start: int = 0) -> None:
        """`start` is where the file begins, in an archive. Raises ValueError for any other kind of file."""
        if data[start : start + len(MAGIC)] != MAGIC:
            raise ValueError("not a 64-bit, little-endian ELF file")
        self._data, self._start = data, start
        header: tuple[int, ...] = _FILE_HEADER.unpack_from(data, start)
        self.type, self.machine, self._segments_at, self._sections_at = header[:4]
        self._segment_count, self._section_count, self._names_index = header[4:]

    def read(self, offset: int, size: int) -> bytes:
        return self._data[self._start + offset : self._start + offset + size]

    def segments(self) -> list[Segment]:
        table = self.read(self._segments_at, self._segment_count * _SEGMENT.size)
        return list(map(Segment._make, _SEGMENT.iter_unpack(table)))

    @functools.cached_property
    def sections(self) -> list[Section]:
        # With very many sections, the first header holds their number, and the index of their names.
        count = self._section_count or Section._make(_SECTION.unpack(self.read(self._sections_at, _SECTION.size))).size
        return list(map(Section._make, _SECTION.iter_unpack(self.read(self._sections_at, count * _SECTION.size))))

    @functools.cached_property
    def section_names(self) -> bytes:
        """All of them, each ended by a zero byte."""
        index = self.sections[0].link if self._names_index == _IN_FIRST_SECTION else self._names_index
        return self.body(self.sections[index])

    def name(self, section: Section) -> bytes:
        return _string_at(self.section_names, section.name_offset)

    def body(self, section: Section) -> bytes:
        return b"" if section.type in (0, NO_BITS) else self.read(section.offset, section.size)

    def symbol_tables(self) -> Iterator[tuple[Section, bytes]]:
        """Each with its names, which are quicker to search than the symbols."""
        return ((each, self.body(self.sections[each.link])) for each in self.sections if each.type == SYMBOL_TABLE)

    def symbols(self, table: Section, names: bytes) -> Iterator[Symbol]:
        for offset, info, section in _SYMBOL.iter_unpack(self.body(table)):
            yield Symbol(_string_at(names, offset), is_local=info >> 4 == 0, is_defined=section != 0)


def replace(data: bytes, name: bytes, old: bytes, new: bytes) -> bytes:
    """Raises ValueError unless exactly one section has that name, and it holds `old`."""
    elf = Elf(data)
    sections, bodies = list(elf.sections), [elf.body(section) for section in elf.sections]
    (target,) = (index for index, section in enumerate(sections) if elf.name(section) == name)
    if bodies[target] != old:
        raise ValueError(f"{name!r} holds more than was expected")
    in_file_order = sorted(range(1, len(sections)), key=lambda index: (sections[index].offset, bool(bodies[index])))
    sections[target], bodies[target] = sections[target]._replace(size=len(new)), new
    packed = bytearray(data[: _FILE_HEADER.size])
    for index in in_file_order:
        packed += bytes(-len(packed) % max(1, sections[index].alignment))
        sections[index] = sections[index]._replace(offset=len(packed))
        packed += bodies[index]
    packed += bytes(-len(packed) % 8)
    struct.pack_into("<Q", packed, _SECTION_TABLE_AT, len(packed))
    return b"".join([packed, *(_SECTION.pack(*section) for section in sections)])


def contents(data: bytes) -> list[tuple[bytes, Section, bytes]]:
    """Each section's name, its header without its place in the file, and its body."""
    elf = Elf(data)
    return [(elf.name(section), section._replace(offset=0), elf.body(section)) for section in elf.sections]


def exported_names(data: bytes) -> list[bytes]:
    """The symbols that are not local. A GPU's own module has none, since it is loaded by itself. Raises ValueError."""
    elf = Elf(data)
    if elf.machine in (CUDA, AMDGPU):
        return []
    return [symbol.name for table in elf.symbol_tables() for symbol in elf.symbols(*table) if not symbol.is_local]


def differences(first: bytes, second: bytes) -> list[str]:
    """The names of the sections that differ."""
    try:
        one, other = contents(first), contents(second)
    except ValueError:
        return [] if first == second else ["the file"]
    if len(one) != len(other):
        return ["the list of sections"]
    return [ours[0].decode(errors="replace") for ours, theirs in zip(one, other, strict=True) if ours != theirs]


def _string_at(table: bytes, offset: int) -> bytes:
    return table[offset : table.index(b"\0", offset)]
