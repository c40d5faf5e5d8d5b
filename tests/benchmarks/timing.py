import os
import re
import statistics
import threading
import time
from pathlib import Path
from typing import NamedTuple


def medians(contestants, rounds, before=lambda: None):
    """Seconds for each callable. They take turns, so that a slow spell of the machine is shared."""
    times = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, work in contestants.items():
            before()
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def beside(self, plain):
        return f"{self.seconds / plain.seconds:.3f} ({self.cpu_seconds / plain.cpu_seconds:.2f}, {self.gigabytes})"

    @property
    def gigabytes(self):
        return f"{self.peak_bytes / 1e9:.1f} GB"

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s, {self.gigabytes})"


def median_cost(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def cost_of(work, idle_bytes):
    """Taken from the whole machine, so that servers and parked compilers count. It must be idle otherwise."""
    finished, samples = threading.Event(), [memory_in_use()]

    def sample():
        while not finished.wait(0.05):
            samples.append(memory_in_use())

    threading.Thread(target=sample).start()
    start, cpu_start = time.perf_counter(), _busy_seconds()
    try:
        work()
        return Cost(time.perf_counter() - start, _busy_seconds() - cpu_start, max(0, max(samples) - idle_bytes))
    finally:
        finished.set()


def memory_in_use():
    return 1024 * sum(map(int, re.findall(r"(?m)^(?:AnonPages|Shmem): +(\d+)", Path("/proc/meminfo").read_text())))


def _busy_seconds():
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")
