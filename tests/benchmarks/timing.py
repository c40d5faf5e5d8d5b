import statistics
import time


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
