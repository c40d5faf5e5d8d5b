"""What a program or a shared library needs and offers."""

from __future__ import annotations

import functools
import os
import struct
from collections.abc import Iterator
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from crosstool_shim.util import elf, files

#: A symbol's name, binding and section. pyelftools takes seconds over the symbols of PyTorch's libraries.
_SYMBOL = struct.Struct("<IBxH16x")
_WEAK = 2


class Binary:
    def __init__(self, path: str) -> None:
        """Raises ValueError, with words that follow the file's name."""
        self.path = path
        if files.head(path, len(elf.MAGIC)) != elf.MAGIC:
            raise ValueError("is no 64-bit, little-endian ELF file")
        self.needed: list[str] = []
        self.rpath: list[str] = []
        self.runpath: list[str] = []
        self.soname = self.interpreter = ""
        #: The symbol versions that it needs from each library, and those that it defines.
        self.needed_versions: dict[str, list[str]] = {}
        self.versions: set[str] = set()
        self._sections: dict[str, tuple[int, int]] = {}
        try:
            with open(path, "rb") as file:
                self._read(ELFFile(file))
        except (ELFError, OSError, OverflowError, AssertionError, MemoryError, KeyError, TypeError) as error:
            raise ValueError(f"is damaged or cut short ({error})") from None

    def _read(self, file: Any) -> None:
        self.machine, self.is_object = file["e_machine"], file["e_type"] == "ET_REL"
        for segment in file.iter_segments("PT_INTERP"):
            self.interpreter = segment.get_interp_name()
        for section in file.iter_sections():
            if section["sh_type"] != "SHT_NOBITS":
                self._sections[section.name] = section["sh_offset"], section["sh_size"]
            if section["sh_type"] == "SHT_GNU_verneed":
                for library, versions in section.iter_versions():
                    self.needed_versions[library.name] = [each.name for each in versions if not each["vna_flags"]]
            elif section["sh_type"] == "SHT_GNU_verdef":
                self.versions = {next(names).name for _, names in section.iter_versions()}
            elif section["sh_type"] == "SHT_DYNAMIC":
                self.needed = [tag.needed for tag in section.iter_tags("DT_NEEDED")]
                self.rpath = [each for tag in section.iter_tags("DT_RPATH") for each in tag.rpath.split(":")]
                self.runpath = [each for tag in section.iter_tags("DT_RUNPATH") for each in tag.runpath.split(":")]
                self.soname = "".join(tag.soname for tag in section.iter_tags("DT_SONAME"))

    def has_section(self, *names: str) -> bool:
        return not self._sections.keys().isdisjoint(names)

    def section(self, name: str) -> bytes:
        offset, size = self._sections.get(name, (0, 0))
        with open(self.path, "rb") as file:
            file.seek(min(offset, length := os.fstat(file.fileno()).st_size))
            return file.read(min(size, length))

    @functools.cached_property
    def defined(self) -> set[bytes]:
        return {name for name, binding, section in self._symbols() if section and binding}

    @functools.cached_property
    def undefined(self) -> list[bytes]:
        """Without the weak ones, which may stay so."""
        return [name for name, binding, section in self._symbols() if name and not section and binding != _WEAK]

    @property
    def is_extension(self) -> bool:
        return not self.interpreter and b"\0PyInit_" in self.section(".dynstr")

    def _symbols(self) -> Iterator[tuple[bytes, int, int]]:
        names, table = self.section(".dynstr"), self.section(".dynsym")
        for offset, info, section in _SYMBOL.iter_unpack(table[: len(table) - len(table) % _SYMBOL.size]):
            yield names[offset : names.find(b"\0", offset)], info >> 4, section


@functools.cache
def at(path: str) -> Binary | None:
    try:
        return Binary(path)
    except ValueError:
        return None
