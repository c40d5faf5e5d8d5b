"""`shim stats` and `shim why`."""

from __future__ import annotations

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

from crosstool_shim.cache import history
from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local import stats as counters
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import Store, get_json, open_store
from crosstool_shim.cli import output
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.farm import checkup
from crosstool_shim.model import statistics
from crosstool_shim.model.base_dirs import BaseDirs
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.statistics import Outcome
from crosstool_shim.util import units
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.system import System

_GROUPS = {
    "miss_reasons": Outcome.MISS,
    "uncacheable_reasons": Outcome.UNCACHED,
    "stages": counters.STAGE,
    "unsplit_reasons": counters.UNSPLIT,
    "warm": counters.WARM,
    "cold_reasons": counters.COLD,
    "remote": counters.REMOTE,
    "trouble": counters.TROUBLE,
}


def stats(options: Namespace) -> int:
    context = Context(load_settings())
    if options.zero:
        counters.zero(context.store)
    figures = _figures(context)
    if options.json:
        output.print_json(figures)
    else:
        output.print_lines(_lines(figures))
    return 0


def _figures(context: Context) -> dict[str, Any]:
    store = context.store
    counts = counters.read(store)
    groups = {title: _group(counts, kind) for title, kind in _GROUPS.items()}
    shards = range(layout.SHARDS if store.folder else 0)
    items = [item for shard in shards for item in layout.items_in(store.folder, shard)]
    return {
        "cache_dir": store.top,
        "hits": counts.get(Outcome.HIT, 0),
        "misses": sum(groups["miss_reasons"].values()),
        "uncacheable": sum(groups["uncacheable_reasons"].values()),
        "seconds_saved": counts.get(counters.SAVED_MS, 0) / 1000,
        **groups,
        "avoidable": [
            {
                "setting": setting,
                "misses": count,
                "seconds": _group(counts, counters.AVOIDABLE_MS).get(setting, 0) / 1000,
            }
            for setting, count in _group(counts, counters.AVOIDABLE).items()
        ],
        "server_errors": list(checkup.last_errors(context)),
        "entries": sum(item.name.endswith(layout.ENTRY) for item in items),
        "size_bytes": sum(item.size for item in items),
        "max_size_bytes": store.limit,
        "evicted_files": counts.get(counters.EVICTED, 0),
    }


def _group(counts: dict[str, int], kind: str) -> dict[str, int]:
    return {name.partition(".")[2]: count for name, count in counts.items() if name.startswith(kind + ".")}


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    hits, misses, remote = figures["hits"], figures["misses"], Counter(figures["remote"])
    space = f"{units.size(figures['size_bytes'])} of {units.size(figures['max_size_bytes'])}"
    share = f" ({100 * hits / (hits + misses):.0f}% of cacheable compiles)" if hits + misses else ""
    stages = ", ".join(f"{count} {name}" for name, count in sorted(figures["stages"].items()))
    yield f"Cache:       {figures['cache_dir'] or 'none, for want of a HOME; set SHIM_CACHE_DIR'}"
    yield f"Size:        {space}, {figures['entries']} results"
    yield f"Hits:        {hits}{share}"
    yield from _by_reason("Misses:", figures["miss_reasons"])
    yield from _by_reason("Not cached:", figures["uncacheable_reasons"])
    yield f"Stages:      {stages or 'none'}"
    yield from _by_reason("Not split:", figures["unsplit_reasons"])
    if warm := Counter(figures["warm"]):
        skipped = units.duration(warm[counters.SAVED_MS] / 1000)
        yield f"Warm:        {warm['made']} made, {warm['used']} used again, {skipped} of parsing skipped"
    if figures["cold_reasons"]:
        yield from _by_reason("Ran cold:", figures["cold_reasons"])
    yield f"Time saved:  {figures['seconds_saved']:.1f} s of compiling"
    for each in figures["avoidable"]:
        yield "Avoidable:   {setting} would have saved {misses} of the misses, and {seconds:.1f} s".format_map(each)
    if remote["hits"] or remote["misses"] or remote["stored"]:
        yield "Shared:      {hits} hits, {misses} misses, {stage_hits} stage hits, {stored} stored".format_map(remote)
    if remote["stages_kept"] or remote["stages_redone"]:
        yield "Farm:        {stages_kept} stages had to stay, {stages_redone} ran again here".format_map(remote)
    if remote["round_trips"]:
        moved = f"{units.size(remote['bytes_received'])} received, {units.size(remote['bytes_sent'])} sent"
        yield f"Network:     {remote['round_trips']} round trips, {moved}"
    if figures["trouble"]:
        yield from _by_reason("Trouble:", figures["trouble"])
    for each in figures["server_errors"]:
        pause = f" It is left alone for {each['paused_seconds']} s, or until `shim doctor` finds it well."
        yield f"Last error:  {each['server']}, {each['use']}: {each['error']}.{pause if each['paused_seconds'] else ''}"


def _by_reason(title: str, counts: dict[str, int]) -> Iterator[str]:
    yield f"{title:13}{sum(counts.values())}"
    ranked = sorted(counts.items(), key=lambda each: -each[1])
    yield from output.table([(f"{count:6}", name, statistics.meaning_of(name)) for name, count in ranked], indent="  ")


def why(options: Namespace) -> int:
    # The project is found from the output too, as a compile finds it from its source.
    store = open_store(load_settings([os.path.dirname(os.path.abspath(options.output))]))
    build = history.last(store, options.output)
    if build is None:
        raise UserError(
            f"there is no record of {options.output} in {store.top or 'any cache'}. "
            "Name the output, such as an object file, and not its source.\n"
            "It may have been built without the shim or with the cache off, or its record was cleared or evicted."
        )
    since = list(dict.fromkeys(_changed_since(build, store)))
    if options.json:
        output.print_json(
            {"output": options.output, "outcome": build.outcome, "reasons": build.reasons, "changed_since": since}
        )
        return 0
    output.print_lines([f"{options.output} {build.verdict}", *(f"  {reason}" for reason in build.reasons)])
    if since:
        output.print_lines(["Since then:", *(f"  {line}" for line in since)])
    return 0


def _changed_since(build: history.Build, store: Store) -> Iterator[str]:
    """Only files are looked at: this shell's variables need not be the build's."""
    if not build.entry or not os.path.isdir(build.cwd):
        return
    kept = get_json(store, build.entry)
    if not kept:
        yield "its result was evicted, or the cache was cleared"
        return
    here = os.getcwd()
    os.chdir(build.cwd)
    try:
        entry = Entry.from_json(kept)
        system = System()
        base_dirs = BaseDirs(build.root, os.devnull, "", system)
        base_dirs.adopt(dict(build.bases) or entry.bases)
        checker = Checker(base_dirs, Memo(store, system), system)
        yield from (each.text for each in checker.differences(entry.on_files_only()))
    finally:
        os.chdir(here)
