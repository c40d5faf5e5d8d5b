"""Answers that are slow to work out, kept until a file that they rest on changes."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store, encode_json, get_json
from crosstool_shim.util import file_clock, files, own_code
from crosstool_shim.util.startup.hints import Any, TypeVar
from crosstool_shim.util.system import System

T = TypeVar("T")


class Memo:
    def __init__(self, store: Store, system: System, *, deferred: bool = False) -> None:
        self.system = system
        self.store = store
        self._deferred = deferred
        self._known: dict[str, Any] = {}
        self._unwritten: dict[str, bytes] = {}
        self._digests: dict[tuple[int, str], str] = {}

    def remember(
        self, question: Sequence[str], work_out: Callable[[], tuple[T, Iterable[str] | None]], version: str = ""
    ) -> T:
        """`work_out` gives the answer and the files that it rests on, or None for an answer not to be kept.

        The answer passes through JSON, so tuples come back as lists.
        """
        code = own_code.fingerprint() if self.store.folder else ""
        name = f"{files.digest_text(code, str(os.geteuid()), *question)}.{layout.MEMO}"
        if name not in self._known:
            kept = get_json(self.store, name)
            if not (
                kept and kept["version"] == version and all(self.system.stamp(p) == s for p, s in kept["rests_on"])
            ):
                answer, paths = work_out()
                stamps = [(path, self.system.stamp(path)) for path in dict.fromkeys(paths or ())]
                data = encode_json({"version": version, "rests_on": stamps, "answer": answer})
                kept = json.loads(data)
                if paths is not None and not any(file_clock.is_in_its_tick(stamp) for _, stamp in stamps):
                    self._unwritten[name] = data
                if not self._deferred:
                    self.flush()
            self._known[name] = kept["answer"]
        known: T = self._known[name]
        return known

    def digest(self, path: str, status: os.stat_result, *, on_disk: bool) -> str:
        """Of a file whose `status` the caller has just taken. Raises OSError."""
        stamp = files.stamp_of(status)

        def work_out() -> tuple[str, tuple[()] | None]:
            digest = files.digest_file(path)
            return digest, () if files.stamp(path) == stamp else None

        if (status.st_dev, stamp) not in self._digests:
            question = ["digest", str(status.st_dev), stamp]
            self._digests[status.st_dev, stamp] = self.remember(question, work_out) if on_disk else work_out()[0]
        return self._digests[status.st_dev, stamp]

    def know_digest(self, status: os.stat_result, stamp: str, digest: str) -> None:
        """From an entry that has the file's present stamp. A miss then reads only the files that have changed."""
        self._digests[status.st_dev, stamp] = digest

    def flush(self) -> None:
        unwritten, self._unwritten = self._unwritten, {}
        try:
            for name, data in unwritten.items():
                self.store.put(name, data)
        except OSError:
            pass  # It is worked out again next time.
        self.store.settle()
