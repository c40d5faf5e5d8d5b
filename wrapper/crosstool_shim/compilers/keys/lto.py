"""What gcc's compressed LTO sections hold."""

from __future__ import annotations

import os
import zlib

import zstandard

from crosstool_shim.util import elf

_ZSTANDARD = b"\x28\xb5\x2f\xfd"


def unpacked(output: bytes, source: str) -> bytes:
    """Without the unit's name, which is the source's unmapped path, and which no linked program gets.

    Raises ValueError for a section that can't be read.
    """
    pieces = []
    for name, _, body in elf.contents(output):
        try:
            if name.startswith(b".gnu.lto_") and body.startswith(_ZSTANDARD):
                body = zstandard.ZstdDecompressor().decompressobj().decompress(body)
            elif name.startswith(b".gnu.lto_") and body.startswith(b"x") and int.from_bytes(body[:2], "big") % 31 == 0:
                body = zlib.decompressobj().decompress(body)
            else:
                continue
        except (zstandard.ZstdError, zlib.error) as error:
            raise ValueError(str(error)) from None
        pieces.append(body.replace(os.fsencode(source), b"", 1) if name.startswith(b".gnu.lto_.decls") else body)
    return b"\0".join(pieces)
