"""`shim warm` and `shim warm stop`."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from crosstool_shim.cli import output
from crosstool_shim.cli.report.builds import printable
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.warm.pool import Holder, Pool
from crosstool_shim.util import units
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.lock_dir import LockDir


def run(options: Namespace) -> int:
    settings = load_settings()
    try:
        pool = Pool(LockDir(settings.text("locks.dir")), settings.number("max_warm_memory"))
    except OSError as error:
        raise UserError(f"cannot look for warm compilers: {error.strerror}. Set SHIM_LOCK_DIR.") from None
    if options.action == "stop":
        stopped = pool.stop()
        figures: dict[str, Any] = {"stopped": stopped}
        lines = [f"Stopped {stopped} warm compiler{'' if stopped == 1 else 's'}."]
    else:
        compilers = list(map(_described, reversed(pool.holders())))
        figures = {"mode": settings.text("warm"), "max_bytes": pool.limit(), "compilers": compilers}
        lines = list(_lines(figures))
    if options.json:
        output.print_json(figures)
    else:
        output.print_lines(lines)
    return 0


def _described(holder: Holder) -> dict[str, Any]:
    parsed = holder.parsed
    return {
        "stage": parsed.tool,
        "source": printable(parsed.source.removeprefix("<root>/")),
        "pid": holder.process,
        "bytes": parsed.size,
        "text_bytes": parsed.offset,
        "parse_seconds": parsed.milliseconds / 1000,
        "idle_seconds": round(max(0, time.time() - holder.last_used), 1),
    }


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    compilers = figures["compilers"]
    size = units.size(sum(each["bytes"] for each in compilers))
    limit = units.size(figures["max_bytes"])
    yield f"Warm compilers: {len(compilers)}, with {size} of {limit} (warm: {figures['mode']})"
    rows = [
        (
            str(each["pid"]),
            units.size(each["bytes"]),
            units.size(each["text_bytes"]),
            units.duration(each["parse_seconds"]),
            units.duration(each["idle_seconds"]),
            each["stage"],
            each["source"],
        )
        for each in compilers
    ]
    if rows:
        yield from output.table([("pid", "size", "headers", "parsed in", "idle", "stage", "made for"), *rows], "  ", 5)
