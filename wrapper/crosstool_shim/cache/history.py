"""What happened when each output was last built, for `shim why` and the miss counters."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping

from crosstool_shim.cache.differences import MAP_PATHS, MAPPING_CURE, ROOT
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store, encode_json, get_json
from crosstool_shim.model import key_fields
from crosstool_shim.model.base_dirs import BaseDirs
from crosstool_shim.model.entry import Difference
from crosstool_shim.model.key_fields import Field, FieldKind, Fields
from crosstool_shim.model.statistics import Miss, Outcome, Refusal, Uncacheable
from crosstool_shim.util import files
from crosstool_shim.util.execroot import outside_sandbox
from crosstool_shim.util.startup.tuples import NamedTuple

#: The counters of compiles that ran, and that the observer could not vouch for.
UNOBSERVED = (Refusal.ESCAPED, Refusal.NOT_A_FILE, Refusal.SIDE_EFFECT, Refusal.RUNS_A_WRAPPER)


class Build(NamedTuple):
    outcome: Outcome
    reasons: list[str]
    cwd: str
    root: str | None
    fields: Fields
    entry: str  # empty if nothing was stored
    bases: Mapping[str, str] = {}

    @property
    def verdict(self) -> str:
        return {Outcome.HIT: "came from the cache.", Outcome.MISS: "missed the cache:"}.get(
            self.outcome, "was not cached:"
        )

    def encoded(self) -> bytes:
        return encode_json({**self._asdict(), "fields": key_fields.to_json(self.fields)})


def without_values(fields: Fields) -> Fields:
    """A variable may hold a secret, so only a digest of it is kept. So it is with a flag that came from one."""
    named = (field.subject for field in fields if field.kind is FieldKind.VARIABLE)
    origins = {word: name for name in named for word in os.environ.get(name, "").split() if word[:2] != "-X"}

    def noted(flag: str) -> str:
        name = next(filter(None, map(origins.get, flag.replace("\\", "").split())), "")
        return f"{files.digest_text(flag)[:8]} of {name}" if name else flag

    def without_value(kind: FieldKind, value: str) -> str:
        if kind is FieldKind.FLAGS and origins:
            return "\0".join(map(noted, value.split("\0")))
        return files.digest_text(value) if kind is FieldKind.VARIABLE else value

    return {field: without_value(field.kind, value) for field, value in fields.items()}


def last(store: Store, output: str) -> Build | None:
    return read(store, name_for(output))


def read(store: Store, name: str) -> Build | None:
    kept = get_json(store, name)
    if not kept:
        return None
    return Build(**kept)._replace(outcome=Outcome(kept["outcome"]), fields=key_fields.from_json(kept["fields"]))


def note(store: Store, name: str, build: Build) -> None:
    data = build.encoded()
    try:
        if store.get(name) != data:
            store.put(name, data)
    except OSError:
        pass


def of_parts(store: Store, names: Iterable[str]) -> Iterator[str]:
    """What became of the compiles that a link began with."""
    for name in names:
        if build := last(store, name):
            yield " ".join([os.path.basename(name), build.verdict, "; ".join(build.reasons)]).rstrip()


def name_elsewhere(fields: Fields, base_dirs: BaseDirs) -> str:
    """For the last build of the same step in any checkout. Empty where the key holds no path, and so tells as much."""
    placeless = {field: value for field, value in fields.items() if field.kind is not FieldKind.PATH}
    for name, folder in base_dirs.bases.items():
        placeless = {field: value.replace(folder, name) for field, value in placeless.items()}
    return "" if placeless == fields else f"{files.digest(encode_json(key_fields.to_json(placeless)))}.{layout.LAST}"


def path_differences(before: Fields, now: Fields, mappable: Collection[Field]) -> Iterator[Difference]:
    """Between two keys with one `name_elsewhere`."""
    for field, new in now.items():
        old = before.get(field, new)
        if old != new and field in mappable:
            yield Difference(Miss.PATH, f"the stored object holds the path {old}{MAPPING_CURE}", settings=(MAP_PATHS,))
        elif old != new and field.subject.startswith("place of") and os.path.isabs(new):
            yield Difference(Miss.PATH, f"the stored object is tied to {old}, for want of a root", settings=(ROOT,))
        elif old != new and field.kind is FieldKind.PATH:
            yield Difference(Miss.PATH, f"the {field.subject} is {new}, and was {old} for the stored object")
        elif old != new:
            for word in (word for word in new.split("\0") if word not in old.split("\0")):
                yield Difference(
                    Miss.PATH, f"the {field.kind} {word} holds a path, and the stored object's was another"
                )


def note_unobserved(store: Store, refusal: Uncacheable) -> None:
    """Keeps the latest case of each kind that the observer could not follow, for `shim doctor`."""
    if refusal.reason in UNOBSERVED:
        try:
            store.put(_unobserved_name(refusal.reason), encode_json(refusal.detail))
        except OSError:
            pass


def last_unobserved(store: Store, reason: Refusal) -> str:
    return str(get_json(store, _unobserved_name(reason)) or "")


def _unobserved_name(reason: Refusal) -> str:
    return f"{files.digest_text('blind', reason)}.{layout.LAST}"


def name_for(output: str) -> str:
    folder, name = os.path.split(output)
    return f"{files.digest_text(outside_sandbox(os.path.realpath(folder)), name)}.{layout.LAST}"


def field_differences(before: Fields, now: Fields) -> Iterator[Difference]:
    has_other_flags = key_fields.subjects(before, FieldKind.FLAGS) != key_fields.subjects(now, FieldKind.FLAGS)
    for field in {**now, **before}:
        old, new = before.get(field), now.get(field)
        kind, subject = field
        # A flag such as -g brings a path into the key, and that path has not changed.
        if old == new or (kind is FieldKind.PATH and has_other_flags and None in (old, new)):
            continue
        if kind is FieldKind.FLAGS:
            yield from _flag_differences((old or "").split("\0"), (new or "").split("\0"))
        elif kind is FieldKind.SOURCE:
            if new is not None:
                yield Difference(
                    kind.miss, f"the source {subject} {'changed' if old else 'takes the place of another'}"
                )
        elif kind is FieldKind.MACHINE:
            yield Difference(kind.miss, f"the {subject} differs")
        elif kind is FieldKind.VARIABLE:
            how = "changed" if old and new else "is now set" if new else "is no longer set"
            yield Difference(kind.miss, f"the variable {subject} {how}")
        else:
            yield Difference(kind.miss, f"the {subject} changed from {_shown(old)} to {_shown(new)}")


def _flag_differences(old: list[str], new: list[str]) -> Iterator[Difference]:
    old_set, new_set = set(old), set(new)
    yield from (Difference(Miss.FLAG, f"the flag {flag} was added") for flag in new if flag not in old_set)
    yield from (Difference(Miss.FLAG, f"the flag {flag} was removed") for flag in old if flag not in new_set)
    if old_set == new_set:
        yield Difference(Miss.FLAG, "the flags are in another order")


def _shown(value: str | None) -> str:
    return "unset" if value is None else "'" + value.replace("\0", " ") + "'"
