"""A short report for a CI job's summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from crosstool_shim.cli.report import tables

_TABLES = ("costly_misses", "avoidable", "headers", "slowest")


def lines(summary: dict[str, Any], keys: Iterable[str] = _TABLES) -> Iterator[str]:
    yield from ("## shim", "")
    yield from (f"- **{name}:** {_as_text(text)}" for name, text in tables.overview(summary))
    for table in (table for table in tables.tables(summary, keys) if table.rows):
        alignments = ["---:" if column < table.numbers else "---" for column in range(len(table.headings))]
        rows = (table.headings, alignments, *(map(_as_text, row) for row in table.rows))
        yield from ("", f"### {table.title}", "", *(f"| {' | '.join(row)} |" for row in rows))


def _as_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$@#!])", r"\\\1", text)
