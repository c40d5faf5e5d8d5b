"""The pieces of device code in nvcc's fatbins and clang's bundles."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from crosstool_shim.util import bundles
from crosstool_shim.util.startup.tuples import NamedTuple

PTX, CUBIN, LTO = 1, 2, 8
#: One that is concatenated lists the headers of those that it holds.
_CONCATENATED = 0x100
_MAGIC = struct.pack("<I", 0xBA55ED50)
_HEADER = struct.Struct("<4x2xHQ")
_ENTRY = struct.Struct("<H2xIQI4xHHI8xQ8xQ")
_ARCH_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_LZ4, _ZSTANDARD = 0x2000, 0x8000
BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_MAX_UNPACKED_BYTES = 2 << 30


class Image(NamedTuple):
    kind: int
    arch: str  # such as 86 or 90a
    version: tuple[int, int]  # of PTX
    flags: int
    packed: memoryview  # empty for one that is concatenated with others
    size: int

    def content(self) -> bytes:
        """Raises ValueError."""
        import cramjam
        import zstandard

        try:
            if self.flags & _ZSTANDARD:
                return zstandard.ZstdDecompressor().decompressobj().decompress(self.packed)
            if self.flags & _LZ4 and self.size < _MAX_UNPACKED_BYTES:
                return bytes(cramjam.lz4.decompress_block(self.packed, output_len=self.size))
        except (zstandard.ZstdError, cramjam.DecompressionError) as error:
            raise ValueError("its device code can't be unpacked") from error
        return bytes(self.packed)


def cuda_units(section: bytes) -> Iterator[list[Image]]:
    """One for each translation unit or device link. Raises struct.error."""
    position = section.find(_MAGIC)
    while position >= 0:
        header, size = _HEADER.unpack_from(section, position)
        end = position + header + size
        yield list(_images(memoryview(section), position + header, end))
        position = section.find(_MAGIC, max(end, position + 8))


def _images(section: memoryview, position: int, end: int) -> Iterator[Image]:
    while position < end:
        kind, header, size, *_ = _ENTRY.unpack_from(section, position)
        is_list = kind == _CONCATENATED
        starts = range(position + _ENTRY.size + 8, position + header - _ENTRY.size + 1, _ENTRY.size)
        for start in starts if is_list else [position]:
            kind, _, _, packed, minor, major, arch, flags, unpacked = _ENTRY.unpack_from(section, start)
            suffix = next((suffix for bit, suffix in _ARCH_SUFFIXES.items() if flags & bit), "")
            body = section[position + header : position + header + (0 if is_list else packed or size)]
            if kind in (PTX, CUBIN, LTO) and arch:
                yield Image(kind, f"{arch}{suffix}", (major, minor), flags, body, unpacked)
        position += max(header + size, 1)


def hip_units(section: bytes) -> Iterator[dict[str, memoryview]]:
    """Each unit's code objects, by architecture. Raises ValueError and struct.error."""
    if section.startswith(bundles.COMPRESSED):
        section = bundles.unpacked(section)
    for found in re.finditer(BUNDLE, section):
        (count,), position, unit = struct.unpack_from("<Q", section, found.end()), found.end() + 8, {}
        for _ in range(count):
            offset, size, length = struct.unpack_from("<3Q", section, position)
            target, position = section[position + 24 : position + 24 + length], position + 24 + length
            if arch := re.match(rb"hip.*?-(gfx.*|amdgcnspirv)", target):
                unit[arch[1].decode(errors="replace")] = memoryview(section)[found.start() + offset :][:size]
        yield unit
