"""The kernels of a build, and how they differ from an earlier one's."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from crosstool_shim.cache import history
from crosstool_shim.cache.local.store import Store, entries_in
from crosstool_shim.cli.report.builds import StepRecord, last_compiles, printable
from crosstool_shim.compilers.loading import kernels
from crosstool_shim.util import files
from crosstool_shim.util.demangling import demangled
from crosstool_shim.util.errors import UserError

Row = dict[str, Any]
_FIGURES = ("registers", "spills", "stack_bytes", "shared_bytes", "code_bytes")
MAX_FILE_BYTES = 1 << 30


def of(calls: Sequence[StepRecord], store: Store) -> list[Row]:
    """Those that spill first, then the largest."""
    rows = [
        {"name": _name(kernel.symbol), "arch": printable(kernel.arch), "file": call.name}
        | {figure: getattr(kernel, figure) for figure in _FIGURES}
        for call in last_compiles(calls)
        for kernel in kernels.within(_output_of(call, store))
    ]
    copies = Counter(pair[:2] for pair in {(row["name"], row["arch"], row["file"]) for row in rows})
    rows = [{**row, "files": copies[row["name"], row["arch"]]} for row in rows]
    return sorted(rows, key=lambda row: (-(row["spills"] or 0), -row["code_bytes"], row["name"], row["arch"]))


def _name(symbol: bytes) -> str:
    """Without a unit's id, which follows the checkout."""
    return printable(demangled(re.sub(rb"^__nv_static_\d+_.*?_(?=_Z)", b"", symbol)))


def _output_of(call: StepRecord, store: Store) -> bytes:
    """From the cache, since an installer has deleted the file by now."""
    path = os.path.join(call.cwd, call.output)
    last = history.last(store, path)
    for _, entry in entries_in(store, last.entry) if last and last.entry else ():
        if data := store.get(next(iter(entry.outputs.values()), "")):
            return data
    return files.head(path, -1)


def changes(rows: Sequence[Row], path: str) -> list[Row]:
    """Against the file of an earlier `--kernels --json`. Each says whether it spills more."""
    before = _read(path)
    found = []
    for row in rows:
        old = before.get((row["name"], row["arch"], row["file"])) or before.get((row["name"], row["arch"]))
        figures = [name for name in _FIGURES if old and old[name] != row[name]]
        # Before CUDA 12.9 a spill shows only as stack.
        measure = "spills" if None not in (row["spills"], (old or row)["spills"]) else "stack_bytes"
        is_worse = row[measure] > (old[measure] if old else 0) and (bool(old) or measure == "spills")
        if figures or not old:
            told = ", ".join(f"{name.removesuffix('_bytes')} {old[name]} -> {row[name]}" for name in figures if old)
            found.append({**row, "change": told or "new", "spills_more": is_worse})
    return sorted(found, key=lambda row: not row["spills_more"])


def _read(path: str) -> dict[tuple[str, ...], Row]:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
            raise ValueError("it is no regular file of up to 1 GiB")
        return dict(_keyed(json.loads(files.read(path))["kernels"]))
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"cannot use {path} ({error}). Write one by `shim report --kernels --json`.", 2) from None


def _keyed(rows: list[Row]) -> Iterator[tuple[tuple[str, ...], Row]]:
    for row in rows:
        figures = {name: None if name == "spills" and row[name] is None else int(row[name]) for name in _FIGURES}
        yield (row["name"], row["arch"]), figures
        yield (row["name"], row["arch"], row["file"]), figures
