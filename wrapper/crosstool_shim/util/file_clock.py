"""Time as a file system keeps it. A server's clock may differ from ours, so file times meet only other file times."""

from __future__ import annotations

import fcntl
import functools
import os
import re
import signal
import stat
import time

from crosstool_shim.util import process_table

SECOND_NS = 10**9
#: Some file systems keep only whole seconds, or even ones.
_COARSE_TICK_NS = 2 * SECOND_NS
#: More than two file systems' clocks are taken to differ by.
_MAX_SKEW_NS = 3600 * SECOND_NS
#: The longest tick of the clock that Linux stamps files with.
_FINE_TICK_NS = SECOND_NS // 100
#: The kernel has written a changed page back long before this, and stamps the file when it is changed again.
_DIRTY_NS = 120 * SECOND_NS
#: These refuse a lease whenever the server has given none.
_LEASED_BY_A_SERVER = ("nfs", "nfs4", "cifs", "smb3")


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
    time.sleep(2 * _FINE_TICK_NS / SECOND_NS)


def is_in_its_tick(stamp: str) -> bool:
    """Whether the file could be written again, and keep that stamp."""
    return ":" in stamp and abs(time.time_ns() - int(stamp.split(":")[2])) <= _FINE_TICK_NS


def is_open_for_writing(path: str, status: os.stat_result) -> bool:
    """A write through a mapping leaves the stamp alone while its page is dirty. The kernel then refuses a lease."""
    is_recent = time.time_ns() - status.st_ctime_ns < _MAX_SKEW_NS
    if not (stat.S_ISREG(status.st_mode) and (is_recent or _is_in_memory(status))):
        return False
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        # A writer that comes meanwhile sends us a signal, which must be one that does nothing.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return _file_systems().get(status.st_dev) not in _LEASED_BY_A_SERVER
    except OSError:
        pass
    finally:
        os.close(descriptor)
    return False


def _is_in_memory(status: os.stat_result) -> bool:
    """There a mapping can change a file with no stamp at all."""
    return not os.major(status.st_dev) and _file_systems().get(status.st_dev) in ("tmpfs", "ramfs")


@functools.cache
def _file_systems() -> dict[int, str]:
    """The type of each, by its device."""
    mounts = re.findall(
        r"(?m)^\d+ \d+ (\d+):(\d+) .* - (\S+)", os.fsdecode(process_table.read(os.getpid(), "mountinfo"))
    )
    return {os.makedev(int(major), int(minor)): kind for major, minor, kind in mounts}


class FileClock:
    @functools.cached_property
    def _now(self) -> os.stat_result | None:
        return new_file_in(".") or new_file_in("/tmp")

    def stop(self) -> None:
        """It keeps the first time that it tells."""
        _ = self._now

    def was_settled(self, status: os.stat_result) -> bool:
        """Whether a whole second's tick was over at the time of `stop`, by the clock of the file's own file system."""
        is_comparable = self._now is not None and self._now.st_dev == status.st_dev
        return is_comparable and is_coarse(status) and self._is_tick_over(status)

    def is_settled(self, path: str, status: os.stat_result) -> bool:
        """Whether the next change to the file will show in its stamp."""
        age = time.time_ns() - status.st_ctime_ns
        if stat.S_ISREG(status.st_mode):
            # Only a file's owner can learn whether it is open.
            may_be_mapped = age < _DIRTY_NS and os.geteuid() not in (0, status.st_uid)
            if may_be_mapped or _is_in_memory(status) or is_open_for_writing(path, status):
                return False
        return self._is_tick_over(status)

    def _is_tick_over(self, status: os.stat_result) -> bool:
        if not is_coarse(status):
            return abs(time.time_ns() - status.st_ctime_ns) > _FINE_TICK_NS
        is_comparable = self._now is not None and self._now.st_dev == status.st_dev
        margin = _COARSE_TICK_NS if is_comparable else _MAX_SKEW_NS
        return self._now is not None and status.st_ctime_ns + margin < self._now.st_ctime_ns
