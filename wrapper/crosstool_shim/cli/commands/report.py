"""`shim report`."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from crosstool_shim.cache.local.store import Store, open_store
from crosstool_shim.cli import moments, output
from crosstool_shim.cli.report import builds, kernels, markdown, page, summary, tables, timeline
from crosstool_shim.cli.report.builds import StepRecord
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.util.errors import UserError, say


def run(options: Namespace) -> int:
    if options.top < 1:
        raise UserError("--top takes a number above 0.", status=2)
    paths = [path for path in (options.html, options.trace) if path is not None]
    if len(set(paths) - {"", "-"}) < len(paths):
        raise UserError("--html and --trace each need the name of a file of their own.", status=2)
    if options.json and options.markdown:
        raise UserError("--json and --markdown both print. Give one.", status=2)
    store = open_store(load_settings())
    calls = _chosen(options.since, store)
    figures = summary.of(calls, options.top)
    wants_kernels = options.kernels or options.against
    if wants_kernels or options.html:
        figures["kernels"] = kernels.of(calls, store)
    if options.against:
        figures["kernel_changes"] = kernels.changes(figures["kernels"], options.against)
    shown = ["kernel_changes" if options.against else "kernels"]
    written = []
    if options.html:
        written.append(_write(options.html, page.render(calls, figures)))
    if options.trace:
        written.append(_write(options.trace, json.dumps(timeline.trace(calls))) + " Open it at ui.perfetto.dev.")
    if options.json:
        output.print_json(figures)
    elif options.markdown:
        output.print_lines(markdown.lines(figures, *([shown] if wants_kernels else [])))
    elif wants_kernels:
        output.print_lines([*list(_tables(tables.tables(figures, shown)))[1:], *written])
    else:
        hint = ["--html FILE writes a page with a timeline, and --trace FILE a trace for Perfetto."]
        output.print_lines([*_lines(figures), "", *(written or hint)])
    if worse := sum(row["spills_more"] for row in figures.get("kernel_changes", ())):
        say(f"{worse} of the kernels spill more than in {options.against}.")
    return int(bool(worse))


def _chosen(since: str | None, store: Store) -> list[StepRecord]:
    start = None if since is None else moments.parse(since)
    calls = builds.read(store)
    if not calls:
        raise UserError(
            f"{store.top or 'the cache'} holds no record of a build. Build through the shim, with the cache on."
        )
    ours = builds.near(calls, os.getcwd())
    if start is None:
        return builds.last_build(calls, ours)
    if recent := [call for call in ours if call.end >= start]:
        return recent
    raise UserError(f"nothing was built in that time ({since}). Leave --since out for the last build.")


def _write(path: str, text: str) -> str:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}. Name another place for it.") from None
    return f"Wrote {path}."


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    yield from output.table([(f"{name}:", text) for name, text in tables.overview(figures)])
    yield from _tables(tables.tables(figures))


def _tables(listed: Iterator[tables.ReportTable]) -> Iterator[str]:
    for table in listed:
        yield from ("", output.heading(table.title))
        yield from output.table([table.headings, *table.rows], "  ", table.numbers) if table.rows else ["  none"]
