"""What the observer can't see of a program from inside it."""

from __future__ import annotations

import mmap
import os
import re
import struct

from crosstool_shim.util import elf
from crosstool_shim.util.startup.tuples import NamedTuple

_EXECUTABLE = 1  # a segment's flag
_STRING_TABLE, _RPATH, _RUNPATH = 5, 15, 29
_GO_NOTE = b"\x04\0\0\0Go\0\0"
#: In more code than this, the bytes of x86's `syscall` are bound to turn up inside other instructions.
_MAX_SEARCHED_BYTES = 1 << 20


class Executable(NamedTuple):
    run_path: list[str]
    calls_the_kernel: bool  # by itself, past libc


def inspect(path: str) -> Executable:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[: len(elf.MAGIC)] != elf.MAGIC:
            return Executable([], False)
        program = elf.Elf(data)
        code = [each for each in program.segments() if each.type == elf.LOAD and each.flags & _EXECUTABLE]
        is_raw = sum(each.size for each in code) <= _MAX_SEARCHED_BYTES and any(
            _has_system_call(program.read(each.offset, each.size), program.machine) for each in code
        )
        return Executable(_run_path(program, data), is_raw or _GO_NOTE in data[:8192])


def _run_path(program: elf.Elf, data: mmap.mmap) -> list[str]:
    segments = program.segments()
    dynamic = b"".join(program.read(each.offset, each.size) for each in segments if each.type == elf.DYNAMIC)
    tags = dict(struct.iter_unpack("<QQ", dynamic))
    if not tags.keys() & {_RPATH, _RUNPATH}:
        return []
    address = tags[_STRING_TABLE] + tags.get(_RUNPATH, tags.get(_RPATH, 0))
    start = next(address - each.address + each.offset for each in segments if 0 <= address - each.address < each.size)
    return os.fsdecode(data[start : data.find(b"\0", start)]).split(":")


def _has_system_call(code: bytes, machine: int) -> bool:
    if machine == elf.AARCH64:
        return any(found.start() % 4 == 0 for found in re.finditer(b"\x01\0\0\xd4", code))
    # `syscall`, soon after something was moved into rax. Not where the bytes are part of an offset, and not
    # sigreturn, whose bytes libgcc's unwinder holds as a constant.
    offsets = (
        found.start()
        for found in re.finditer(rb"(?s)\x0f\x05(?<!\x0f\0\0\0..)(?![\0\xff]|[\0-\x0f\xf0-\xff][\0\xff])", code)
    )
    moves = rb"(?s)\xb8.[\0\x01]\0\0|\x48\xc7\xc0.[\0\x01]\0\0|\x48(\x89[\xf8\xd0\xf0\xc8]|\x8b\x45)|\x89\xf8"
    return machine == elf.X86_64 and any(re.search(moves, code[max(0, offset - 48) : offset]) for offset in offsets)
