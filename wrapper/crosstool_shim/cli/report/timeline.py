"""A build's calls, laid out in lanes."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from typing import Any

from crosstool_shim.cli.report.builds import StepRecord, printable
from crosstool_shim.model.statistics import StageOutcome


def lanes(spans: Sequence[tuple[int, int]]) -> list[int]:
    """For each start and length, the lowest lane that is free then."""
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    chosen = [0] * len(spans)
    for number, (start, length) in sorted(enumerate(spans), key=lambda each: each[1]):
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        chosen[number] = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (start + max(length, 1), chosen[number]))
    return chosen


def bars(calls: Sequence[StepRecord]) -> list[dict[str, Any]]:
    """Times are in milliseconds since the build began."""
    first = min(call.at for call in calls)
    spans = [(round((call.at - first) * 1000), call.ms) for call in calls]
    return [
        {
            "name": call.name,
            "outcome": printable(call.outcome),
            "reason": printable(call.reason),
            "start": start,
            "ms": call.ms,
            "lane": lane,
            "stages": list(_stages(call, start)),
        }
        for call, (start, _), lane in zip(calls, spans, lanes(spans), strict=True)
    ]


def _stages(call: StepRecord, start: int) -> Iterator[dict[str, Any]]:
    runs = [run for run in call.stages if run.how != StageOutcome.REUSED]
    for run, lane in zip(runs, lanes([(run.start_ms, run.ms) for run in runs]), strict=True):
        name = printable(
            " ".join(filter(None, (run.tool, run.arch, "(remote)" if run.how == StageOutcome.REMOTE else "")))
        )
        yield {"name": name, "start": start + run.start_ms, "ms": run.ms, "lane": lane, "peak_bytes": run.peak}


def trace(calls: Sequence[StepRecord]) -> dict[str, Any]:
    """In the Trace Event Format. Each lane is a process, whose first thread holds the calls and the rest stages."""
    events: list[dict[str, Any]] = []
    threads = set()
    for bar in bars(calls):
        slices = [(0, bar, {"outcome": bar["outcome"], "reason": bar["reason"]})]
        slices += [(stage["lane"] + 1, stage, {"peak_bytes": stage["peak_bytes"]}) for stage in bar["stages"]]
        for thread, span, details in slices:
            # A thread's id must be unique in the whole trace.
            where = {"pid": bar["lane"] + 1, "tid": (bar["lane"] + 1) * 1000 + thread}
            threads.add((where["pid"], where["tid"]))
            times = {"ts": span["start"] * 1000, "dur": span["ms"] * 1000}
            events.append({"ph": "X", "name": span["name"], "cat": bar["outcome"], **where, **times, "args": details})
    for process, thread in sorted(threads):
        names = {"thread_name": "stages"} if thread % 1000 else {"thread_name": "calls", "process_name": "job"}
        events += [
            {"ph": "M", "name": kind, "pid": process, "tid": thread, "args": {"name": name}}
            for kind, name in names.items()
        ]
    return {"traceEvents": events, "displayTimeUnit": "ms"}
