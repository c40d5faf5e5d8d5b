"""Holds the size limit without ever walking a large cache during a compile.

A ledger keeps each shard's size. Over the limit, a sample of shards is read and its least recently used files
go. Names are hashes, so a sample's ages stand for the whole; a small cache is sampled in full.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.layout import SHARDS, Item
from crosstool_shim.cache.local.tally import Tally
from crosstool_shim.util import files
from crosstool_shim.util.startup.hints import Any

SAMPLE_FILES = 2000
#: At most this share of a partial sample goes, or recent files would go with the old.
SAMPLE_SHARE = 0.25
BOOKKEEPING_SHARE = 0.25
HEADROOM = 0.05
BUDGET_SECONDS = 0.2
_UNKNOWN = -1


class Ledger:
    def __init__(self, folder: str, limit: int, file_mode: int) -> None:
        self.folder = folder
        self.limit = limit
        self._file_mode = file_mode

    def account(self, growth: dict[int, int]) -> int:
        """Add newly written bytes, by shard, and evict if need be. Returns how many files went."""
        with Tally(f"{self.folder}/usage", self._file_mode, timeout=2.0) as ledger:
            sizes = ledger.setdefault("sizes", [_UNKNOWN] * SHARDS)
            for shard, size in growth.items():
                if sizes[shard] != _UNKNOWN:
                    sizes[shard] = max(0, sizes[shard] + size)
            # Each write recounts one shard, which mends what killed writers left out.
            self._sample(ledger, SAMPLE_FILES if _UNKNOWN in sizes else 0)
            evicted = 0
            deadline = time.monotonic() + BUDGET_SECONDS
            while (excess := _total(sizes) - self.limit) > 0 and time.monotonic() < deadline:
                sample, whole = self._sample(ledger, SAMPLE_FILES)
                excess = _total(sizes) - self.limit
                if excess > 0:
                    sampled = sum(item.size for item in sample)
                    wanted = excess + min(self.limit, sampled) * HEADROOM
                    evicted += self._evict(sample, wanted if whole else min(wanted, sampled * SAMPLE_SHARE), sizes)
                if whole:
                    break
            return evicted

    def trim(
        self, limit: int, progress: Callable[[Iterable[int]], Iterable[int]], used_since: float = 0
    ) -> tuple[int, int]:
        """Exact, and as slow as the cache is large. Returns the files and the bytes removed."""
        items = [item for shard in progress(range(SHARDS)) for item in layout.items_in(self.folder, shard)]
        sizes = [0] * SHARDS
        for item in items:
            sizes[item.shard] += item.size
        before = sum(sizes)
        evicted = self._evict([item for item in items if item.used < used_since * 1e9], float("inf"), sizes)
        recent = [item for item in items if item.used >= used_since * 1e9]
        evicted += self._evict(recent, sum(sizes) - limit if limit else float("inf"), sizes)
        with Tally(f"{self.folder}/usage", self._file_mode, timeout=10.0) as ledger:
            ledger["sizes"] = sizes
        return evicted, before - sum(sizes)

    def _sample(self, ledger: dict[str, Any], wanted: int) -> tuple[list[Item], bool]:
        sample: list[Item] = []
        for count in range(1, SHARDS + 1):
            shard = ledger["cursor"] = (ledger.get("cursor", -1) + 1) % SHARDS
            items = list(layout.items_in(self.folder, shard))
            ledger["sizes"][shard] = sum(item.size for item in items)
            sample += items
            if len(sample) >= wanted and count < SHARDS:
                return sample, False
        return sample, True

    def _evict(self, sample: list[Item], wanted: float, sizes: list[int]) -> int:
        evicted = 0
        for item in _in_order_of_eviction(sample):
            if wanted <= 0:
                break
            files.remove(f"{layout.shard_folder(self.folder, item.shard)}/{item.name}")
            sizes[item.shard] -= item.size
            wanted -= item.size
            evicted += 1
        return evicted


def _in_order_of_eviction(sample: list[Item]) -> list[Item]:
    """Oldest first, except that the newest bookkeeping, up to its share, goes last."""
    now = time.time_ns()
    room = sum(item.size for item in sample) * BOOKKEEPING_SHARE
    spared: list[Item] = []
    others: list[Item] = []
    # A time far ahead is from a clock that has since been set back, and would never grow old.
    for item in sorted(sample, key=lambda item: 0 if item.used > now + 600 * 10**9 else item.used, reverse=True):
        if item.name.endswith(layout.BOOKKEEPING) and item.size <= room:
            room -= item.size
            spared.append(item)
        else:
            others.append(item)
    return (spared + others)[::-1]


def _total(sizes: list[int]) -> int:
    known = [size for size in sizes if size != _UNKNOWN]
    return sum(known) * SHARDS // len(known) if known else 0
