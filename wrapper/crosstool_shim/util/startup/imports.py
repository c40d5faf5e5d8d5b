"""Finds the shim's own modules by their paths. Python's own search takes half as long as loading them."""

from __future__ import annotations

import marshal
import os
import struct
import sys
from _frozen_importlib_external import MAGIC_NUMBER  # importlib.util has it too, and is slow to import.
from importlib.machinery import ModuleSpec, SourceFileLoader

from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType, ModuleType

_PACKAGE = __name__.partition(".")[0]
_BYTECODE = f"{sys.implementation.cache_tag}.pyc"


def install() -> None:
    if not sys.pycache_prefix:
        sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """None leaves the module to Python, which also writes its bytecode if that is missing or stale."""
        if not (path and name.startswith(f"{_PACKAGE}.")):
            return None
        last = name.rpartition(".")[2]
        for folder, stem in ((path[0], last), (f"{path[0]}/{last}", "__init__")):
            if code := _compiled(source := f"{folder}/{stem}.py", f"{folder}/__pycache__/{stem}.{_BYTECODE}"):
                spec = ModuleSpec(name, _Loader(name, source), origin=source, loader_state=code)
                spec.submodule_search_locations = [folder] if stem == "__init__" else None
                return spec
        return None


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__file__ = self.path
        exec(module.__spec__.loader_state, vars(module))


def _compiled(source: str, bytecode: str) -> CodeType | None:
    """By Python's own rule: the bytecode's header has the source's time and size."""
    try:
        status = os.stat(source)
        with open(bytecode, "rb", buffering=0) as file:
            data = file.readall()
    except OSError:
        return None
    header = MAGIC_NUMBER + struct.pack("<III", 0, int(status.st_mtime) % (1 << 32), status.st_size)
    return marshal.loads(data[len(header) :]) if data.startswith(header) else None
