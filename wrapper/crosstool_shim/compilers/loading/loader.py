"""Which file glibc's loader would take for each library that a binary needs."""

from __future__ import annotations

import functools
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence

from crosstool_shim.compilers.link.inputs import SYSTEM_FOLDERS
from crosstool_shim.compilers.loading import binary
from crosstool_shim.compilers.loading.binary import Binary
from crosstool_shim.util import process
from crosstool_shim.util.environment import others_preloaded

_DEFAULT_FOLDERS = [*(each for each in SYSTEM_FOLDERS if "/local/" not in each), "/lib64", "/lib"]


class AddressSpace:
    """The libraries of one process. Each name is loaded once, and the first to ask for it decides which file."""

    def __init__(self, moves: Mapping[str, Sequence[str]] | None = None) -> None:
        """`moves`: for a folder in which a wheel is unpacked, those where it would be installed."""
        self.loaded: dict[str, Binary] = {}
        #: Each library that is not found, and what needs it.
        self.missing: dict[str, Binary] = {}
        self._program: list[Binary] = []
        self._moves = moves or {}

    def load(self, first: Binary) -> list[Binary]:
        """It, and all that it brings with it or finds there already."""
        self.loaded.setdefault(first.soname or first.path, first)
        queue, found = [[first, *self._program]], {first.path: first}
        for path in [] if self._program else re.findall(r"[^: ]+", others_preloaded(os.environ.get("LD_PRELOAD", ""))):
            if library := next(self._candidates(path, [first]), None):
                self.loaded.setdefault(library.soname or path, found.setdefault(library.path, library))
        self._program = self._program or [first]
        for chain in queue:
            for name in chain[0].needed:
                library = self.loaded.get(name) or next(self._candidates(name, chain), None)
                if not library:
                    self.missing.setdefault(name, chain[0])
                elif self.loaded.setdefault(name, library).path not in found:
                    found[library.path] = library
                    queue.append([library, *chain])
        return list(found.values())

    def _candidates(self, name: str, chain: Sequence[Binary]) -> Iterator[Binary]:
        """`chain` is the one that needs it, then the one that loaded that, and so on."""
        needer = chain[0]
        inherited = [] if needer.runpath else [each for each in chain if not each.runpath]
        folders = [folder for each in inherited for folder in self._expanded(each.rpath, each)]
        named = os.environ.get("LD_LIBRARY_PATH")
        folders += [*(re.split("[:;]", named) if named else ()), *self._expanded(needer.runpath, needer)]
        paths = [*(os.path.join(folder, name) for folder in folders), *cached().get(name, ())]
        for path in [name] if "/" in name else [*paths, *(f"{folder}/{name}" for folder in _DEFAULT_FOLDERS)]:
            if os.path.isfile(path) and (found := binary.at(path)) and found.machine == needer.machine:
                yield found

    def _expanded(self, folders: Sequence[str], owner: Binary) -> Iterator[str]:
        origin = os.path.dirname(os.path.realpath(owner.path) if owner.interpreter else os.path.abspath(owner.path))
        for folder in folders:
            folder = re.sub(r"\$(ORIGIN|\{ORIGIN\})", lambda _: origin, folder)
            yield (folder := re.sub(r"\$(LIB|\{LIB\})", "lib64", folder))
            for unpacked, places in self._moves.items():
                if folder.startswith(unpacked):
                    yield from (os.path.normpath(place + folder.removeprefix(unpacked)) for place in places)


@functools.cache
def cached() -> dict[str, list[str]]:
    """What /etc/ld.so.cache has for each name."""
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
    found: dict[str, list[str]] = {}
    for name, path in re.findall(
        r"(?m)^\s+(\S+) \(.*\) => (.*)", process.ask([ldconfig, "-p"]).text if ldconfig else ""
    ):
        found.setdefault(name, []).append(path)
    return found
