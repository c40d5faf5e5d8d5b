"""Each kernel's resources, as its code object records them."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

import msgpack

from crosstool_shim.util import elf, fatbins, versions
from crosstool_shim.util.startup.tuples import NamedTuple

_SYMBOL = struct.Struct("<IBBHQQ")
_IS_ENTRY = 0x10
#: Of a record in a cubin's .nv.info sections: the form that has a size, and the attributes.
_SIZED, _FRAME, _STACK, _REGISTERS, _ANNOTATIONS = 4, 0x11, 0x12, 0x2F, 0x55
_SPILL = 1
#: From this release, ptxas marks each instruction that spills or refills.
_FIRST_WITH_SPILLS = (12, 9)
#: From sm_90, each kernel's shared memory includes this much of the driver's.
_RESERVED_BYTES = 1024
_AMDGPU_METADATA = 32


class Kernel(NamedTuple):
    symbol: bytes
    arch: str
    registers: int
    spills: int | None  # None where the code object does not tell
    stack_bytes: int
    shared_bytes: int
    code_bytes: int


def within(data: bytes) -> list[Kernel]:
    """Of an object, a fatbin, a bundle or a code object. None of one that is damaged, or holds only bitcode or PTX."""
    try:
        return list(_within(data))
    except (ValueError, IndexError, KeyError, TypeError, struct.error):
        return []


def _within(data: bytes) -> Iterator[Kernel]:
    sections = {".nv_fatbin": data, ".hip_fatbin": data}
    if data.startswith(elf.MAGIC):
        if (machine := elf.Elf(data).machine) in (elf.CUDA, elf.AMDGPU):
            yield from _of_cubin(data, _arch_of(data)) if machine == elf.CUDA else _of_code_object(data, "")
            return
        sections = {name.decode(errors="replace"): body for name, _, body in elf.contents(data)}
    for name in (".nv_fatbin", "__nv_relfatbin"):
        for image in (image for unit in fatbins.cuda_units(sections.get(name, b"")) for image in unit):
            if image.kind == fatbins.CUBIN and image.packed:
                yield from _of_cubin(image.content(), image.arch)
    for unit in fatbins.hip_units(sections.get(".hip_fatbin", b"")):
        for arch, code in unit.items():
            yield from _of_code_object(bytes(code), arch) if code[:4] == elf.MAGIC[:4] else ()


def _arch_of(cubin: bytes) -> str:
    """The second version of the ABI moved it to the flags' second byte."""
    return str(cubin[49] if cubin[8] >= 8 else cubin[48])


def _symbols(data: bytes) -> list[tuple[bytes, int, int]]:
    """Each one's name, flags and size."""
    file = elf.Elf(data)
    return [
        (names[offset : names.index(b"\0", offset)], flags, size)
        for table, names in list(file.symbol_tables())[:1]
        for offset, _, flags, _, _, size in _SYMBOL.iter_unpack(file.body(table))
    ]


def _of_cubin(cubin: bytes, arch: str) -> Iterator[Kernel]:
    contents = {name: (section.size, body) for name, section, body in elf.contents(cubin)}
    sized = (
        each for each in _attributes(contents.get(b".nv.info", (0, b""))[1]) if each[0] in (_FRAME, _STACK, _REGISTERS)
    )
    values = {(kind, symbol): value for kind, body in sized for symbol, value in [struct.unpack_from("<Ii", body)]}
    release = re.search(rb"Cuda compilation tools, release (\d+\.\d+)", cubin)
    marks_spills = release and versions.parse(release[1].decode()) >= _FIRST_WITH_SPILLS
    for number, (name, flags, _) in enumerate(_symbols(cubin)):
        if not (flags & _IS_ENTRY and b".text." + name in contents):
            continue
        own = _attributes(contents.get(b".nv.info." + name, (0, b""))[1])
        marks = (
            mark
            for kind, body in own
            if kind == _ANNOTATIONS
            for mark, _ in struct.iter_unpack("<II", body[: len(body) // 8 * 8])
        )
        spills, stack = (
            sum(mark == _SPILL for mark in marks),
            max(values.get((each, number), 0) for each in (_FRAME, _STACK)),
        )
        shared = contents.get(b".nv.shared." + name, (0, b""))[0]
        shared -= (
            _RESERVED_BYTES
            if int(arch.rstrip("af")) >= 90 and shared >= _RESERVED_BYTES and elf.Elf(cubin).type != elf.RELOCATABLE
            else 0
        )
        is_known = spills or marks_spills or not stack
        registers, size = values.get((_REGISTERS, number), 0), contents[b".text." + name][0]
        yield Kernel(name, f"sm_{arch}", registers, spills if is_known else None, stack, shared, size)


def _attributes(section: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(section):
        form, kind, size = struct.unpack_from("<BBH", section, position)
        yield kind, (body := section[position + 4 : position + 4 + size] if form == _SIZED else b"")
        position += 4 + len(body)


def _of_code_object(data: bytes, arch: str) -> Iterator[Kernel]:
    sizes = {name: size for name, _, size in _symbols(data)}
    notes, position = b"".join(body for name, _, body in elf.contents(data) if name == b".note"), 0
    while position + 12 <= len(notes):
        name_size, size, kind = struct.unpack_from("<III", notes, position)
        start = position + 12 + name_size + -name_size % 4
        position = start + size + -size % 4
        metadata = msgpack.unpackb(notes[start : start + size]) if kind == _AMDGPU_METADATA else {}
        for each in metadata.get("amdhsa.kernels", ()):
            symbol, spills = each[".name"].encode(), each.get(".vgpr_spill_count", 0) + each.get(".sgpr_spill_count", 0)
            memory = each[".private_segment_fixed_size"], each[".group_segment_fixed_size"]
            target = arch or metadata.get("amdhsa.target", "").partition("--")[2]
            yield Kernel(symbol, target, each[".vgpr_count"], spills, *memory, sizes.get(symbol, 0))
