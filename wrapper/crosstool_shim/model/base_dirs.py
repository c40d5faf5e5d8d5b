"""The folders that differ between checkouts, and paths written relative to them, as with ccache's base_dir."""

from __future__ import annotations

import os
import re

from crosstool_shim.util.system import System

ROOT, BUILD, SCRATCH = "<root>", "<build>", "<scratch>"
#: The folder of Bazel's external repositories, where a compiler is one of them.
EXTERNAL = "<external>"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def mentions(text: bytes, folder: str) -> bool:
    """Whether the folder's path stands in the text as a path, and not as the middle of a longer one."""
    raw = os.fsencode(folder)
    return raw in text and bool(re.search(rb"(?:(?<![\w./-])|(?<=-[A-Za-z]))%s(?![\w-])" % re.escape(raw), text))


class BaseDirs:
    def __init__(self, root: str | None, scratch: str, source_folder: str, system: System, external: str = "") -> None:
        self._system = system
        self.cwd = os.getcwd()
        self.root = root if root != "/" else None
        #: The folders that may move, by placeholder. A build folder outside the root moves on its own.
        self.bases: dict[str, str] = {ROOT: self.root} if self.root else {}
        if not self.root:
            # The folder that holds both the sources and the build is the likeliest to move as one.
            shared = os.path.commonpath([self.cwd, source_folder or self.cwd])
            self.bases[BUILD] = self.cwd if shared == "/" else shared
        elif not (is_within(self.cwd, self.root) or is_within(self.root, self.cwd)):
            self.bases[BUILD] = self.cwd
        if external:
            self.bases[EXTERNAL] = external
        self.bases = {name: folder for name, folder in self.bases.items() if folder != "/"}
        self._all = {SCRATCH: scratch, **self.bases}

    def adopt(self, bases: dict[str, str]) -> None:
        """Takes the folders of an earlier call, to check its entry."""
        self.bases = bases
        self._all = {SCRATCH: self._all[SCRATCH], **bases}

    @property
    def logical_cwd(self) -> str:
        """What compilers record as the working folder: $PWD, where it leads here."""
        named = self._system.variable("PWD")
        if named == self.cwd:
            return named
        return named if os.path.isabs(named) and self._system.same_files([named, "."]) == [0, 0] else self.cwd

    def portable(self, path: str) -> str:
        for placeholder, folder in self._all.items():
            if path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/", "="):
                return placeholder + path[len(folder) :]
        return path

    def local(self, path: str) -> str:
        if path.startswith("<"):
            placeholder, _, rest = path.partition(">")
            return self._all.get(placeholder + ">", placeholder + ">") + rest
        return path

    def project_path(self, path: str) -> str:
        """Tells a file from every other of one program: relative to the root, or absolute without one."""
        absolute = os.path.normpath(os.path.join(self.cwd, path))
        portable = self.portable(absolute)
        return absolute if portable.startswith(BUILD) and not self.root else portable
