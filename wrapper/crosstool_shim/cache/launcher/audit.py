"""Catches a file that planning opens past `System`, which a record would know nothing of."""

from __future__ import annotations

import os
import sys

from crosstool_shim.util.startup import imports
from crosstool_shim.util.startup.hints import Any

_EVENTS = frozenset(("open", "os.listdir", "os.scandir"))
_IMPORTERS = ("importlib._bootstrap_external", "_frozen_importlib_external", imports.__name__)


class Audit:
    """Python raises these events in C, so `pathlib` and every other library are covered."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.is_on = True
        sys.addaudithook(self._hear)

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if self.is_on and event in _EVENTS and not isinstance(path := details[0], int):
            is_read = event != "open" or details[2] & os.O_ACCMODE == os.O_RDONLY
            if is_read and sys._getframe(1).f_globals.get("__name__") not in _IMPORTERS:
                self.paths.add(os.fsdecode(path or "."))
