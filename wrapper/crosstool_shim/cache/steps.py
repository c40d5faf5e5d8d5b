"""Looks a step up, and on a miss runs it and stores the result."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from crosstool_shim import conditions
from crosstool_shim.cache import history, reasons, recording
from crosstool_shim.cache.entry import Difference, Entry
from crosstool_shim.cache.observer import Observer
from crosstool_shim.cache.replay import Delivery, delivery_of
from crosstool_shim.errors import Uncacheable
from crosstool_shim.places import SCRATCH, Places
from crosstool_shim.plan import Command, Recipe, Step
from crosstool_shim.replay_records import recorder
from crosstool_shim.storage import layout, stats
from crosstool_shim.storage.memo import Memo
from crosstool_shim.storage.store import Store, encode_json, get_json
from crosstool_shim.system import environment, files
from crosstool_shim.system.process import Result
from crosstool_shim.tuples import NamedTuple

if TYPE_CHECKING:
    from crosstool_shim.remote.shared_cache import SharedCache

MAX_REASONS = 20
T = TypeVar("T")

Execute = Callable[[Sequence[Command]], Result]


class Outcome(NamedTuple):
    result: Result
    summary: str
    notes: dict[str, Any]  # for the journal


def refused(step: Step, refusal: Uncacheable, store: Store, places: Places) -> Outcome:
    """Counts a step that is about to run uncached."""
    reason = reasons.describe(refusal.counter, refusal.detail)
    if refusal.counter != "cache_off":
        _note(step, store, places, history.Build(stats.UNCACHED, [reason], places.cwd, places.root, {}, ""))
        stats.add(store, {f"{stats.UNCACHED}.{refusal.counter}": 1, stats.EVICTED: store.settle()})
    return Outcome(Result(0), f"not cached: {reason}", {"outcome": stats.UNCACHED, "reason": refusal.counter})


def guarded(work: Callable[[], T]) -> T:
    """Whatever goes wrong in the cache's own work comes out as `Uncacheable`, and the build goes on."""
    try:
        return work()
    except Uncacheable:
        raise
    except OSError as error:
        raise Uncacheable("cache_unwritable", str(error)) from error
    except Exception as error:
        raise Uncacheable("internal_error", repr(error)) from error


class CachedStep:
    """Raises `Uncacheable` only before anything has run."""

    def __init__(self, step: Step, recipe: Recipe, store: Store, memo: Memo, places: Places) -> None:
        self.step = step
        self.recipe = recipe
        self.store = store
        self.memo = memo
        self.places = places
        self.output = next(iter(step.outputs.values()))
        recorder.current.watch()
        self.fields = guarded(recipe.key_fields)
        self.key = files.digest(encode_json([layout.FORMAT, list(step.outputs), self.fields]))
        self._index = f"{self.key}.{layout.INDEX}"
        self._tried: list[str] = []
        self._shared: SharedCache | None = None
        self._records = True
        #: When the step began to run, unless it hit, and the entry that holds its result.
        self.began: recording.Start | None = None
        self.entry_name = ""

    def run(self, execute: Execute, open_shared: Callable[[], SharedCache | None] = lambda: None) -> Outcome:
        afresh = environment.switched_on("SHIM_RECACHE")
        if afresh:
            recorder.current.forget()
        recorder.current.pause()
        if not afresh and (hit := guarded(self._replay)):
            return hit
        guarded(self.store.prepare)
        self._shared = guarded(open_shared)
        if not afresh and (hit := guarded(self._fetch)):
            return hit
        from crosstool_shim.storage.locks import KeyLock

        lock = guarded(lambda: KeyLock(self.store, self.key))
        try:
            tried_before = len(self._tried)
            if not afresh and (hit := guarded(self._replay)):
                return hit
            if len(self._tried) > tried_before:
                lock.release()  # The holder built another variant, so others who wait may differ from us too.
            why = [Difference("recache", reasons.MISSES["recache"])] if afresh else guarded(self._why_missed)
            return self._compile(execute, why)
        finally:
            lock.release()

    def _observer(self) -> Observer:
        return Observer(self.places, self.memo, self.output, self.recipe.preprocessed_digest)

    def _entry(self, name: str) -> Entry | None:
        kept = get_json(self.store, name)
        return Entry(**kept) if kept else None

    def _replay(self) -> Outcome | None:
        variants = get_json(self.store, self._index) or []
        # The variant that this output had last time is the likeliest.
        last = history.last(self.store, self.output)
        # A workspace that only ever hits, as in CI, may be thrown away. Its records would cost time and room.
        self._records = last is not None
        observer = self._observer()
        for number, name in enumerate(sorted(variants, key=lambda name: not last or name != last.entry)):
            entry = None if name in self._tried else self._entry(name)
            if entry is None:
                continue
            # What an observer remembers from an earlier variant, no witness would see.
            if (number and next(entry.differences(observer, confirm=False), None)) or not self._holds(entry):
                self._tried.append(name)
            elif self._deliver(name, entry):
                return _hit(entry, "hit")
        return None

    def _fetch(self) -> Outcome | None:
        if not (shared := self._shared):
            return None
        start, observer = recording.Start(), self._observer()
        roles = recording.paths_by_role(self.step).keys()
        for number, entry in enumerate(shared.variants(self._index)):
            if next(iter(roles)) not in entry.outputs or not entry.outputs.keys() <= roles:
                continue
            if (number and next(entry.differences(observer, confirm=False), None)) or not self._holds(entry):
                continue
            if shared.bring(entry.outputs.values()):
                entry = recording.stamped(entry, start, self.places)
                if self._deliver(self._keep(entry), entry):
                    shared.count("hits")
                    return _hit(entry, "hit in the shared cache")
        shared.count("misses")
        return None

    def _deliver(self, name: str, entry: Entry) -> bool:
        if delivery := delivery_of(entry, self.step, self.store, self.places):
            delivery.make()
            self._leave_record(name, entry, delivery)
            self._conclude(stats.HIT, [], name, {stats.HIT: 1, stats.SAVED_MS: entry.milliseconds})
        return bool(delivery)

    def _holds(self, entry: Entry) -> bool:
        """The witness keeps only what it saw for an entry that holds."""
        witness = recorder.current.witness
        before = dict(witness.answers), set(witness.unsure)
        if self._records:
            recorder.current.watch()
        try:
            holds = next(entry.differences(self._observer()), None) is None
        finally:
            recorder.current.pause()
        if not holds:
            witness.answers, witness.unsure = before
        return holds

    def _leave_record(self, name: str, entry: Entry, delivery: Delivery | None) -> None:
        if delivery and self._records and recorder.current.is_on:
            as_hit = history.name_for(self.output), encode_json(self._build(stats.HIT, [], name)._asdict())
            try:
                recorder.current.write_hit(self.store, delivery, [self._index, name], as_hit, entry.milliseconds)
            except OSError:
                pass  # Python answers next time too.

    def _why_missed(self) -> list[Difference]:
        why = list(itertools.islice(dict.fromkeys(self._differences()), MAX_REASONS))
        if why:
            return why
        last = history.last(self.store, self.output)
        counter = "first_build" if last is None else "evicted" if last.entry else "not_stored"
        counter = "damaged" if self.store.damaged else counter
        return [Difference(counter, reasons.MISSES[counter])]

    def _differences(self) -> Iterator[Difference]:
        last = history.last(self.store, self.output)
        if last and last.fields:
            yield from history.field_differences(last.fields, self.fields)
        name = last.entry if last and last.entry else next(iter(self._tried), "")
        if entry := name and self._entry(name):
            # The source is a key field too, and has been named as one.
            sources = [label.partition(" ")[2] for label in self.fields if label.startswith(history.SOURCE)]
            named = {f"{self.places.local(source)} changed" for source in sources}
            differences = entry.differences(self._observer(), confirm=name in self._tried)
            yield from (difference for difference in differences if difference.text not in named)

    def _compile(self, execute: Execute, why: list[Difference]) -> Outcome:
        self._records = True
        start = self.began = recording.Start()
        commands = guarded(lambda: self.recipe.watched(self.step.commands))
        preparing = start.milliseconds()
        result = execute(commands)
        milliseconds = start.milliseconds() - preparing
        counters = {f"{stats.MISS}.{why[0].counter}": 1}
        texts = [difference.text for difference in why]
        name = ""
        try:
            name = guarded(lambda: self._store(result, start, milliseconds))
        except Uncacheable as refusal:
            counters = {f"{stats.UNCACHED}.{refusal.counter}": 1}
            texts = [reasons.describe(refusal.counter, refusal.detail)]
        self._conclude(stats.MISS if name else stats.UNCACHED, texts, name, counters)
        outcome, _, reason = next(iter(counters)).partition(".")
        notes = {"outcome": outcome, "reason": reason, "headers": [each.header for each in why if each.header]}
        return Outcome(result, f"{'miss' if name else 'not cached'}: {'; '.join(texts)}", notes)

    def _store(self, result: Result, start: recording.Start, milliseconds: int) -> str:
        if result.status:
            raise Uncacheable("compile_failed")
        if result.truncated:
            raise Uncacheable("too_much_output")
        entry = recording.record(self.step, self.recipe.discover(), result, start, self._observer(), self.store)
        if self.recipe.key_fields() != self.fields:
            raise Uncacheable("input_changed", "the source")
        entry = entry._replace(milliseconds=milliseconds)
        name = self._keep(entry)
        if self._shared:
            self._shared.offer_entry(self._index, entry)
        if (
            recorder.current.is_on
            and not any(each[0] == conditions.PREPROCESSED for each in entry.conditions)
            and self._holds(entry)
        ):
            self._leave_record(name, entry, delivery_of(entry, self.step, self.store, self.places))
        return name

    def _keep(self, entry: Entry) -> str:
        data = encode_json(entry._asdict())
        name = f"{files.digest(data)}.{layout.ENTRY}"
        self.store.put(name, data)
        others = [other for other in get_json(self.store, self._index) or [] if other != name]
        self.store.put(self._index, encode_json([name, *others][: layout.MAX_VARIANTS]))
        return name

    def _build(self, outcome: str, texts: list[str], entry: str) -> history.Build:
        return history.Build(outcome, texts, self.places.cwd, self.places.root, self.fields, entry)

    def _conclude(self, outcome: str, texts: list[str], entry: str, counters: dict[str, int]) -> None:
        self.entry_name = entry
        _note(self.step, self.store, self.places, self._build(outcome, texts, entry))
        extra = {stats.EVICTED: self.store.settle(), f"{stats.TROUBLE}.damaged_file": self.store.damaged}
        self.store.damaged = 0
        stats.add(self.store, {**counters, **{name: amount for name, amount in extra.items() if amount}})


def _hit(entry: Entry, summary: str) -> Outcome:
    return Outcome(Result(0), summary, {"outcome": stats.HIT, "saved_ms": entry.milliseconds})


def _note(step: Step, store: Store, places: Places, build: history.Build) -> None:
    output = next(iter(step.outputs.values()), None)
    if output and not places.portable(output).startswith(SCRATCH):
        history.note(store, output, build)
