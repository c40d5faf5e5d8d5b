"""Zstandard, from the library's C module alone. Its package imports `platform` and `typing` to choose that module."""

from __future__ import annotations

import functools
from importlib.machinery import ExtensionFileLoader, PathFinder

from crosstool_shim.util.startup.hints import Any


def compress(data: bytes, level: int) -> bytes:
    """The frame has a checksum."""
    compressed: bytes = library().ZstdCompressor(level, write_checksum=True).compress(data)
    return compressed


def decompress(frame: bytes) -> bytes:
    data: bytes = library().ZstdDecompressor().decompress(frame)
    return data


@functools.cache
def library() -> Any:
    """Not loaded before it is needed: a remote worker has no cache, and none of our dependencies."""
    package = PathFinder.find_spec("zstandard")
    spec = package and PathFinder.find_spec("zstandard.backend_c", package.submodule_search_locations)
    if not (spec and isinstance(spec.loader, ExtensionFileLoader)):
        return __import__("zstandard")
    module = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    return module
