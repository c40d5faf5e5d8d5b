"""The members of a static library."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator

from crosstool_shim.util.startup.tuples import NamedTuple

REGULAR, THIN = b"!<arch>\n", b"!<thin>\n"


class Member(NamedTuple):
    name: str  # in a thin archive, its path from the archive's folder
    start: int
    size: int


def members(data: mmap.mmap | bytes) -> Iterator[Member]:
    """Raises ValueError for a damaged archive."""
    is_thin, position, names = data[:8] == THIN, 8, b""
    while position + 60 <= len(data):
        name, size = data[position : position + 16].rstrip(), abs(int(data[position + 48 : position + 58]))
        position += 60
        if name == b"//":
            names = data[position : position + size]
        elif name not in (b"/", b"/SYM64/"):
            name = names[int(name[1:].split()[0]) :].partition(b"/\n")[0] if name[:1] == b"/" else name.rstrip(b"/")
            yield Member(os.fsdecode(name), position, size)
            if is_thin:
                continue
        position += size + size % 2


def extract(archive: str, name: str, target: str) -> None:
    with open(archive, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        member = next(each for each in members(data) if each.name == name)
        with open(target, "wb") as output:
            output.write(data[member.start : member.start + member.size])
