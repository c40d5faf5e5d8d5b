"""The module files that a Fortran compile writes. Those that it reads need no code: the observer sees them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.preprocessed import Preprocessed
from crosstool_shim.compilers.keys.recipe import CompileRecipe, Preprocessor
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Command
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import files

_MODULE = r"(?i)\s*module\s+(\w+)\s*([!;].*)?"
_SUBMODULE = r"(?i)\s*submodule\s*\(\s*(\w+)[\w\s:]*\)\s*(\w+)\s*([!;].*)?"


def defined_by(source: str) -> Iterator[str]:
    """The names of the files for the modules that a source is sure to define.

    A module under `#if`, in an included file or named by a macro is left out. The observer then sees a write that was
    not declared, and the compile is not stored.
    """
    depth = 0
    for line in re.sub(r"(?s)/\*.*?\*/", "", source).removeprefix("\ufeff").splitlines():
        if re.match(r"\s*#\s*if", line):
            depth += 1
        elif re.match(r"\s*#\s*endif", line):
            depth -= 1
        elif not depth and (found := re.fullmatch(_MODULE, line)):
            # The second file is written only for a module that submodules may extend.
            yield from (f"{found[1].lower()}.mod", f"{found[1].lower()}.smod")
        elif not depth and (found := re.fullmatch(_SUBMODULE, line)):
            yield f"{found[1]}@{found[2]}.smod".lower()


class ModuleRecipe(CompileRecipe):
    """gfortran leaves a module file alone if it would not change, so the old ones are removed to see each written."""

    def __init__(self, key: CompileKey, modules: Mapping[str, str]) -> None:
        """`modules` holds each file's path, by its name."""
        super().__init__(key, Preprocessor())
        self._modules = modules
        self._old: dict[str, tuple[bytes, os.stat_result]] = {}

    def before_miss(self, commands: Sequence[Command]) -> Sequence[Command]:
        for path in filter(os.path.isfile, self._modules.values()):
            self._old[path] = files.read(path), os.stat(path)
            os.unlink(path)
        return commands

    def keep_old_times(self, _: Accesses | None) -> None:
        """As gfortran does, so that make does not rebuild the users of a module whose interface is the same."""
        for path, (content, status) in self._old.items():
            if files.head(path, -1) == content:
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def complete(
        self, found: Accesses, outputs: Mapping[str, bytes], messages: str, texts: Sequence[Preprocessed] = ()
    ) -> None:
        for name in self._modules:
            if name not in outputs and (name.endswith(".mod") or "@" in name):
                raise Uncacheable(Refusal.NO_OUTPUT, f"{name} was not written")
        super().complete(found, outputs, messages, texts)
