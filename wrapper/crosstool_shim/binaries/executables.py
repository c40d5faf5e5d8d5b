"""What the observer can't see of a program from inside it."""

from __future__ import annotations

import mmap
import os
import re
import struct

from crosstool_shim.tuples import NamedTuple

_LOAD, _DYNAMIC, _EXECUTABLE = 1, 2, 1
_STRING_TABLE, _RPATH, _RUNPATH = 5, 15, 29
_X86_64, _AARCH64 = 62, 183
_GO_NOTE = b"\x04\0\0\0Go\0\0"
#: In more code than this, the bytes of x86's `syscall` are bound to turn up inside other instructions.
_MAX_SEARCHED_BYTES = 1 << 20


class Executable(NamedTuple):
    run_path: list[str]
    calls_the_kernel: bool  # by itself, past libc


def inspect(path: str) -> Executable:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:6] != b"\x7fELF\x02\x01":
            return Executable([], False)
        machine, table, count = struct.unpack_from("<18xH12xQ16xH", data)
        # Each one's type, flags, offset, address and size.
        segments = list(struct.iter_unpack("<IIQQ8xQ16x", data[table : table + 56 * count]))
        code = [(offset, size) for kind, flags, offset, _, size in segments if kind == _LOAD and flags & _EXECUTABLE]
        is_small = sum(size for _, size in code) <= _MAX_SEARCHED_BYTES
        is_raw = is_small and any(_has_system_call(data[offset : offset + size], machine) for offset, size in code)
        return Executable(_run_path(data, segments), is_raw or _GO_NOTE in data[:8192])


def _run_path(data: mmap.mmap, segments: list[tuple[int, ...]]) -> list[str]:
    dynamic = b"".join(data[offset : offset + size] for kind, _, offset, _, size in segments if kind == _DYNAMIC)
    tags = dict(struct.iter_unpack("<QQ", dynamic))
    if not tags.keys() & {_RPATH, _RUNPATH}:
        return []
    address = tags[_STRING_TABLE] + tags.get(_RUNPATH, tags.get(_RPATH, 0))
    start = next(address - at + offset for kind, _, offset, at, size in segments if at <= address < at + size)
    return os.fsdecode(data[start : data.find(b"\0", start)]).split(":")


def _has_system_call(code: bytes, machine: int) -> bool:
    if machine == _AARCH64:
        return any(found.start() % 4 == 0 for found in re.finditer(b"\x01\0\0\xd4", code))
    # `syscall`, soon after something was moved into rax. Not where the bytes are part of an offset, and not
    # sigreturn, whose bytes libgcc's unwinder holds as a constant.
    places = (
        found.start()
        for found in re.finditer(rb"(?s)\x0f\x05(?<!\x0f\0\0\0..)(?![\0\xff]|[\0-\x0f\xf0-\xff][\0\xff])", code)
    )
    moves = rb"(?s)\xb8.[\0\x01]\0\0|\x48\xc7\xc0.[\0\x01]\0\0|\x48(\x89[\xf8\xd0\xf0\xc8]|\x8b\x45)|\x89\xf8"
    return machine == _X86_64 and any(re.search(moves, code[max(0, place - 48) : place]) for place in places)
