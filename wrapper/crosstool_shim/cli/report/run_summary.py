"""The lines that end `shim run`."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from crosstool_shim.cli.report.builds import StepRecord, printable
from crosstool_shim.model import statistics
from crosstool_shim.model.best_code import best_cuda, best_hip
from crosstool_shim.model.changes import DECLARED, ChangeClass
from crosstool_shim.model.settings import KEYS, Settings
from crosstool_shim.model.statistics import Miss, Outcome, Refusal
from crosstool_shim.util import units

#: No one expects these to be cached.
_NO_COMPILES = (Refusal.LINK, Refusal.PREPROCESS, Refusal.PROBE, Refusal.CONFIGURE_PROBE, Refusal.ONLY_GPU)
#: These change how a command is run, and repair nothing.
_NO_REPAIRS = ("map-", "compile-apart", "language", "preprocessor-depfile", "nvcc-variables", "wrapper-", "same-host")
_CURES: dict[str, str] = {
    Miss.EVICTED: "a larger SHIM_CACHE_MAX_SIZE (cache.max_size)",
    Refusal.TIME_MACRO: "a fixed SOURCE_DATE_EPOCH",
    Refusal.CACHE_UNWRITABLE: "a writable SHIM_CACHE_DIR (cache.dir)",
    Refusal.CACHE_OFF: "turning the cache on (cache.enabled, SHIM_NO_CACHE)",
}
_REMARKS = {"root": "in each checkout, its own folder", "project": "the same in each, and no other project's"}
_MAX_NAMED = 3


def lines(steps: Sequence[StepRecord], settings: Settings, native: Callable[[], Sequence[str]]) -> Iterator[str]:
    """`native` gives the architectures of this machine's GPUs."""
    compiles = [step for step in steps if step.reason not in _NO_COMPILES]
    if not steps:
        yield "the command started no compiler that the shim knows, so nothing was cached or repaired."
        return
    yield totals(steps)
    refusals = Counter(step.reason for step in compiles if step.outcome == Outcome.UNCACHED)
    for reason, count in refusals.most_common(1):
        yield f"{count} not cached, since {printable(statistics.meaning_of(reason))}."
    yield _repairs(steps, settings)
    if any(step.outcome != Outcome.HIT for step in compiles):
        yield from list(_for_other_checkouts(compiles)) or [_best_setting(compiles)]
    yield from _other_gpus(compiles, native)


def totals(steps: Sequence[StepRecord]) -> str:
    """Of the compiles that have ended."""
    compiles = [step for step in steps if step.reason not in _NO_COMPILES]
    outcomes = Counter(step.outcome for step in compiles)
    counts = [_count(outcomes[Outcome.HIT], "hit", "hits"), _count(outcomes[Outcome.MISS], "miss", "misses")]
    counts += [f"{outcomes[Outcome.UNCACHED]} not cached"] if outcomes[Outcome.UNCACHED] else []
    saved = units.duration(sum(step.saved_ms for step in steps) / 1000)
    return f"{_count(len(compiles), 'compile', 'compiles')}: {', '.join(counts)}. {saved} of compiling saved."


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def _repairs(steps: Sequence[StepRecord], settings: Settings) -> str:
    classes = {rule.id: rule.kind for rule in settings.rules} | {name: each.kind for name, each in DECLARED.items()}
    fired = [rule for step in steps for rule in step.rules if not rule.startswith(_NO_REPAIRS)]
    repairs = _named(rule for rule in fired if classes.get(rule, "") not in ("", ChangeClass.SETTING))
    own = _named(rule for rule in fired if not classes.get(rule))
    return f"repairs: {repairs or 'none'}.{own and f' Your rules: {own}.'} `shim report` has the details."


def _named(fired: Iterable[str]) -> str:
    rules = Counter(fired)
    named = [f"{printable(rule)} ({count})" for rule, count in rules.most_common(_MAX_NAMED)]
    return ", ".join([*named, *([f"{len(rules) - _MAX_NAMED} more"] if len(rules) > _MAX_NAMED else [])])


def _for_other_checkouts(compiles: Sequence[StepRecord]) -> Iterator[str]:
    missed = [step for step in compiles if step.avoidable_by]
    if not missed:
        return
    lacking = {name for step in missed for name in step.avoidable_by.split(" and ")}
    folders = (path for step in missed for path in (step.cwd, os.path.dirname(os.path.join(step.cwd, step.source))))
    root = missed[0].root or os.path.commonpath(list(map(os.path.normpath, folders)))
    values = {"root": root, "cache.map_paths": "1", "project": re.sub(r"[^\w.-]", "-", os.path.basename(root))}
    cost = (
        f"{_count(len(missed), 'compile', 'compiles')}, {units.duration(sum(step.work_ms for step in missed) / 1000)}"
    )
    yield f"the settings that would have helped most, for {cost}. Checkouts share objects that were built with:"
    for name in (name for name in values if name in lacking):
        remark = _REMARKS.get(name, "")
        yield f"  export {KEYS[name].variable}={printable(shlex.quote(values[name]))}{remark and f'  # {remark}'}"


def _best_setting(compiles: Sequence[StepRecord]) -> str:
    times: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for step in compiles:
        if cure := _CURES.get(step.reason):
            times[cure] += step.work_ms
            counts[cure] += 1
    for cure, milliseconds in times.most_common(1):
        cost = f"{_count(counts[cure], 'compile', 'compiles')}, {units.duration(milliseconds / 1000)}"
        return f"the setting that would have helped most: {cure}, for {cost}."
    return "no setting would have saved a compile."


def _other_gpus(compiles: Sequence[StepRecord], native: Callable[[], Sequence[str]]) -> Iterator[str]:
    several = [step for step in compiles if len({stage.arch for stage in step.stages} - {""}) > 1]
    times: Counter[str] = Counter()
    for step in several if (gpus := native() if several else ()) else ():
        unused = _unused({stage.arch for stage in step.stages} - {""}, gpus)
        for stage in step.stages:
            times[stage.arch] += stage.ms if stage.arch in unused and "only-archs" not in step.rules else 0
    if times := +times:
        names, saved = printable(", ".join(sorted(times))), units.duration(times.total() / 1000)
        yield f"no GPU here runs the code for {names}. `shim run --archs native` would have saved {saved} of compiling."


def _unused(built: set[str], gpus: Sequence[str]) -> set[str]:
    """None if all are, since the command would then stay as it is."""
    cuda = [name.removeprefix("sm_") for name in built if re.fullmatch(r"sm_\d+[af]?", name)]
    used = {name for gpu in gpus for name in best_hip(gpu, built)}
    for gpu in filter(str.isdigit, gpus):
        used.add(f"sm_{best_cuda(gpu, cuda, is_machine_code=True) or best_cuda(gpu, cuda, is_machine_code=False)}")
    return built - used if built & used else set()
