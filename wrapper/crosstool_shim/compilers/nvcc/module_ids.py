"""The module id, which nvcc's first front end makes and all its tools put into the names of internal things."""

from __future__ import annotations

import os
import re
import zlib

#: A file with no external symbol gets an id that ends in a hash of a time, and a process id.
RANDOM = rb"(.*)_[0-9a-f]{8}_\d+"
_NAMESPACES = (b"_INTERNAL", b"_GLOBAL__N_")


def start_for(path: str) -> bytes:
    """An id starts with a hash of the source's path, and its name."""
    name = re.sub(r"\W", "_", os.path.basename(path))
    return f"_{zlib.crc32(path.encode()):08x}_{len(name)}_{name}_".encode()


def replaced(text: bytes, old: bytes, new: bytes) -> bytes:
    """As if the tool had been given `new`. Where `old` is part of a name of an unknown form, it stays."""
    if old not in text:
        return text
    for namespace in _NAMESPACES:
        before, after = (b"%d%s" % (len(name), name) for name in (namespace + old, namespace + new))
        text = text.replace(before, after)
    # The id comes first in the pattern, since `re` finds a literal start a hundred times faster.
    alone = rb"%(id)s(?:(?<!\w%(id)s)|(?<=_GLOBAL__N_%(id)s)(?<!\w_GLOBAL__N_%(id)s))" % {b"id": re.escape(old)}
    return re.sub(alone, new, text)


def is_spelled(part: bytes, text: bytes) -> bool:
    """As it is, or as PTX writes a string."""
    return part in text or ", ".join(map(str, part)).encode() in text
