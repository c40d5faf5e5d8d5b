"""What the commands share in printing."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(os.fsencode("".join(f"{line}\n" for line in lines)))


def table(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def progress(title: str, items: Iterable[T]) -> Iterator[T]:
    """Silent for quick work. A terminal gets one line that changes, and a pipe a line now and then."""
    listed = list(items)
    terminal = os.isatty(2)
    due = time.monotonic() + (0.5 if terminal else 2)
    shown = False
    for done, item in enumerate(listed):
        if time.monotonic() > due:
            line = f"shim: {title}: {100 * done // len(listed)}%"
            print(f"\r{line}" if terminal else line, end="" if terminal else "\n", file=sys.stderr, flush=True)
            due, shown = time.monotonic() + (0.2 if terminal else 5), True
        yield item
    if shown and terminal:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
