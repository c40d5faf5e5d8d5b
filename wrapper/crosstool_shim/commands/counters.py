"""`shim stats` and `shim why`."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator

from crosstool_shim.cache import history, layout, reasons
from crosstool_shim.cache import stats as counters
from crosstool_shim.cache.entry import Entry
from crosstool_shim.cache.memo import Memo
from crosstool_shim.cache.observer import Observer
from crosstool_shim.cache.store import Store, get_json
from crosstool_shim.commands import output
from crosstool_shim.errors import UserError
from crosstool_shim.places import Places
from crosstool_shim.settings import load


def stats(options: Namespace) -> int:
    store = load.open_store(load.load())
    if options.zero:
        counters.zero(store)
    counts = counters.read(store)
    groups = {
        kind: {name.partition(".")[2]: count for name, count in counts.items() if name.startswith(kind + ".")}
        for kind in (counters.MISS, counters.UNCACHED, counters.TROUBLE, counters.STAGE, counters.UNSPLIT)
    }
    items = [
        item for shard in range(layout.SHARDS if store.folder else 0) for item in layout.items_in(store.folder, shard)
    ]
    hits, misses, uncached = counts.get(counters.HIT, 0), *(sum(groups[kind].values()) for kind in ("miss", "uncached"))
    saved, size = counts.get(counters.SAVED_MS, 0) / 1000, sum(item.size for item in items)
    entries = sum(item.name.endswith(layout.ENTRY) for item in items)
    if options.json:
        totals = {"hits": hits, "misses": misses, "uncacheable": uncached, "seconds_saved": saved}
        by_reason = {
            "miss_reasons": groups["miss"],
            "uncacheable_reasons": groups["uncached"],
            "stages": groups["stage"],
            "unsplit_reasons": groups["unsplit"],
            "trouble": groups["trouble"],
        }
        space = {
            "entries": entries,
            "size_bytes": size,
            "max_size_bytes": store.limit,
            "evicted_files": counts.get("evicted", 0),
        }
        output.print_json({"cache_dir": store.top, **totals, **by_reason, **space})
        return 0
    share = f" ({100 * hits / (hits + misses):.0f}% of cacheable compiles)" if hits + misses else ""
    output.print_lines(
        [
            f"Cache:       {store.top or 'none, for want of a HOME; set SHIM_CACHE_DIR'}",
            f"Size:        {output.size(size)} of {output.size(store.limit)}, {entries} results",
            f"Hits:        {hits}{share}",
            f"Misses:      {misses}",
            *_by_reason(groups["miss"]),
            f"Not cached:  {uncached}",
            *_by_reason(groups["uncached"]),
            f"Stages:      {', '.join(f'{count} {name}' for name, count in sorted(groups['stage'].items())) or 'none'}",
            f"Not split:   {sum(groups['unsplit'].values())}",
            *_by_reason(groups["unsplit"]),
            f"Time saved:  {saved:.1f} s of compiling",
            *(f"Trouble:     {count} {name}" for name, count in groups["trouble"].items()),
        ]
    )
    return 0


def _by_reason(counts: dict[str, int]) -> Iterator[str]:
    ranked = sorted(counts.items(), key=lambda each: -each[1])
    return output.table([(f"{count:6}", name, reasons.describe(name)) for name, count in ranked], indent="  ")


def why(options: Namespace) -> int:
    # The project is found from the output too, as a compile finds it from its source.
    store = load.open_store(load.load([os.path.dirname(os.path.abspath(options.output))]))
    build = history.last(store, options.output)
    if build is None:
        raise UserError(
            f"there is no record of {options.output} in {store.top or 'any cache'}. Name it as the compiler wrote it.\n"
            "It may have been built without the shim or with the cache off, or its record was cleared or evicted."
        )
    since = list(dict.fromkeys(_changed_since(build, store, os.path.abspath(options.output))))
    if options.json:
        output.print_json(
            {"output": options.output, "outcome": build.outcome, "reasons": build.reasons, "changed_since": since}
        )
        return 0
    verdict = {counters.HIT: "came from the cache.", counters.MISS: "missed the cache:"}.get(
        build.outcome, "was not cached:"
    )
    output.print_lines([f"{options.output} {verdict}", *(f"  {reason}" for reason in build.reasons)])
    output.print_lines(["Since then:"] * bool(since) + [f"  {line}" for line in since])
    return 0


def _changed_since(build: history.Build, store: Store, path: str) -> Iterator[str]:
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
        entry = Entry(**kept)
        places = Places(build.root, os.devnull)
        places.adopt(entry.bases)
        observer = Observer(places, Memo(store), path, str)
        yield from (each.text for each in entry.on_files_only().differences(observer, confirm=False))
    finally:
        os.chdir(here)
