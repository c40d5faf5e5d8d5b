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


def table(rows: Sequence[Sequence[str]], indent: str = "", numbers: int = 0) -> Iterator[str]:
    """The first `numbers` columns are aligned on the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[n]) if n < numbers else cell.ljust(widths[n]) for n, cell in enumerate(row))
        yield indent + "  ".join(cells).rstrip()


def heading(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if _takes_escapes(1) else text


def _takes_escapes(descriptor: int) -> bool:
    return os.isatty(descriptor) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def progress(title: str, items: Iterable[T]) -> Iterator[T]:
    """Silent for quick work. A terminal gets one line that changes, and a pipe a line now and then."""
    listed = list(items)
    terminal = _takes_escapes(2)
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
