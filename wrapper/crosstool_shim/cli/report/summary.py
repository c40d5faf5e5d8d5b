"""A build's figures as plain data: what `--json` prints, and what the tables are made from."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from crosstool_shim.cli.report.builds import StageRun, StepRecord, printable, project_of
from crosstool_shim.model import statistics
from crosstool_shim.model.statistics import Outcome, StageOutcome

Row = dict[str, Any]


def of(calls: Sequence[StepRecord], top: int) -> dict[str, Any]:
    """Lists of files and of headers are cut at `top`."""
    start, outcomes = min(call.at for call in calls), Counter(call.outcome for call in calls)
    runs = [run for call in calls for run in _runs(call)]
    slowest_first = sorted(calls, key=lambda call: -call.work_ms)
    by_reason = _grouped(((call.outcome, call.reason), call) for call in calls if call.outcome != Outcome.HIT)
    by_setting = _grouped((call.avoidable_by, call) for call in calls if call.avoidable_by)
    by_header = _grouped((call.shown(header), call) for call in calls for header in call.headers)
    return {
        "folder": printable(project_of(calls)),
        "started": start,
        "wall_seconds": round(max(call.end for call in calls) - start, 3),
        "compile_seconds": _seconds(calls),
        "wait_seconds": sum(call.wait_ms for call in calls) / 1000,
        "seconds_saved": sum(call.saved_ms for call in calls) / 1000,
        "warm_stages": sum(call.warm_stages for call in calls),
        "warm_seconds_saved": sum(call.warm_ms for call in calls) / 1000,
        "calls": len(calls),
        "hits": outcomes[Outcome.HIT],
        "misses": outcomes[Outcome.MISS],
        "uncacheable": outcomes[Outcome.UNCACHED],
        "peak_bytes": max(call.peak for call in calls),
        "peak_bytes_together": _peak_together(calls),
        "slowest": [_file(call) for call in slowest_first[:top]],
        "costly_misses": [_file(call) for call in slowest_first if call.outcome == Outcome.MISS][:top],
        "largest": [_file(call) for call in sorted(calls, key=lambda call: -call.peak)[:top] if call.peak],
        "stages": _stages(runs, lambda run: run.tool),
        "architectures": _stages([run for run in runs if run.arch], lambda run: run.arch),
        "reasons": _dearest_first(
            {
                "outcome": printable(outcome),
                "name": printable(reason),
                "meaning": printable(statistics.meaning_of(reason)),
            }
            | _cost(group)
            for (outcome, reason), group in by_reason.items()
        ),
        "avoidable": _dearest_first({"name": printable(name), **_cost(group)} for name, group in by_setting.items()),
        "headers": _dearest_first({"name": name, **_cost(group)} for name, group in by_header.items())[:top],
        "rules": [
            {"name": printable(rule), "calls": count}
            for rule, count in Counter(rule for call in calls for rule in call.rules).most_common()
        ],
    }


def _runs(call: StepRecord) -> Sequence[StageRun]:
    if call.stages or call.outcome == Outcome.HIT:
        return call.stages
    return [
        StageRun(f"whole {call.title.partition(' ')[0]}", "", StageOutcome.RAN, call.wait_ms, call.work_ms, call.peak)
    ]


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups


def _seconds(items: Iterable[StepRecord | StageRun]) -> float:
    return sum(item.work_ms if isinstance(item, StepRecord) else item.ms for item in items) / 1000


def _cost(calls: list[StepRecord]) -> Row:
    return {"calls": len(calls), "seconds": _seconds(calls)}


def _dearest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -row["seconds"])


def _file(call: StepRecord) -> Row:
    outcome = printable(f"{call.outcome} ({call.reason})" if call.reason else call.outcome)
    return {
        "name": call.name,
        "seconds": call.work_ms / 1000,
        "wait_seconds": call.wait_ms / 1000,
        "peak_bytes": call.peak,
        "outcome": outcome,
    }


def _stages(runs: list[StageRun], key: Callable[[StageRun], str]) -> list[Row]:
    return _dearest_first(
        {
            "name": printable(name),
            "seconds": _seconds(group),
            **{how: sum(run.how == how for run in group) for how in StageOutcome},
            "peak_bytes": max(run.peak for run in group),
        }
        for name, group in _grouped((key(run), run) for run in runs).items()
    )


def _peak_together(calls: Sequence[StepRecord]) -> int:
    """An upper bound: it takes each tool to be at its peak all the while."""
    changes = sorted(
        change
        for call in calls
        for run in _runs(call)
        for change in (
            (call.at * 1000 + run.start_ms, run.peak),
            (call.at * 1000 + run.start_ms + max(run.ms - 1, 0.5), -run.peak),
        )
    )
    return max(itertools.accumulate(amount for _, amount in changes), default=0)
