"""The report as one HTML file that loads nothing."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crosstool_shim.cli.report import tables, timeline
from crosstool_shim.cli.report.builds import StepRecord


def render(calls: Sequence[StepRecord], summary: dict[str, Any]) -> str:
    parts = {
        "overview": "".join(f"<dt>{name}</dt><dd>{html.escape(text)}</dd>" for name, text in tables.overview(summary)),
        "tables": "\n".join(map(_table, tables.tables(summary))),
        "kernels": "".join(map(_table, tables.tables(summary, ["kernels"]))) if summary.get("kernels") else "",
        # A name must not be able to close the script element.
        "bars": json.dumps(timeline.bars(calls), separators=(",", ":")).replace("<", "\\u003c"),
    }
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    return re.sub(r"@@(\w+)@@", lambda found: parts[found[1]], template)


def _table(table: tables.ReportTable) -> str:
    def row(cells: list[str], tag: str) -> str:
        kinds = [' class="number"' if column < table.numbers else "" for column in range(len(cells))]
        inner = (f"<{tag}{kind}>{html.escape(cell)}</{tag}>" for cell, kind in zip(cells, kinds, strict=True))
        return f"<tr>{''.join(inner)}</tr>"

    body = f"<table>{row(table.headings, 'th')}{''.join(row(cells, 'td') for cells in table.rows)}</table>"
    return f"<section><h2>{table.title}</h2>{body if table.rows else '<p>None.</p>'}</section>"
