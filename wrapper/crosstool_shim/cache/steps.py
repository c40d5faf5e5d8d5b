"""Looks a step up, and on a miss runs it and stores the result."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from crosstool_shim.cache import history, reasons, recording
from crosstool_shim.cache.checker import Call, Checker
from crosstool_shim.cache.entry import Difference, Entry
from crosstool_shim.cache.replay import Delivery, delivery_of, paths_of
from crosstool_shim.context import Context
from crosstool_shim.errors import Uncacheable
from crosstool_shim.found import Discovery
from crosstool_shim.places import SCRATCH, Places
from crosstool_shim.plan import Command, Recipe, Step
from crosstool_shim.storage import layout, stats
from crosstool_shim.storage.store import Store, encode_json, get_json
from crosstool_shim.system import files
from crosstool_shim.system.interface import System
from crosstool_shim.system.process import Result
from crosstool_shim.tuples import NamedTuple

if TYPE_CHECKING:
    from crosstool_shim.remote.shared_cache import SharedCache

MAX_REASONS = 20
T = TypeVar("T")

Execute = Callable[[Sequence[Command]], tuple[Result, Discovery]]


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


def key_of(epoch: int, roles: Sequence[str], fields: Mapping[str, str]) -> str:
    epochs = [] if epoch == layout.FIRST_EPOCH else [epoch]
    return files.digest(encode_json([layout.FORMAT, *epochs, roles, fields]))


class CachedStep:
    """Raises `Uncacheable` only before anything has run."""

    def __init__(self, step: Step, recipe: Recipe, context: Context) -> None:
        self.step = step
        self.recipe = recipe
        self.store = context.store
        self.places = context.places
        self._memo = context.memo
        self._recorder = context.recorder
        self.output = next(iter(step.outputs.values()))
        self._call = Call(self.output, step.depfile.target if step.depfile else "", recipe.unit)
        self.fields = guarded(recipe.key_fields)
        self._afresh = context.system.switched_on("SHIM_RECACHE")
        self._system = context.system
        self._recorder.end_planning()
        self.key = key_of(recipe.epoch, list(step.outputs), self.fields)
        self._index = f"{self.key}.{layout.INDEX}"
        self._old_index = f"{key_of(layout.FIRST_EPOCH, list(step.outputs), self.fields)}.{layout.INDEX}"
        self._tried: list[str] = []
        self._unconfirmed = ""
        self._shared: SharedCache | None = None
        self._records = True

    def run(self, execute: Execute, open_shared: Callable[[], SharedCache | None] = lambda: None) -> Outcome:
        afresh = self._afresh
        if afresh:
            self._recorder.forget()
        if not afresh and (hit := guarded(self._replay)):
            return hit
        guarded(self.store.prepare)
        self._shared = guarded(open_shared)
        if not afresh and (hit := guarded(self._fetch) or self._migrate()):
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

    def _checker(self) -> Checker:
        return Checker(self.places, self._memo, System(self._system.clock), self._call)

    def _entry(self, name: str) -> Entry | None:
        kept = get_json(self.store, name)
        return Entry(**kept) if kept else None

    def _replay(self) -> Outcome | None:
        variants = get_json(self.store, self._index) or []
        # The variant that this output had last time is the likeliest.
        last = history.last(self.store, self.output)
        # A workspace that only ever hits, as in CI, may be thrown away. Its records would cost time and room.
        self._records = last is not None
        others = self._checker()
        for number, name in enumerate(sorted(variants, key=lambda name: not last or name != last.entry)):
            entry = None if name in self._tried else self._entry(name)
            if entry is None:
                continue
            # Each variant's record must have all of its own reads, and none of another's.
            checker = self._checker()
            if (number and not entry.holds(others)) or not entry.holds(checker):
                self._tried.append(name)
            elif self._deliver(name, entry, checker):
                return _hit(entry, "hit")
        return None

    def _fetch(self) -> Outcome | None:
        if not (shared := self._shared):
            return None
        others = self._checker()
        for number, entry in enumerate(shared.variants(self._index)):
            if not paths_of(entry, self.step) or (number and not entry.holds(others)):
                continue
            checker = self._checker()
            stamps = recording.stamps_before(entry, checker)
            if entry.holds(checker) and shared.bring(entry.outputs.values()):
                entry = recording.stamped(entry, stamps, checker)
                if self._deliver(self._keep(entry), entry, checker):
                    shared.count("hits")
                    return _hit(entry, "hit in the shared cache")
        shared.count("misses")
        return None

    def _migrate(self) -> Outcome | None:
        """Takes over the first entry of the first epoch whose conditions hold, if the recipe can confirm it."""
        if self._old_index == self._index:
            return None
        try:
            entry = guarded(self._old_entry)
            confirmed = entry and guarded(lambda: self._confirmed(entry))
        except Uncacheable as refusal:
            self._unconfirmed = reasons.describe("unconfirmed", refusal.detail)
            return None
        checker = self._checker()
        if confirmed and guarded(
            lambda: confirmed.holds(checker) and self._deliver(self._publish(confirmed), confirmed, checker)
        ):
            return _hit(confirmed, "hit, after an older release's entry was confirmed")
        return None

    def _old_entry(self) -> Entry | None:
        checker, shared = self._checker(), self._shared
        local = filter(None, map(self._entry, get_json(self.store, self._old_index) or []))
        for entry in itertools.chain(local, shared.variants(self._old_index) if shared else ()):
            if paths_of(entry, self.step) and entry.holds(checker):
                blobs = entry.outputs.values()
                if all(map(self.store.is_sound, blobs)) or (shared and shared.bring(blobs)):
                    return entry
        return None

    def _confirmed(self, old: Entry) -> Entry:
        outputs = {role: self.store.get(old.outputs[role]) or b"" for role in paths_of(old, self.step) or ()}
        found = self.recipe.confirm(old, outputs)
        new = recording.entry_of(found, {}, Result(0), self._checker(), self.store)
        folders = {**old.missing, **new.missing}
        checks = {
            (kind, subject): (kind, subject, *rest) for kind, subject, *rest in (*new.conditions, *old.conditions)
        }
        stamps = {(kind, subject): stamp for kind, subject, _, stamp in new.conditions}
        return old._replace(
            conditions=[
                (kind, subject, value, stamp or stamps.get((kind, subject), ""))
                for kind, subject, value, stamp in checks.values()
            ],
            names=sorted({*old.names, *new.names}),
            missing={
                folder: sorted({*old.missing.get(folder, ()), *new.missing.get(folder, ())}) for folder in folders
            },
        )

    def _deliver(self, name: str, entry: Entry, checker: Checker) -> bool:
        if delivery := delivery_of(entry, self.step, self.store, self.places):
            delivery.make()
            self._leave_record(name, entry, delivery, checker)
            self._conclude(stats.HIT, [], name, {stats.HIT: 1, stats.SAVED_MS: entry.milliseconds})
        return bool(delivery)

    def _leave_record(self, name: str, entry: Entry, delivery: Delivery | None, checker: Checker) -> None:
        """`checker` has found that the entry holds."""
        if delivery and self._records and self._recorder.is_on:
            as_hit = history.name_for(self.output), encode_json(self._build(stats.HIT, [], name)._asdict())
            reads = [self._system, checker.system]
            try:
                self._recorder.write_hit(self.store, reads, delivery, [self._index, name], as_hit, entry.milliseconds)
            except OSError:
                pass  # Python answers next time too.

    def _why_missed(self) -> list[Difference]:
        why = list(itertools.islice(dict.fromkeys(self._differences()), MAX_REASONS))
        if why or self._unconfirmed:
            return why or [Difference("unconfirmed", self._unconfirmed)]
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
            differences = entry.differences(self._checker())
            yield from (difference for difference in differences if difference.text not in named)

    def _compile(self, execute: Execute, why: list[Difference]) -> Outcome:
        self._records = True
        commands = guarded(lambda: self.recipe.watched(self.step.commands))
        began = time.monotonic()
        result, found = execute(commands)
        milliseconds = round((time.monotonic() - began) * 1000)
        counters = {f"{stats.MISS}.{why[0].counter}": 1}
        texts = [difference.text for difference in why]
        name = ""
        try:
            name = guarded(lambda: self._store(result, found, milliseconds))
        except Uncacheable as refusal:
            counters = {f"{stats.UNCACHED}.{refusal.counter}": 1}
            texts = [reasons.describe(refusal.counter, refusal.detail)]
            history.note_blindness(self.store, refusal)
        self._conclude(stats.MISS if name else stats.UNCACHED, texts, name, counters)
        outcome, _, reason = next(iter(counters)).partition(".")
        notes = {"outcome": outcome, "reason": reason, "headers": [each.header for each in why if each.header]}
        return Outcome(result, f"{'miss' if name else 'not cached'}: {'; '.join(texts)}", notes)

    def _store(self, result: Result, found: Discovery, milliseconds: int) -> str:
        if result.status:
            raise Uncacheable("compile_failed")
        if result.truncated:
            raise Uncacheable("too_much_output")
        if found.trouble:
            raise found.trouble
        outputs = recording.outputs_of(self.step, found, self.places.local(SCRATCH))
        self.recipe.complete(found, outputs, result.text)
        entry = recording.entry_of(found, outputs, result, self._checker(), self.store)
        if self.recipe.key_fields() != self.fields:
            raise Uncacheable("input_changed", "the source")
        entry = entry._replace(milliseconds=milliseconds, depfile_target=self._call.target)
        name = self._publish(entry)
        if self._recorder.is_on and entry.holds(checker := self._checker()):
            self._leave_record(name, entry, delivery_of(entry, self.step, self.store, self.places), checker)
        return name

    def _publish(self, entry: Entry) -> str:
        if self._shared:
            self._shared.offer_entry(self._index, entry)
        return self._keep(entry)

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
