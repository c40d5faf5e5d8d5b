"""What happened when each output was last built, for `shim why` and the miss counters."""

from __future__ import annotations

import os
from collections.abc import Iterator

from crosstool_shim.cache.entry import Difference
from crosstool_shim.errors import Uncacheable
from crosstool_shim.storage import layout
from crosstool_shim.storage.store import Store, encode_json, get_json
from crosstool_shim.system import files
from crosstool_shim.tuples import NamedTuple

#: A key field's label starts with one of these, which gives its counter.
FLAGS, SOURCE, VARIABLE, TOOL, MACHINE, PATH = "flag", "source", "variable", "tool", "machine", "path"
#: The counters of compiles that ran, and that the observer could not vouch for.
BLIND = ("escaped", "not_a_file", "side_effect")


class Build(NamedTuple):
    outcome: str  # stats.HIT, MISS or UNCACHED
    reasons: list[str]
    cwd: str
    root: str | None
    fields: dict[str, str]
    entry: str  # empty if nothing was stored


def last(store: Store, output: str) -> Build | None:
    kept = get_json(store, name_for(output))
    return Build(**kept) if kept else None


def note(store: Store, output: str, build: Build) -> None:
    data = encode_json(build._asdict())
    try:
        if store.get(name_for(output)) != data:
            store.put(name_for(output), data)
    except OSError:
        pass


def note_blindness(store: Store, refusal: Uncacheable) -> None:
    """Keeps the latest case of each kind that the observer could not follow, for `shim doctor`."""
    if refusal.counter in BLIND:
        try:
            store.put(_blindness_name(refusal.counter), encode_json(refusal.detail))
        except OSError:
            pass


def last_blindness(store: Store, counter: str) -> str:
    return str(get_json(store, _blindness_name(counter)) or "")


def _blindness_name(counter: str) -> str:
    return f"{files.digest_text('blind', counter)}.{layout.LAST}"


def name_for(output: str) -> str:
    folder, name = os.path.split(output)
    return f"{files.digest_text(os.path.realpath(folder), name)}.{layout.LAST}"


def field_differences(before: dict[str, str], now: dict[str, str]) -> Iterator[Difference]:
    for label in {**now, **before}:
        old, new = before.get(label), now.get(label)
        if old == new:
            continue
        counter, _, subject = label.partition(" ")
        if counter == FLAGS:
            yield from _flag_differences((old or "").split("\0"), (new or "").split("\0"))
        elif counter == SOURCE:
            if new is not None:
                yield Difference(counter, f"the source {subject} {'changed' if old else 'takes the place of another'}")
        elif counter == MACHINE:
            yield Difference(counter, f"the {subject} differs")
        else:
            what = f"the variable {subject}" if counter == VARIABLE else f"the {subject}"
            yield Difference(counter, f"{what} changed from {_shown(old)} to {_shown(new)}")


def _flag_differences(old: list[str], new: list[str]) -> Iterator[Difference]:
    old_set, new_set = set(old), set(new)
    yield from (Difference(FLAGS, f"the flag {flag} was added") for flag in new if flag not in old_set)
    yield from (Difference(FLAGS, f"the flag {flag} was removed") for flag in old if flag not in new_set)
    if old_set == new_set:
        yield Difference(FLAGS, "the flags are in another order")


def _shown(value: str | None) -> str:
    return "unset" if value is None else "'" + value.replace("\0", " ") + "'"
