"""Tells of a header that changed under a compile."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable

from crosstool_shim.cache.recording import Start
from crosstool_shim.errors import say


def report(paths: Iterable[str], start: Start, temporary_prefix: str) -> None:
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        # With whole seconds it can't be told, and a new hard link changes only ctime.
        sure = status.st_ctime_ns % 10**9 and (status.st_nlink == 1 or status.st_mtime_ns == status.st_ctime_ns)
        if sure and start.precedes(status) and stat.S_ISREG(status.st_mode) and not path.startswith(temporary_prefix):
            say(
                f"{path} changed during this compile, so the result is not cached and may be wrong.\n"
                "If the build generates it, declare it under `generate:` in shim.yaml, "
                f"or run its generator as `shim generate --out {path} --in INPUT -- COMMAND`."
            )
            return
