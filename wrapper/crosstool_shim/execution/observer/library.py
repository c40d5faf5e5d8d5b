"""Finds a preloaded library, or builds it if the installation could not."""

from __future__ import annotations

import os

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.execution.observer import building
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import files, process, programs
from crosstool_shim.util.errors import UserError, say
from crosstool_shim.util.scratch import Scratch

_COMPILERS = ("cc", "gcc", "clang", "c++", "g++", "clang++")


def find(memo: Memo, library: str = building.OBSERVER, *, retry: bool = False) -> str:
    """A failure to build it is remembered until the compilers change, or `retry`. Raises Uncacheable."""
    name = building.library_name(library)
    if os.path.isfile(installed := f"{building.FOLDER}/{name}"):
        return installed
    # It runs as us, so in a shared cache each user has their own.
    built = f"{memo.store.folder}/{os.geteuid()}-{name}"
    if not _is_ours(built):
        compilers = [path for each in _COMPILERS if (path := programs.on_path(each, memo.system))]

        def attempt() -> tuple[str, list[str] | None]:
            if failure := _build(library, compilers, built, memo):
                say(f"nothing is cached, since {failure}. `shim doctor` tries again.")
            return failure, compilers if failure else None

        if (
            failure := _build(library, compilers, built, memo)
            if retry
            else memo.remember([library, *compilers], attempt)
        ):
            raise Uncacheable(Refusal.NO_OBSERVER, failure)
    return built


def _is_ours(path: str) -> bool:
    try:
        return os.lstat(path).st_uid == os.geteuid() and files.head(path, 4) == b"\x7fELF"
    except OSError:
        return False


def _build(library: str, compilers: list[str], path: str, memo: Memo) -> str:
    """What went wrong, if anything."""
    memo.store.prepare()
    failure = f"the {library} needs a C compiler, and PATH has none. Install gcc or clang"
    with Scratch() as scratch:
        output = scratch.path(f"{library}.so")
        for argv in ([compiler, *words] for compiler in compilers for words in building.arguments(output, library)):
            try:
                result = process.ask(argv)
            except UserError:
                continue
            if not result.status and os.path.isfile(output):
                files.write_atomically(path, files.read(output), 0o700)
                return ""
            failure = f"{argv[0]} could not build the {library}: {result.text.strip()[:200]}"
    return failure
