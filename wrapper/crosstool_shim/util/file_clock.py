"""Time as a file system keeps it. A server's clock may differ from ours, so file times meet only other file times."""

from __future__ import annotations

import functools
import os
import time

SECOND_NS = 10**9
#: Some file systems keep only whole seconds, or even ones.
_COARSE_TICK_NS = 2 * SECOND_NS
#: More than two file systems' clocks are taken to differ by.
_MAX_SKEW_NS = 3600 * SECOND_NS
#: The longest tick of the clock that Linux stamps files with.
_FINE_TICK_SECONDS = 0.01


def is_coarse(status: os.stat_result) -> bool:
    return not status.st_ctime_ns % SECOND_NS


def new_file_in(folder: str) -> os.stat_result | None:
    """The status of a file made there now. None if none can be made."""
    try:
        try:
            descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
        except OSError:
            path = f"{folder}/.shim-{os.urandom(8).hex()}.tmp"
            descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
            os.unlink(path)
    except OSError:
        return None
    try:
        return os.fstat(descriptor)
    finally:
        os.close(descriptor)


def wait_for_next_tick() -> None:
    """After it, a change gives a file another stamp than one that was written before."""
    time.sleep(_FINE_TICK_SECONDS)


class FileClock:
    @functools.cached_property
    def _now(self) -> os.stat_result | None:
        return new_file_in(".") or new_file_in("/tmp")

    def stop(self) -> None:
        """It keeps the first time that it tells."""
        _ = self._now

    def was_settled(self, status: os.stat_result) -> bool:
        """As `is_settled`, at the time of `stop`, and by the clock of the file's own file system."""
        return self._now is not None and self._now.st_dev == status.st_dev and self.is_settled(status)

    def is_settled(self, status: os.stat_result) -> bool:
        """Whether the next change to the file will show in its stamp.

        A fine tick is shorter than our own start, so it is over for any file that was written before this call.
        """
        if not is_coarse(status):
            return True
        if self._now is None:
            return False
        margin = _COARSE_TICK_NS if self._now.st_dev == status.st_dev else _MAX_SKEW_NS
        return status.st_ctime_ns + margin < self._now.st_ctime_ns
