"""Counters. They are spread over a few files so that parallel compiles rarely meet."""

from __future__ import annotations

import os
from collections.abc import Mapping

from crosstool_shim.cache import tally
from crosstool_shim.cache.store import Store
from crosstool_shim.system import files

SLOTS = 8
HIT, MISS, UNCACHED, TROUBLE = "hit", "miss", "uncached", "trouble"
SAVED_MS, EVICTED = "saved_ms", "evicted"


def add(store: Store, amounts: Mapping[str, int]) -> None:
    first = os.urandom(1)[0]
    for attempt in range(SLOTS + 1):
        try:
            store.prepare()
            path = _path(store, (first + attempt) % SLOTS)
            with tally.Tally(path, store.file_mode, patience=0.5 if attempt == SLOTS else 0) as counters:
                for name, amount in amounts.items():
                    counters[name] = counters.get(name, 0) + amount
        except BlockingIOError:
            continue
        except OSError:
            pass
        return


def read(store: Store) -> dict[str, int]:
    totals: dict[str, int] = {}
    for slot in range(SLOTS if store.folder else 0):
        for name, amount in tally.read(_path(store, slot)).items():
            totals[name] = totals.get(name, 0) + amount
    return totals


def zero(store: Store) -> None:
    for slot in range(SLOTS if store.folder else 0):
        files.remove(_path(store, slot))


def _path(store: Store, slot: int) -> str:
    return f"{store.folder}/stats-{slot}"
