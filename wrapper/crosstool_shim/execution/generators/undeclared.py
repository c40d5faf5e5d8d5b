"""Tells of a header that changed under a compile."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator

from crosstool_shim.util import file_clock
from crosstool_shim.util.errors import say


def written_since(mark: os.stat_result | None, paths: Iterable[str]) -> Iterator[str]:
    """For a compile that was not observed. `mark` is of a file that was made just before it."""
    for path in paths if mark else ():
        try:
            status = os.stat(path)
        except OSError:
            continue
        # With whole seconds it can't be told, and a new hard link changes only ctime.
        sure = not file_clock.is_coarse(status) and (status.st_nlink == 1 or status.st_mtime_ns == status.st_ctime_ns)
        if (
            mark
            and sure
            and stat.S_ISREG(status.st_mode)
            and mark.st_dev == status.st_dev
            and mark.st_ctime_ns < status.st_ctime_ns
        ):
            yield path


def report(paths: Iterable[str]) -> None:
    for path in paths:
        say(
            f"{path} changed during this compile, so the result is not cached and may be wrong.\n"
            "If the build generates it, declare it under `generate:` in shim.yaml, "
            f"or run its generator as `shim generate --out {path} --in INPUT -- COMMAND`."
        )
        return
