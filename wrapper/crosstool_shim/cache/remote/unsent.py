"""The results that a server has not got, because it was in trouble when they were made. Each is an empty file."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

from crosstool_shim.cache.local.store import Store
from crosstool_shim.util import files

MAX_NAMES = 10_000


class Unsent:
    def __init__(self, store: Store, server: str) -> None:
        """`server` is the setting's value."""
        self._store = store
        self._folder = f"{store.folder}/unsent-{files.digest_text(server)}"

    def __contains__(self, name: str) -> bool:
        return os.path.lexists(f"{self._folder}/{name}")

    def names(self) -> list[str]:
        return [name for name in files.listing(self._folder) if not name.startswith(".")]

    def add(self, names: Iterable[str]) -> None:
        with contextlib.suppress(OSError):
            self._store.make_folder(self._folder)
            for name in names if len(self.names()) < MAX_NAMES else ():
                files.write(f"{self._folder}/{name}", b"")

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            files.remove(f"{self._folder}/{name}")
