"""Which texts were parsed lately, to tell how much of a new one is worth keeping warm."""

from __future__ import annotations

import bisect
import contextlib
import time
from collections.abc import Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store, encode_json, get_json
from crosstool_shim.execution.warm.pool import IDLE_SECONDS, Parsed
from crosstool_shim.util import files
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple

_BLOCK_BYTES = 16 << 10
_DIGITS = 8
_MAX_KEPT = 8


class Sighting(NamedTuple):
    at: float
    source: str
    blocks: str  # a short digest of each. They only guide a choice, which a whole digest then confirms.
    length: int

    def shared_with(self, other: Sighting) -> int:
        ends = range(_DIGITS, len(self.blocks) + 1, _DIGITS)
        same = bisect.bisect(ends, False, key=lambda end: self.blocks[:end] != other.blocks[:end])
        return min(same * _BLOCK_BYTES, self.length)


class Sightings:
    def __init__(self, store: Store, key: str, source: str, headers: memoryview) -> None:
        """Notes this one, at once, so that a compile which runs beside this one sees it."""
        self._store, self._key = store, key
        starts = range(0, len(headers), _BLOCK_BYTES)
        blocks = "".join(files.digest(headers[start : start + _BLOCK_BYTES])[:_DIGITS] for start in starts)
        self._own = Sighting(time.time(), source, blocks, len(headers))
        kept = map(Sighting._make, self._get("sightings") or [])
        self._earlier = [each for each in kept if self._is_recent(each.at)]
        self._put("sightings", [self._own, *self._earlier][:_MAX_KEPT])

    def blocks_up_to(self, offset: int) -> str:
        return self._own.blocks[: offset // _BLOCK_BYTES * _DIGITS]

    def repeated(self, warm: Sequence[Parsed]) -> tuple[int, float]:
        """How much of the headers was parsed before, and when.

        A text for which one of `warm` skips more is no reason to make another. Only a whole block more shows that.
        """
        shares = []
        for each in self._earlier:
            shared = self._own.shared_with(each)
            longer = (parsed for parsed in warm if parsed.offset >= shared + _BLOCK_BYTES)
            if not any(each.blocks.startswith(parsed.blocks) for parsed in longer):
                shares.append((shared, each.at))
        return max(shares, default=(0, 0))

    @property
    def has_failed(self) -> bool:
        """Whether a warm run of this file was lately thrown away. The next would cost as much for nothing."""
        return self._is_recent(self._get(f"failure {self._own.source}") or 0)

    def note_failure(self) -> None:
        self._put(f"failure {self._own.source}", self._own.at)

    def _is_recent(self, moment: float) -> bool:
        return abs(self._own.at - moment) < IDLE_SECONDS

    def _name(self, subject: str) -> str:
        return f"{files.digest_text(subject, self._key)}.{layout.MEMO}"

    def _get(self, subject: str) -> Any:
        return get_json(self._store, self._name(subject))

    def _put(self, subject: str, value: object) -> None:
        with contextlib.suppress(OSError):
            self._store.put(self._name(subject), encode_json(value))
