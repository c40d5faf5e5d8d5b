"""Reads and replaces the sections of a 64-bit, little-endian ELF object."""

from __future__ import annotations

import struct

_HEADER = struct.Struct("<IIQQQQIIQQ")
_NAME, _TYPE, _OFFSET, _SIZE, _LINK, _ALIGN = 0, 1, 4, 5, 6, 8
_NO_BITS, _SYMBOL_TABLE, _LOCAL = 8, 2, 0
_GPU_MACHINES = (b"\xbe\0", b"\xe0\0")
_FILE_HEADER_BYTES, _TABLE_AT, _COUNT_AT = 64, 40, 60


def replace(data: bytes, name: bytes, old: bytes, new: bytes) -> bytes:
    """Raises ValueError unless exactly one section has that name, and it holds `old`."""
    headers, names = _table(data)
    (target,) = (header for header, each in zip(headers, names, strict=True) if each == name)
    if _body(data, target) != old:
        raise ValueError(f"{name!r} holds more than was expected")
    packed = bytearray(data[:_FILE_HEADER_BYTES])
    for header in sorted(headers[1:], key=lambda header: (header[_OFFSET], bool(_body(data, header)))):
        body = new if header is target else _body(data, header)
        packed += bytes(-len(packed) % max(1, header[_ALIGN]))
        header[_OFFSET] = len(packed)
        header[_SIZE] = len(new) if header is target else header[_SIZE]
        packed += body
    packed += bytes(-len(packed) % 8)
    struct.pack_into("<Q", packed, _TABLE_AT, len(packed))
    return b"".join([packed, *(_HEADER.pack(*header) for header in headers)])


def contents(data: bytes) -> list[tuple[bytes, list[int], bytes]]:
    """Each section's name, its header but for its place in the file, and its body."""
    headers, names = _table(data)
    return [
        (name, header[:_OFFSET] + header[_SIZE:], _body(data, header))
        for header, name in zip(headers, names, strict=True)
    ]


def exported_names(data: bytes) -> list[bytes]:
    """The symbols that are not local. A GPU's own module has none, since it is loaded by itself. Raises ValueError."""
    headers, _ = _table(data)
    names = []
    for table in (header for header in headers if header[_TYPE] == _SYMBOL_TABLE and data[18:20] not in _GPU_MACHINES):
        strings = _body(data, headers[table[_LINK]])
        symbols = struct.iter_unpack("<IB19x", _body(data, table))
        names += [strings[start : strings.index(b"\0", start)] for start, info in symbols if info >> 4 != _LOCAL]
    return names


def differences(first: bytes, second: bytes) -> list[str]:
    """The names of the sections that differ."""
    try:
        one, other = contents(first), contents(second)
    except ValueError:
        return ["the file"] * (first != second)
    if len(one) != len(other):
        return ["the list of sections"]
    return [ours[0].decode(errors="replace") for ours, theirs in zip(one, other, strict=True) if ours != theirs]


def _table(data: bytes) -> tuple[list[list[int]], list[bytes]]:
    if not data.startswith(b"\x7fELF\x02\x01"):
        raise ValueError("not a 64-bit, little-endian ELF file")
    (start,), (count, names_index) = (
        struct.unpack_from("<Q", data, _TABLE_AT),
        struct.unpack_from("<HH", data, _COUNT_AT),
    )
    # With very many sections, the first header holds these two numbers.
    first = _HEADER.unpack_from(data, start)
    headers = [list(each) for each in _HEADER.iter_unpack(data[start : start + (count or first[_SIZE]) * _HEADER.size])]
    names = _body(data, headers[first[_LINK] if names_index == 0xFFFF else names_index])
    return headers, [names[header[_NAME] : names.index(b"\0", header[_NAME])] for header in headers]


def _body(data: bytes, header: list[int]) -> bytes:
    return b"" if header[_TYPE] in (0, _NO_BITS) else data[header[_OFFSET] : header[_OFFSET] + header[_SIZE]]
