"""The jobserver of make and ninja."""

from __future__ import annotations

import itertools
import os
import re
import stat

from crosstool_shim.util import environment, process_table

_MAX_ANCESTORS = 8


class Jobserver:
    def __init__(self) -> None:
        jobs = re.findall(r"(?:^|\s)-j ?(\d+)", environment.make_flags())
        #: The build's -j, or 0.
        self.jobs = int(jobs[-1]) if jobs else 0
        self._pipe = _connect(environment.jobserver())

    def take(self) -> bytes | None:
        """A token, which is empty where there is no jobserver to ask. None if all are taken."""
        if self._pipe is None:
            return b""
        try:
            return os.read(self._pipe, 1) or None
        except OSError:
            return None

    def give_back(self, token: bytes) -> None:
        if self._pipe is not None:
            os.write(self._pipe, token)


def _connect(named: str) -> int | None:
    """Opened anew, so that reading without blocking does not change make's own end."""
    if named.startswith("fifo:"):
        return _open_pipe(named.removeprefix("fifo:"))
    if not (numbers := re.fullmatch(r"(\d+),(\d+)", named)):
        return None
    # make closes the pipe for a recipe that is not itself make, but still has it open.
    makes = (each.pid for each in itertools.islice(process_table.ancestors(), _MAX_ANCESTORS) if "make" in each.name)
    for process in itertools.chain(["self"], makes):
        ends = [f"/proc/{process}/fd/{number}" for number in numbers.groups()]
        try:
            # Our own descriptors may have those numbers, but none of ours is inherited by children.
            if os.path.samefile(*ends) and (process != "self" or os.get_inheritable(int(numbers[1]))):
                return _open_pipe(ends[0])
        except OSError:
            pass
    return None


def _open_pipe(path: str) -> int | None:
    try:
        # A jobserver for a whole machine is a device.
        is_pool = stat.S_IFMT(os.stat(path).st_mode) in (stat.S_IFIFO, stat.S_IFCHR)
        return os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY) if is_pool else None
    except OSError:
        return None
