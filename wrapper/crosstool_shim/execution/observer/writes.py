"""Tells the files that a tool made from those that were there before it."""

from __future__ import annotations

import functools
import os
import stat
from collections.abc import Callable, Iterable

from crosstool_shim.execution.observer import records
from crosstool_shim.execution.observer.records import ProcessTree
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import is_within
from crosstool_shim.model.statistics import Refusal


class Writes:
    def __init__(self, tree: ProcessTree, outputs: list[str], is_ignored: Callable[[str], bool]) -> None:
        self._real_folder = functools.cache(os.path.realpath)
        self._outputs = set(map(self.resolved, outputs))
        self._made: dict[str, None] = {}
        self._appended: set[str] = set()
        #: Files that were there before, and what was done to them.
        self._changed: dict[str, str] = {}
        written = [path for kind, path, _ in tree.history if kind in records.WRITING]
        self._names = set(map(_name, [*written, *outputs]))
        read: set[str] = set()
        was_absent: set[str] = set()
        for kind, spelled, mode in tree.history:
            if _name(spelled) not in self._names or is_ignored(spelled):
                continue
            path = self.resolved(spelled)
            if path in self._made:
                continue
            if kind == records.CREATED or (kind == records.UPDATED and path in was_absent):
                self._made[path] = None
                if self._changed.get(path) == "removes":
                    del self._changed[path]
                if path in read:
                    self._changed[path] = "reads and then replaces"
            elif kind == records.UPDATED and not mode:
                self._made[path] = None
                self._appended.add(path)
            elif kind == records.UPDATED:
                self._changed[path] = "appends to or changes"
            elif kind == records.REMOVED and path not in self._outputs:
                self._changed.setdefault(path, "removes")
            elif kind == records.READ and not stat.S_ISDIR(mode):
                read.add(path)
            elif kind == records.STATUS and not mode:
                was_absent.add(path)

    def resolved(self, path: str) -> str:
        """The file itself may be a link, so only its folder is resolved."""
        folder, name = os.path.split(path.rstrip("/") or "/")
        return os.path.normpath(os.path.join(self._real_folder(folder), name))

    def is_own(self, path: str) -> bool:
        if _name(path) not in self._names:
            return False
        resolved = self.resolved(path)
        return resolved in self._made or resolved in self._outputs

    def may_include(self, names: Iterable[str]) -> bool:
        return not self._names.isdisjoint(names)

    def touch(self, folder: str) -> bool:
        """Whether the tools made anything directly in it."""
        return self._real_folder(folder) in map(os.path.dirname, self._made)

    def add_to(self, found: Accesses, temporary: str) -> None:
        for path, deed in self._changed.items():
            found.refuse(Refusal.SIDE_EFFECT, f"it {deed} {path}")
        for path in reversed(self._made):
            if is_within(path, self._real_folder(temporary)) and _remove_if_empty(path):
                continue  # clang leaves the folders of its temporary files.
            if os.path.lexists(path):
                found.written.add(path)
                if path in self._appended:
                    found.refuse(Refusal.SIDE_EFFECT, f"it appends to {path}")

    def left_in(self, folder: str) -> list[str]:
        """What the tools made there, each before the folder that holds it."""
        left: list[str] = []
        for path in self._made:
            if os.path.dirname(path) in (self._real_folder(folder), *left) and path not in self._outputs:
                left.append(path)
        return left[::-1]


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _remove_if_empty(folder: str) -> bool:
    try:
        os.rmdir(folder)
    except OSError:
        return False
    return True
