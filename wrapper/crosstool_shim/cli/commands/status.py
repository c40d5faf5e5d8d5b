"""`shim status`."""

from __future__ import annotations

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from crosstool_shim.cli import output
from crosstool_shim.cli.report import builds, progress
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.util import cgroup, units

_INTERVAL_SECONDS = 1


def run(options: Namespace) -> int:
    context = Context(load_settings())
    earlier = builds.read(context.store)
    while True:
        steps = progress.steps(context.lock_dir, earlier)
        if options.json:
            memory = {
                "memory_bytes": sum(step["memory_bytes"] or 0 for step in steps),
                "free_bytes": cgroup.free_bytes(),
            }
            print(json.dumps({"steps": steps, **memory}, indent=None if options.watch else 2))
        elif options.watch and os.isatty(1):
            width, height = os.get_terminal_size(1)
            lines = [line[: width or None] for line in _lines(steps)][: height - 1 if height else None]
            output.print_lines(["\x1b[H\x1b[J" + "\n".join(lines)])
        else:
            output.print_lines(_lines(steps))
        if not options.watch:
            return 0
        sys.stdout.flush()
        time.sleep(_INTERVAL_SECONDS)


def _lines(steps: Sequence[dict[str, Any]]) -> Iterator[str]:
    if not steps:
        yield "Nothing is compiling."
        return
    yield f"{progress.overview(steps)}, {units.size(cgroup.free_bytes())} free"
    rows = [
        [
            units.duration(step["seconds"]),
            units.duration(step["last_seconds"]) if step["last_seconds"] else "-",
            units.size(step["memory_bytes"]) if step["memory_bytes"] else "-",
            step["name"],
            progress.doing(step),
        ]
        for step in sorted(steps, key=lambda step: not step["stages"])
    ]
    yield from output.table([["time", "last time", "memory", "file", "stage"], *rows], "  ", 3)
