"""A summary in words and tables, for the terminal and the page alike."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import Any

from crosstool_shim.util import units
from crosstool_shim.util.startup.tuples import NamedTuple

_STAGE_COLUMNS = ("seconds", "ran", "reused", "remote", "peak_bytes", "name")
#: Each table's title, the heading of its names, and its columns. Numbers come first, since names vary in width.
_TABLES = {
    "slowest": ("Slowest files", "file", ("seconds", "wait_seconds", "peak_bytes", "outcome", "name")),
    "costly_misses": ("Costliest misses", "file", ("seconds", "outcome", "name")),
    "stages": ("Time by stage", "stage", _STAGE_COLUMNS),
    "architectures": ("Time by architecture", "architecture", _STAGE_COLUMNS),
    "largest": ("Peak memory", "file", ("peak_bytes", "name")),
    "reasons": ("Misses and refusals by reason", "reason", ("seconds", "calls", "outcome", "name", "meaning")),
    "avoidable": ("Misses that a setting would have avoided", "setting", ("seconds", "calls", "name")),
    "headers": ("Headers whose changes cost the most", "header", ("seconds", "calls", "name")),
    "rules": ("Rules that fired", "rule", ("calls", "name")),
}
_KERNEL_FIGURES = ("registers", "spills", "stack_bytes", "shared_bytes", "code_bytes", "files")
_OF_KERNELS = {
    "kernels": ("Kernels", "kernel", (*_KERNEL_FIGURES, "arch", "file", "name")),
    "kernel_changes": ("Kernels that changed", "kernel", ("change", "arch", "file", "name")),
}
_HEADINGS = {
    "stack_bytes": "stack",
    "shared_bytes": "shared",
    "code_bytes": "code",
    "seconds": "time",
    "wait_seconds": "waited",
    "peak_bytes": "memory",
}
_TEXT_COLUMNS = ("outcome", "name", "meaning", "arch", "file", "change")


class ReportTable(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    numbers: int  # how many columns, from the left, hold numbers


def overview(summary: dict[str, Any]) -> list[tuple[str, str]]:
    largest, together = units.size(summary["peak_bytes"]), units.size(summary["peak_bytes_together"])
    skipped = f"{units.duration(summary['warm_seconds_saved'])} of parsing skipped, in {summary['warm_stages']} stages"
    return [
        ("Project", summary["folder"]),
        ("Started", time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(summary["started"]))),
        ("Time", f"{units.duration(summary['wall_seconds'])}; {units.duration(summary['compile_seconds'])} in tools"),
        ("Waits", f"{units.duration(summary['wait_seconds'])} in all, for cores, memory and other compiles"),
        ("Calls", "{calls}: {hits} hit, {misses} missed, {uncacheable} not cached".format_map(summary)),
        ("Saved", f"{units.duration(summary['seconds_saved'])} of compiling"),
        *([("Warm", skipped)] if summary["warm_stages"] else []),
        ("Memory", f"{largest} in one tool; at most {together} together" if summary["peak_bytes"] else "no tool ran"),
    ]


def tables(summary: dict[str, Any], keys: Iterable[str] = _TABLES) -> Iterator[ReportTable]:
    for key in keys:
        title, named, columns = {**_TABLES, **_OF_KERNELS}[key]
        headings = [named if column == "name" else _HEADINGS.get(column, column) for column in columns]
        rows = [[_cell(column, row[column]) for column in columns] for row in summary[key]]
        yield ReportTable(title, headings, rows, sum(column not in _TEXT_COLUMNS for column in columns))


def _cell(column: str, value: Any) -> str:
    if column == "peak_bytes":
        return units.size(value) if value else "-"
    if value is None:
        return "?"
    return units.duration(value) if column.endswith("seconds") else str(value)
