"""Counters. They are spread over a few files so that parallel compiles rarely meet."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping

from crosstool_shim.storage import tally
from crosstool_shim.storage.store import Store
from crosstool_shim.system import files

SLOTS = 8
HIT, MISS, UNCACHED, TROUBLE = "hit", "miss", "uncached", "trouble"
STAGE, UNSPLIT, REMOTE = "stage", "unsplit", "remote"
SAVED_MS, EVICTED = "saved_ms", "evicted"
_BY_LAUNCHER = (HIT, SAVED_MS, f"{UNCACHED}.probe")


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
    data = (
        files.head(_launcher_path(store), 8 * len(_BY_LAUNCHER) + 8)
        if store.folder and not files.is_special(_launcher_path(store))
        else b""
    )
    *amounts, check = [
        int.from_bytes(data[start : start + 8], sys.byteorder) for start in range(0, 8 * len(_BY_LAUNCHER) + 8, 8)
    ]
    for name, amount in zip(_BY_LAUNCHER, amounts, strict=True):
        if amount and check == sum(amounts) + 1:
            totals[name] = totals.get(name, 0) + amount
    return totals


def prepare_for_launcher(store: Store) -> str:
    """The file in which the launcher counts. It never makes one."""
    if not os.path.exists(path := _launcher_path(store)):
        store.prepare()
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, store.file_mode))
        os.chmod(path, store.file_mode)
    return path


def zero(store: Store) -> None:
    for slot in range(SLOTS if store.folder else 0):
        files.remove(_path(store, slot))
    if store.folder and os.path.isfile(_launcher_path(store)):
        files.write_atomically(_launcher_path(store), b"", store.file_mode)


def _launcher_path(store: Store) -> str:
    return f"{store.folder}/stats-launcher"


def _path(store: Store, slot: int) -> str:
    return f"{store.folder}/stats-{slot}"
