"""The host's part of a CUDA object, compiled without its device code so that an edit to a kernel leaves it alone.

The fatbin enters the host source as one block of assembly, which fills a section by itself. The source gets a
placeholder there, and the section is replaced afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from crosstool_shim.compilers.nvcc.dry_run import Line
from crosstool_shim.model.pipeline import FOLDER, Action
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import elf, files

_PLACEHOLDER = b"no code."
_BLOCK = re.compile(rb'asm\(\n"\.section (\S+), \\"a\\"\\n"\n"\.align 8\\n"\n"fatbinData:\\n"\n')
_END = b'".text\\n");'


class Fatbin:
    def __init__(self, source: bytes, image: bytes, *, keep_size: bool) -> None:
        """`source` is fatbinary's C file for `image`. Debug information holds the array's size."""
        start = _BLOCK.search(source)
        end = source.find(_END, start.end()) if start else -1
        self._image = image + bytes(-len(image) % 8)
        size = b"fatbinData[%d]" % (len(self._image) // 8)
        if not start or end < 0 or size not in source[end:]:
            raise Unsplittable(Unsplit.UNKNOWN_FATBIN)
        self._section = start[1]
        lines = source.count(b"\n", start.end(), end) if keep_size else 1
        placeholder = b'".ascii \\"' + _PLACEHOLDER + b'\\"\\n"' + b"\n" * lines
        self.without_code = (
            source[: start.end()]
            + placeholder
            + (source[end:] if keep_size else source[end:].replace(size, b"fatbinData[]"))
        )

    def put_into(self, host_object: bytes) -> bytes:
        try:
            return elf.replace(host_object, self._section, _PLACEHOLDER, self._image)
        except ValueError:
            raise Unsplittable(Unsplit.UNKNOWN_FATBIN) from None


class Embedding:
    """Unless the size matters, the placeholder is made from an empty fatbin, and waits for no device code."""

    def __init__(self, lines: Sequence[Line], *, keep_size: bool) -> None:
        """`lines` are fatbinary's. Tile code's fatbin shares the section, so then both go in as they are."""
        self._keep_size, self._is_direct = keep_size, len(lines) > 1
        #: The files that the host source includes.
        self.included = [line.value("--embedded-fatbin") for line in lines]
        self._real = self._early = lines[0].with_value("--embedded-fatbin", f"{FOLDER}/real-fatbin.c")
        if not keep_size:
            empty = Line(lines[0].tool, [word for word in lines[0].argv if not word.startswith(("--image", "--ident"))])
            empty = empty.with_value("--embedded-fatbin", f"{FOLDER}/empty-fatbin.c")
            self._early = empty.with_value("--create", f"{FOLDER}/empty-fatbin")

    def in_place_of(self, line: Line) -> list[Line]:
        return [line] if self._is_direct else [self._real] if self._keep_size else [self._real, self._early]

    def placeholders(self) -> list[Action]:
        def write() -> None:
            files.write(self.included[0], self._made_by(self._early).without_code)

        return [] if self._is_direct else [Action("placeholder", self._early.writes, self.included, work=write)]

    def put_into(self, host_object: bytes) -> bytes:
        if self._is_direct:
            return host_object
        fatbin = self._made_by(self._real)
        if fatbin.without_code != files.read(self.included[0]):
            raise Unsplittable(Unsplit.UNKNOWN_FATBIN)
        return fatbin.put_into(host_object)

    def _made_by(self, line: Line) -> Fatbin:
        source, image = (files.read(line.value(option)) for option in ("--embedded-fatbin", "--create"))
        return Fatbin(source, image, keep_size=self._keep_size)
