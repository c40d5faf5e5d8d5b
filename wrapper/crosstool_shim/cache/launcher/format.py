"""A record's bytes.

A number is 8 bytes in the machine's order. A text is its length as a number, its bytes, and a NUL. A record is the
call as a text, then items, then `.`. An item is a letter, a text that is its subject, and the fields below.
A call is the working folder and the words. A record for any of Bazel's sandboxes leaves out the sandbox's number.

| check | fields | holds if |
|---|---|---|
| S, L | size, mtime, ctime, inode | the file has that stamp; L does not follow a link |
| T, Y | file type, or 0 | the path has that type, or none; Y does not follow a link |
| K | a text | the path is a symbolic link with that text |
| I | a number for each | of the NUL-ended paths, those with one number lead to one file; numbers count up from 0 |
| A | mode, answer | access() gives that answer |
| D | a stamp, NUL-ended names | the folder has that stamp, or else still lacks each name |
| N | a stamp, a text, NUL-ended marks | the file has that stamp, or else starts with the text and holds no mark |
| R | | the path is a regular file or absent |
| E | NUL-ended scopes | no name in the folder has a scope, from its first bar on, that overlaps one of these |
| U, V | for V, a text | the variable is unset, or its value has that `digest` |
| W | 0, or 1 + columns | standard error is no terminal, or one that wide |
| H | a text | the file starts with it |

Each action has a second text: `o` writes it as an output, `b` writes the blob that it names (whose seal follows),
`k` keeps it as a file of the cache, `u` marks a file as used, and `c` adds counters. `p` prints the two texts on
standard output and error, and `w` also fails if the first is lost. `x` becomes the program, with those NUL-ended
words and with the NUL-ended assignments that follow.

`j` appends to the journal; its text is the journal's older name, its size limit, the build tools' names in brackets
and the start of a name that ends the search for them, each NUL-ended, and then the line's end.

`r` runs the program as the launcher's child, with five more texts, which may be empty: the output to remove after a
failure, a folder to check as E does once the lock file exists, the lock file's folder, its text, and E's scopes. After
a failure Python gets the status and the messages, by `SHIM_FAILED`. `q` is `r` without that.
"""

from __future__ import annotations

import os
import struct
import sys
from collections.abc import Iterable, Sequence, Set

from blake3 import blake3

END = b"."
_ENCODING = sys.getfilesystemencoding()
_STAMP = struct.Struct("=4Q")
_START = struct.Struct("=BQ")


def number(*values: int) -> bytes:
    return struct.pack(f"={len(values)}q", *values)


def text(value: str | bytes) -> bytes:
    data = os.fsencode(value)
    return len(data).to_bytes(8, sys.byteorder) + data + b"\0"


def ended(words: Iterable[str]) -> str:
    return "".join([word + "\0" for word in words])


def item(kind: str, subject: str | bytes, *fields: bytes) -> bytes:
    data = subject if isinstance(subject, bytes) else subject.encode(_ENCODING, "surrogateescape")
    return _START.pack(ord(kind), len(data)) + data + b"\0" + b"".join(fields)


def check(kind: str, subject: str, answer: Iterable[int | str | bytes | Set[str] | Sequence[bytes]]) -> bytes:
    """From an answer as `System` keeps it."""
    if kind == "V":
        answer = [digest(os.fsencode(str(value))) for value in answer]
    fields = [
        (part % (1 << 64)).to_bytes(8, sys.byteorder)
        if isinstance(part, int)
        else text(part if isinstance(part, str | bytes) else _all_ended(part))
        for part in answer
    ]
    return item(kind, subject, *fields)


def digest(value: bytes) -> bytes:
    """A chain of BLAKE3 digests of one block each, which takes the launcher few lines. digest.h is the other side."""
    state = bytes(32)
    for start in range(0, len(value) + 1, 32):
        state = blake3(state + value[start : start + 32]).digest()
    return state


def stamp_check(kind: str, path: str, stamp: Sequence[int]) -> bytes:
    """As `check`, and quicker: a record has thousands."""
    size, modified, changed, inode = stamp
    return item(kind, path) + _STAMP.pack(size, modified % (1 << 64), changed % (1 << 64), inode)


def _all_ended(parts: Set[str] | Sequence[bytes]) -> str | bytes:
    return "\0".join([*parts, ""]) if isinstance(parts, Set) else b"\0".join([*parts, b""])
