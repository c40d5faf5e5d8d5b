"""Limits the wait for a server. The work runs in a thread, since a name lookup or a hung mount takes no time-out."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from crosstool_shim.model.statistics import RemoteTrouble, Trouble

#: Time spent within these is not held against a server.
ROUND_TRIP_SECONDS = 0.15
BYTES_PER_SECOND = 500_000
T = TypeVar("T")


class Deadline:
    """One allowance covers a series of requests, so a slow server uses it up as a hung one does."""

    def __init__(self, seconds: float, traffic: Counter[str]) -> None:
        self.seconds = self.left = seconds
        self._traffic = traffic
        self._end = 0.0

    def asked(self) -> None:
        self._traffic["round_trips"] += 1
        self._extend(ROUND_TRIP_SECONDS)

    def sent(self, size: int) -> None:
        self._traffic["bytes_sent"] += size
        self._extend(size / BYTES_PER_SECOND)

    def received(self, size: int) -> None:
        self._traffic["bytes_received"] += size
        self._extend(size / BYTES_PER_SECOND)

    def _extend(self, seconds: float) -> None:
        self._end = min(self._end + seconds, time.monotonic() + self.seconds)

    def run(self, work: Callable[[], T]) -> T:
        results: list[T] = []
        errors: list[Exception] = []

        def attempt() -> None:
            try:
                results.append(work())
            except Exception as error:
                errors.append(error)

        self._end = time.monotonic() + self.left
        thread = threading.Thread(target=attempt, daemon=True)
        thread.start()
        while thread.is_alive():
            if time.monotonic() > self._end:
                self.left = 0
                raise RemoteTrouble(Trouble.REMOTE_TIMEOUT, f"it kept us waiting for {self.seconds:g} s")
            thread.join(self._end - time.monotonic())
        self.left = max(self._end - time.monotonic(), ROUND_TRIP_SECONDS)
        if errors:
            raise errors[0]
        return results[0]
