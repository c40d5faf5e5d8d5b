"""Counters. They are spread over a few files so that parallel compiles rarely meet."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping

from crosstool_shim.cache.local import tally
from crosstool_shim.cache.local.store import Store
from crosstool_shim.model.statistics import Outcome
from crosstool_shim.util import files

SLOTS = 8
#: The groups of counters beside the outcomes. A counter is named GROUP.NAME.
TROUBLE = "trouble"
STAGE, UNSPLIT, REMOTE, WARM, COLD = "stage", "unsplit", "remote", "warm", "cold"
#: The misses that a setting would have avoided, and their time. The name is the setting's.
AVOIDABLE, AVOIDABLE_MS = "avoidable", "avoidable_ms"
SAVED_MS, EVICTED = "saved_ms", "evicted"
#: The launcher's files, and the three counters of each.
_BY_LAUNCHER = {
    "stats-launcher": (Outcome.HIT, SAVED_MS, f"{Outcome.UNCACHED}.probe"),
    "stats-runs": (f"{Outcome.UNCACHED}.link", f"{Outcome.UNCACHED}.preprocess", f"{Outcome.UNCACHED}.configure_probe"),
}


def add(store: Store, amounts: Mapping[str, int]) -> None:
    first = os.urandom(1)[0]
    for attempt in range(SLOTS + 1):
        try:
            store.prepare()
            path = _path(store, (first + attempt) % SLOTS)
            with tally.Tally(path, store.file_mode, timeout=0.5 if attempt == SLOTS else 0) as counters:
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
    for file, names in _BY_LAUNCHER.items() if store.folder else ():
        for name, amount in zip(names, _launcher_amounts(f"{store.folder}/{file}", len(names)), strict=True):
            if amount:
                totals[name] = totals.get(name, 0) + amount
    return totals


def _launcher_amounts(path: str, count: int) -> list[int]:
    size = 8 * count + 8
    data = files.head(path, size)
    *amounts, check = [int.from_bytes(data[start : start + 8], sys.byteorder) for start in range(0, size, 8)]
    return amounts if check == sum(amounts) + 1 else [0] * count


def prepare_for_launcher(store: Store, amounts: Mapping[str, int]) -> tuple[str, list[int]]:
    """The file in which the launcher counts these, which it never makes, and the amounts in that file's order."""
    file, names = next(each for each in _BY_LAUNCHER.items() if amounts.keys() <= set(each[1]))
    if not os.path.exists(path := f"{store.folder}/{file}"):
        store.prepare()
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, store.file_mode))
        os.chmod(path, store.file_mode)
    return path, [amounts.get(name, 0) for name in names]


def zero(store: Store) -> None:
    for slot in range(SLOTS if store.folder else 0):
        files.remove(_path(store, slot))
    for file in _BY_LAUNCHER if store.folder else ():
        if os.path.isfile(path := f"{store.folder}/{file}"):
            files.write_atomically(path, b"", store.file_mode)


def _path(store: Store, slot: int) -> str:
    return f"{store.folder}/stats-{slot}"
