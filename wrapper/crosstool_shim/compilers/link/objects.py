"""Finds the device code in objects and archives, from their section headers and symbol names."""

from __future__ import annotations

import mmap
import os
import re
import struct
from collections.abc import Collection

from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.languages import Language
from crosstool_shim.util import archives, elf, fatbins
from crosstool_shim.util.system import System

_BUNDLE = fatbins.BUNDLE
_BITCODE = b"BC\xc0\xde"
_ARCHIVES = (archives.REGULAR, archives.THIN)
_REGISTRATION = b"__cudaRegisterLinkedBinary"
#: An object or a regular archive with none of these bytes holds nothing that `inspect` reports.
MARKS = (
    b"fatbin",
    _BUNDLE,
    b".llvm.offloading",
    b".gnu.lto_",
    b"_ZN2cl4sycl",
    b"_ZN4sycl",
    b"__sycl_register_lib",
    _REGISTRATION,
)
_OFFLOAD_MAGIC = b"\x10\xff\x10\xad"
#: LLVM has numbered HIP in two ways.
_OFFLOAD_KINDS = {2: Language.CUDA, 3: Language.HIP, 4: Language.HIP}
_MAX_THIN_DEPTH = 8


def inspect(path: str, system: System, depth: int = 0) -> DeviceCode:
    """What can't be read holds nothing, and the linker reports it."""
    total = DeviceCode()
    for _, code in by_member(path, system, depth):
        total.add(code)
    return total


def by_member(path: str, system: System, depth: int = 0) -> list[tuple[str, DeviceCode]]:
    """The members that hold device code, by their names. An object is one, with no name."""
    found: list[tuple[str, DeviceCode]] = []
    if not system.is_file(path):
        return found
    try:
        with system.open(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for name, start, size in archives.members(data) if data[:8] in _ARCHIVES else [("", 0, len(data))]:
                code = DeviceCode()
                if data[:8] != archives.THIN:
                    _read_object(data, start, start + size, code)
                elif depth < _MAX_THIN_DEPTH:
                    code = inspect(os.path.join(os.path.dirname(path), name), system, depth + 1)
                found += [] if code.is_empty else [(name, code)]
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        pass
    return found


def members_defining(symbols: Collection[bytes], path: str, system: System) -> list[str]:
    """Of an archive. A relocatable object's host part has a symbol for each of its device functions and variables."""
    names = []
    with system.open(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for name, start, size in archives.members(data):
            is_thin = data[:8] == archives.THIN
            body = system.head(os.path.join(os.path.dirname(path), name), -1) if is_thin else data[start : start + size]
            if body.startswith(elf.MAGIC) and any(symbol in body for symbol in symbols):
                member = elf.Elf(body)
                defined = (
                    each for table in member.symbol_tables() for each in member.symbols(*table) if each.is_defined
                )
                names += [name] if any(each.name in symbols for each in defined) else []
    return names


def is_archive(path: str, system: System) -> bool:
    return system.head(path, 8) in _ARCHIVES


def self_contained_start(path: str, system: System) -> bytes:
    """The magic number of an object or a regular archive. Other inputs may stand for further files."""
    start = system.head(path, 8)
    return next(filter(start.startswith, (b"\x7fELF", _ARCHIVES[0])), b"")


def thin_members(path: str, system: System) -> list[str]:
    """The files that a thin archive stands for. Nothing for any other file."""
    if system.head(path, 8) != _ARCHIVES[1]:
        return []
    with system.open(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return [os.path.join(os.path.dirname(path), member.name) for member in archives.members(data)]


def _read_object(data: mmap.mmap, start: int, end: int, code: DeviceCode) -> None:
    if data[start : start + len(_BUNDLE)] == _BUNDLE:  # bitcode, under -flto
        for target in re.findall(rb"(?:hip|sycl)-[\w:+-]+", data[start : start + 4096]):
            _add_bundle(target, code)
    if data[start : start + 4] == _BITCODE and data.find(b".llvm.offloading", start, end) >= 0:
        # Bitcode packs the images, and leaves only the names of sections and symbols as they are.
        code.hip = data.find(b"__hip_cuid_", start, end) >= 0
        code.llvm_offload.add(Language.HIP if code.hip else Language.OTHER)
    if data[start : start + len(elf.MAGIC)] == elf.MAGIC and (file := elf.Elf(data, start)).type == elf.RELOCATABLE:
        _read_sections(file, code)
        _read_symbols(file, code)


def _read_sections(file: elf.Elf, code: DeviceCode) -> None:
    code.gcc_lto |= b".gnu.lto_" in file.section_names
    if b".gnu.lto__ZL15__fatDeviceText" in file.section_names:
        code.cuda = code.cuda_in_gcc_lto = True
    if not re.search(rb"fatbin|__CLANG_OFFLOAD_BUNDLE__|\.llvm\.offloading", file.section_names):
        return
    for section in file.sections:
        name = file.name(section)
        code.cuda |= name in (b".nv_fatbin", b"__nv_relfatbin")
        code.hip |= name == b".hip_fatbin"
        if name == b".llvm.offloading":
            _add_offload_images(file.body(section), code)
        elif name == b"__nv_relfatbin":
            _add_architectures(file.body(section), code)
        elif name.startswith(_BUNDLE):
            _add_bundle(name[len(_BUNDLE) :], code)


def _read_symbols(file: elf.Elf, code: DeviceCode) -> None:
    for table, names in file.symbol_tables():
        code.computecpp |= b"\0_ZN2cl4sycl" in names
        code.calls_sycl |= b"\0_ZN4sycl" in names
        code.sycl_linked |= b"\0__sycl_register_lib\0" in names
        for symbol in file.symbols(table, names) if _REGISTRATION in names else ():
            if symbol.name.startswith(_REGISTRATION):
                (code.registrations_defined if symbol.is_defined else code.registrations_needed).add(symbol.name)


def _add_bundle(target: bytes, code: DeviceCode) -> None:
    if target.startswith(b"sycl-"):
        code.sycl = True
    elif found := re.match(rb"hip.*?-(gfx.*|amdgcnspirv)", target):
        code.hip = True
        code.hip_relocatable = {**(code.hip_relocatable or {}), found[1].decode(): None}


def _add_architectures(section: bytes, code: DeviceCode) -> None:
    for image in (image for unit in fatbins.cuda_units(section) for image in unit):
        code.cuda_lto |= image.kind == fatbins.LTO
        code.cuda_archs[image.arch] = None


def _add_offload_images(section: bytes, code: DeviceCode) -> None:
    """Of clang's offload driver. A partial link leaves several binaries in one section."""
    start = section.find(_OFFLOAD_MAGIC)
    while start >= 0:
        size, first_entry = struct.unpack_from("<8xQQ", section, start)
        (kind,) = struct.unpack_from("<2xH", section, start + first_entry)
        language = _OFFLOAD_KINDS.get(kind, Language.OTHER)
        code.llvm_offload.add(language)
        code.cuda |= language is Language.CUDA
        code.hip |= language is Language.HIP
        start = section.find(_OFFLOAD_MAGIC, start + max(size, 1))
