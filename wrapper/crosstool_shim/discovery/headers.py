"""Repeats the preprocessor's searches, to learn which files had to be absent.

No compiler reports those, and a header that later appears in such a place would change the object.
"""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping

from crosstool_shim import conditions
from crosstool_shim.discovery.directives import ANYWHERE, EMBED, INCLUDE, Directives, Lookup
from crosstool_shim.discovery.evidence import Evidence, SearchPath
from crosstool_shim.plan import Discovery
from crosstool_shim.system import files

_PRECOMPILED = (".gch", ".pch")
#: Enough for a usual compile. Folders times names would outgrow all else in a huge one.
_REMEMBERED_LOOKS = 1 << 15


def add_lookups(found: Discovery, evidence: Evidence, texts: Mapping[str, bytes], sources: list[str]) -> None:
    """`texts` holds each file that was read."""
    words = [(command, index) for command in evidence.commands for index in range(len(command) - 1)]
    forced = {command[index + 1] for command, index in words if command[index] in ("-include", "-imacros")}
    macros = {word for command in evidence.commands for word in command if "__has_" in word}
    defines = "".join(f"#define {word.removeprefix('-D').replace('=', ' ', 1)}\n" for word in macros)
    directives = Directives({**texts, "<command line>": os.fsencode(defines)})
    if directives.has_computed_probe:
        found.add(conditions.PREPROCESSED, "")
    first = [
        *Directives({path: texts[path] for path in sources}).lookups,
        *(Lookup(INCLUDE, name, ".") for name in forced),
    ]
    walker = _Walker(found, texts)
    may_be_precompiled = set(first)
    for path in evidence.search_paths:
        found.add(conditions.LEADS, *path.duplicates)
        for lookup in dict.fromkeys((*directives.lookups, *first)):
            walker.walk(lookup, path, precompiled=lookup in may_be_precompiled)
    # Where a directive's spelling is not known, every name that leads to a file stands in for it.
    unexplained = [path for path in texts if path not in sources and walker.identity(path) not in walker.reached]
    odd = any(os.path.basename(path) != "stdc-predef.h" for path in unexplained)
    own_folders = {os.path.dirname(path) or "." for path in texts if odd and not evidence.files.get(path)}
    starts = sorted(directives.computing_folders | own_folders)
    for path in evidence.search_paths:
        for name in dict.fromkeys(_names_of(texts if directives.computing_folders else unexplained, path)):
            walker.walk(Lookup(INCLUDE, name, None), path)
            walker.walk_from_each(starts, name, path)


def _names_of(paths: Iterable[str], search: SearchPath) -> Iterator[str]:
    folders = {folder.rstrip("/") + "/" for each in (*search.quoted, *search.angled) for folder in _spellings(each)}
    for path in paths:
        yield from (path[len(folder) :] for folder in folders if path.startswith(folder))
        if "./" in folders and not os.path.isabs(path):
            yield path


def _spellings(folder: str) -> tuple[str, ...]:
    """gcc shortens the paths of system headers, and drops a leading `./`."""
    return folder, os.path.normpath(folder), os.path.realpath(folder)


class _Walker:
    def __init__(self, found: Discovery, texts: Mapping[str, bytes]) -> None:
        self.found = found
        self.identity = functools.cache(_identity)
        self.reached: set[tuple[int, int, int] | None] = set()
        self._is_folder = functools.cache(os.path.isdir)
        self._real_folder = functools.cache(os.path.realpath)
        self._names_in = functools.cache(files.names_in)
        self._look_in = functools.lru_cache(_REMEMBERED_LOOKS)(self._look_afresh)
        self._noted: set[tuple[str, str, str]] = set()
        self._texts = texts
        self._read = {self.identity(path): path for path in texts}
        self._contents = set(texts.values())
        self._sizes = {len(text) for text in self._contents}
        self._folders = sorted({os.path.dirname(path) or "." for path in texts})

    def walk(self, lookup: Lookup, search: SearchPath, *, precompiled: bool = False) -> None:
        name = lookup.name
        if lookup.beside == ANYWHERE:
            for folder in self._folders:
                self.walk(lookup._replace(beside=folder), search)
            return
        chain = [*search.nonexistent, *search.angled]
        if os.path.isabs(name):
            chain, name = ["/"], name.lstrip("/")
        elif lookup.beside is not None:
            chain = [lookup.beside, *search.nonexistent, *search.quoted, *search.angled]
        elif lookup.goes_on:
            chain = [*search.quoted, *chain]
        last = self._last_that_matters(lookup, name, chain)
        for folder in chain[: last + 1]:
            self._note(lookup.kind, folder, name)
            for suffix in _PRECOMPILED if precompiled else ():
                self._note(EMBED, folder, name + suffix)

    def walk_from_each(self, starts: list[str], name: str, search: SearchPath) -> None:
        """A quoted name from several folders. Those that lack it share the rest of the way."""
        lacking = [start for start in starts if not self._existing(start, name)]
        for start in (*lacking[:1], *(start for start in starts if start not in lacking)):
            self.walk(Lookup(INCLUDE, name, start), search)
        for start in lacking[1:]:
            self._note(INCLUDE, start, name)

    def _last_that_matters(self, lookup: Lookup, name: str, chain: list[str]) -> int:
        """An `#include` that reached no file that was read is in a branch that was not taken."""
        last = -1 if lookup.kind == INCLUDE else len(chain) - 1
        for position, folder in enumerate(chain):
            path = self._existing(folder, name)
            if path and (lookup.kind != INCLUDE or self._was_read(path)):
                if not lookup.goes_on:
                    return position
                last = max(last, position)
        return last

    def _note(self, kind: str, folder: str, name: str) -> None:
        path, missing = self._look_in(folder, name)
        if path is None:
            self.found.names.add(name)
            self.found.missing.setdefault(folder, set()).add(missing)
            if name.endswith(_PRECOMPILED) and self._is_folder(several := os.path.join(folder, name)):
                self.found.add(conditions.LISTING, several)
                self.found.add(conditions.FILE, *(f"{several}/{each}" for each in files.listing(several)))
        elif (kind, folder, name) in self._noted:
            return
        elif kind == EMBED or self._was_read(path):
            self._noted.add((kind, folder, name))
            self.reached.add(self.identity(path))
            if path not in self._texts and path.removeprefix("./") not in self._texts:
                self._add_alias(path)
        else:
            self.found.add(conditions.EXISTS, path)

    def _add_alias(self, path: str) -> None:
        """A second route to a file. Where only a folder's spelling differs, one check covers all that it holds."""
        read = self._read.get(self.identity(path), "")
        parts = zip(path.split("/")[::-1], read.split("/")[::-1], strict=False)
        shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], parts)))
        for count in range(shared, 0, -1):
            folders = [each.rsplit("/", count)[0] for each in (path, read) if each.count("/") >= count]
            if len(folders) == 2 and all(folders) and self._real_folder(folders[0]) == self._real_folder(folders[1]):
                return self.found.add(conditions.LEADS, *folders)
        return self.found.add(conditions.FILE, path)

    def _existing(self, folder: str, name: str) -> str | None:
        return self._look_in(folder, name)[0]

    def _look_afresh(self, folder: str, name: str) -> tuple[str | None, str]:
        """The file's path, or else the first part of its name that is missing."""
        first, slash, _ = name.partition("/")
        present = self._names_in(folder)
        if present is not None and first.lower() not in present:
            return None, first + slash
        missing, path = self._missing_folder(folder, name), os.path.join(folder, name)
        return (path, "") if not missing and self.identity(path) else (None, missing or name)

    def _missing_folder(self, folder: str, name: str) -> str:
        end = 0
        while end := name.find("/", end) + 1:
            if not self._is_folder(os.path.join(folder, name[:end])):
                return name[:end]
        return ""

    def _was_read(self, path: str) -> bool:
        """`#pragma once` also skips a copy of a file that was read."""
        identity = self.identity(path)
        if identity in self._read:
            return True
        return (
            identity is not None
            and identity[2] in self._sizes
            and os.path.isfile(path)
            and files.read(path) in self._contents
        )


def _identity(path: str) -> tuple[int, int, int] | None:
    if not files.is_file_like(path):
        return None
    status = os.stat(path)
    return status.st_dev, status.st_ino, status.st_size
