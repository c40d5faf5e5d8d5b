"""Answers that are slow to work out, kept until a file that they rest on changes."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from crosstool_shim import __version__
from crosstool_shim.storage import layout
from crosstool_shim.storage.store import Store, encode_json, get_json
from crosstool_shim.system import files

T = TypeVar("T")


class Memo:
    def __init__(self, store: Store, *, deferred: bool = False) -> None:
        self.store = store
        self._deferred = deferred
        self._known: dict[str, Any] = {}
        self._unwritten: dict[str, bytes] = {}

    def remember(
        self, question: Sequence[str], work_out: Callable[[], tuple[T, Iterable[str] | None]], version: str = ""
    ) -> T:
        """`work_out` gives the answer and the files that it rests on, or None for an answer not to be kept.

        The answer passes through JSON, so tuples come back as lists.
        """
        name = f"{files.digest_text(__version__, str(os.geteuid()), *question)}.{layout.MEMO}"
        if name not in self._known:
            kept = get_json(self.store, name)
            if not (kept and kept["version"] == version and all(files.stamp(p) == s for p, s in kept["rests_on"])):
                answer, paths = work_out()
                stamps = [(path, files.stamp(path)) for path in dict.fromkeys(paths or ())]
                data = encode_json({"version": version, "rests_on": stamps, "answer": answer})
                kept = json.loads(data)
                if paths is not None:
                    self._unwritten[name] = data
                if not self._deferred:
                    self.flush()
            self._known[name] = kept["answer"]
        known: T = self._known[name]
        return known

    def flush(self) -> None:
        unwritten, self._unwritten = self._unwritten, {}
        try:
            for name, data in unwritten.items():
                self.store.put(name, data)
        except OSError:
            pass  # It is worked out again next time.
        self.store.settle()
