"""clang's compressed bundles of device code."""

from __future__ import annotations

import re

COMPRESSED = b"CCOB"
#: The version, and 0 for zlib or 1 for Zstandard. Each version has a header of another size.
_HEADER = COMPRESSED + rb"([\x01-\x09])\0([\0\x01])\0"
_HEADER_BYTES = {1: 20, 2: 24, 3: 32}


def unpacked(data: bytes) -> bytes:
    """The contents of all that `data` holds. Raises ValueError for one that can't be read."""
    import zlib

    import zstandard

    contents = []
    for found in re.finditer(_HEADER, data):
        decoder = zstandard.ZstdDecompressor().decompressobj() if found[2] == b"\x01" else zlib.decompressobj()
        try:
            contents.append(decoder.decompress(data[found.start() + _HEADER_BYTES[found[1][0]] :]))
        except (KeyError, zlib.error, zstandard.ZstdError) as error:
            raise ValueError("a compressed bundle can't be read") from error
    return b"\0".join(contents)
