"""The folders that differ between checkouts, and paths written relative to them, as with ccache's base_dir."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping

from crosstool_shim.util.system import System

ROOT, BUILD, SCRATCH = "<root>", "<build>", "<scratch>"
#: The folder of Bazel's external repositories, where a compiler is one of them.
EXTERNAL = "<external>"
#: The folders of one checkout. The others hold dependencies, and are numbered in the command's order.
OF_CHECKOUT = (ROOT, BUILD, EXTERNAL)
ENVIRONMENT, HEADERS = "<python", "<headers"
#: The folder, on no disk, that holds the stable names of folders which an installer deletes.
STABLE = "/shim"
#: A larger file is no unity source.
MAX_INCLUDER_BYTES = 1 << 20


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def mentions(text: bytes, folder: str) -> bool:
    """Whether the folder's path stands in the text as a path, and not as the middle of a longer one."""
    return os.fsencode(folder) in text and bool(re.search(os.fsencode(_pattern_for([folder])), text))


def moved(text: str, moves: Mapping[str, str], spell: Callable[[str], str] = str) -> str:
    """For messages and depfiles. A mention moves only where it goes on as a path below the folder."""
    if not moves or not text:
        return text
    spelled = {spell(old): spell(new) for old, new in moves.items()}
    return re.sub(f"{_pattern_for(spelled)}(?=/)", lambda found: spelled[found[0]], text)


def _pattern_for(folders: Iterable[str]) -> str:
    """A path starts after a separator, a short option such as -I, or a colour code."""
    start = r"(?<![\w./-])|(?<=(?<![\w./-])-[A-Za-z])|(?<=\x1b\[K)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)"
    return rf"(?:{start})(?:{'|'.join(map(re.escape, folders))})(?![\w-])"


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
        self._folders = tuple(self._all.values())
        self._released = self.bases
        #: What a prefix map may call some of the folders, by placeholder.
        self.stable_names: dict[str, str] = {}
        #: Whether the build folder has a random name.
        self.has_temporary_build = False

    def adopt(self, bases: dict[str, str]) -> None:
        """Takes other folders. One may lie in another, so the innermost come first."""
        self.bases = dict(sorted(bases.items(), key=lambda each: -len(each[1])))
        self._all = {SCRATCH: self._all[SCRATCH], **self.bases}
        self._folders = tuple(self._all.values())

    def as_released(self) -> BaseDirs:
        """With only the folders that the first epoch knew."""
        other = BaseDirs(self.root, self._all[SCRATCH], "", self._system)
        other.adopt(self._released)
        return other

    @property
    def of_checkout(self) -> dict[str, str]:
        return {name: self.bases[name] for name in OF_CHECKOUT if name in self.bases}

    @property
    def logical_cwd(self) -> str:
        """What compilers record as the working folder: $PWD, where it leads here."""
        named = self._system.variable("PWD")
        if named == self.cwd:
            return named
        return named if os.path.isabs(named) and self._system.same_files([named, "."]) == [0, 0] else self.cwd

    def portable(self, path: str) -> str:
        for placeholder, folder in self._all.items() if path.startswith(self._folders) else ():
            if path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/", "="):
                return placeholder + path[len(folder) :]
        return path

    def local(self, path: str) -> str:
        if path.startswith("<"):
            placeholder, _, rest = path.partition(">")
            return self._all.get(placeholder + ">", placeholder + ">") + rest
        return path

    def moves_from(self, bases: Mapping[str, str]) -> dict[str, str]:
        """From another checkout's folders to ours, the innermost first. One that stayed may lie in one that moved."""
        moves = {old: self.bases.get(name, old) for name, old in sorted(bases.items(), key=lambda each: -len(each[1]))}
        return moves if any(old != new for old, new in moves.items()) else {}

    def project_path(self, path: str) -> str:
        """Tells a file from every other of one program: relative to the root, or absolute without one."""
        absolute = os.path.normpath(os.path.join(self.cwd, path))
        portable = self.portable(absolute)
        is_foreign = portable.startswith((ENVIRONMENT, HEADERS)) or (portable.startswith(BUILD) and not self.root)
        return absolute if is_foreign else portable

    def environment_of(self, path: str) -> str:
        """The folder of the environment that holds a file. Empty if none does."""
        portable = self.portable(path)
        return self.local(portable.partition("/")[0]) if portable.startswith(ENVIRONMENT) else ""

    def configures_a_toolchain(self, path: str) -> bool:
        """Such a file may name its environment. All that follows from that shows in the driver's commands."""
        return path.endswith(("/specs", ".cfg", "/nvcc.profile")) and bool(self.environment_of(path))

    def with_portable_includes(self, text: bytes) -> bytes:
        """For a file that includes others by their absolute paths, as CMake's unity sources do."""
        if len(text) > MAX_INCLUDER_BYTES or not any(os.fsencode(folder) in text for folder in self.bases.values()):
            return text
        if re.search(rb'R"|\\\r?\n|\0', text):
            return text  # What looks like a directive may be part of a string.

        def portable(found: re.Match[bytes]) -> bytes:
            path = os.fsencode(self.portable(os.fsdecode(found[2])))
            return found[0] if path == found[2] else found[1] + b"\0" + path

        return re.sub(rb'(?m)^([ \t]*#[ \t]*include[ \t]*["<])(/[^">\n]*)', portable, text)
