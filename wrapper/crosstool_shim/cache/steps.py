"""What a whole compile adds to the action cache: a turn among identical ones, a reason for a miss, and counters."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence

from crosstool_shim.cache import history, recording
from crosstool_shim.cache.action_cache import ActionCache, Hit, Lookup
from crosstool_shim.cache.checker import OutputNames
from crosstool_shim.cache.differences import MAP_PATHS, MAPPING_CURE
from crosstool_shim.cache.keys import key_of
from crosstool_shim.cache.launcher.recorder import Recorder
from crosstool_shim.cache.launcher.replays import Stored
from crosstool_shim.cache.local import layout, stats
from crosstool_shim.cache.local.journal import Activity
from crosstool_shim.cache.local.store import Store, entries_in
from crosstool_shim.cache.replay import Outputs, delivery_of
from crosstool_shim.model import key_fields
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import SCRATCH, BaseDirs
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.entry import Difference
from crosstool_shim.model.key_fields import FieldKind
from crosstool_shim.model.plan import STANDARD_OUTPUT, Recipe, Step
from crosstool_shim.model.statistics import Miss, Outcome, Refusal, Trouble, Uncacheable
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import Any, TypeVar
from crosstool_shim.util.startup.tuples import NamedTuple

MAX_REASONS = 20
T = TypeVar("T")

Execute = Callable[[Sequence[Command]], tuple[Result, Accesses]]


class StepResult(NamedTuple):
    result: Result
    summary: str
    notes: dict[str, Any]  # for the journal
    is_recalled: bool = False  # a failure from the cache, for which nothing ran
    stored: Stored | None = None  # only where the launcher could use it


def refused(step: Step, refusal: Uncacheable, store: Store, base_dirs: BaseDirs) -> StepResult:
    """Counts a step that is about to run uncached."""
    reason = refusal.describe()
    if refusal.reason != Refusal.CACHE_OFF:
        reasons = [reason, *history.of_parts(store, step.parts)]
        _note(step, store, base_dirs, history.Build(Outcome.UNCACHED, reasons, base_dirs.cwd, base_dirs.root, {}, ""))
        stats.add(store, {f"{Outcome.UNCACHED}.{refusal.reason}": 1, stats.EVICTED: store.settle()})
    return StepResult(Result(0), f"not cached: {reason}", {"outcome": Outcome.UNCACHED, "reason": refusal.reason})


def guarded(work: Callable[[], T]) -> T:
    """Whatever goes wrong in the cache's own work comes out as `Uncacheable`, and the build goes on."""
    try:
        return work()
    except (Uncacheable, UserError):
        raise
    except OSError as error:
        raise Uncacheable(Refusal.CACHE_UNWRITABLE, str(error)) from error
    except Exception as error:
        raise Uncacheable(Refusal.INTERNAL_ERROR, repr(error)) from error


class CachedStep:
    """Raises `Uncacheable` only before anything has run."""

    def __init__(self, step: Step, recipe: Recipe, cache: ActionCache, recorder: Recorder) -> None:
        self.step, self.recipe, self.store, self.base_dirs = step, recipe, cache.store, cache.base_dirs
        self._cache, self._recorder = cache, recorder
        self.fields = guarded(recipe.key_fields)
        recorder.end_planning()
        #: As `shim why` keeps them.
        self._noted = history.without_values(self.fields)
        self._key = key_of(recipe.epoch, list(step.outputs), self.fields)
        self.index = f"{self._key}.{layout.INDEX}"
        self._last = guarded(lambda: history.last(self.store, step.name))
        self._names = OutputNames(
            next(iter(step.paths_by_role.values())), step.depfile.target if step.depfile else "", recipe.unit
        )
        outputs = Outputs(step.paths_by_role, step.depfile, are_optional=True)
        likeliest = self._last.entry if self._last else ""
        self._lookup = Lookup(
            [self.index], outputs, self._names, likeliest, self._is_repaired, self.fields, recipe.holds_times
        )
        self._unconfirmed = ""
        self._wants_record = recorder.is_on and not cache.is_afresh

    def run(self, execute: Execute, activity: Activity, observe: Callable[[], Ask] | None = None) -> StepResult:
        """`observe` gives the means to confirm an entry of the first epoch."""
        cache = self._cache
        cache.rejected, cache.has_retired = [], False
        (hit,) = guarded(lambda: cache.find([self._lookup]))
        if cache.shared and not cache.is_afresh and (not hit or hit.is_shared):
            cache.shared.count("hits" if hit else "misses")
        if hit:
            return guarded(lambda: self._deliver(hit, "hit in the shared cache" if hit.is_shared else "hit"))
        guarded(self.store.prepare)
        if observe and (migrated := self._migrate(observe)):
            return guarded(lambda: self._deliver(migrated, "hit, after an older release's entry was confirmed"))
        rejected = len(cache.rejected)
        lock = self.store.take_turn(self._key, lambda: activity.show([], "the same compile in another process"))
        activity.show([])
        try:
            if built := guarded(lambda: cache.find_here(self._lookup)):
                return guarded(lambda: self._deliver(built, "hit"))
            if lock and len(cache.rejected) > rejected:
                lock.remove()  # The holder built another variant, so others who wait may differ from us too.
                lock = None
            why = [Difference(Miss.RECACHE, Miss.RECACHE.meaning)] if cache.is_afresh else guarded(self._why_missed)
            return self._compile(execute, why, activity)
        finally:
            if lock:
                lock.remove()

    def known_failure(self) -> Result | None:
        """How the step will fail, if this cache knows."""
        hit = self._cache.find_here(self._lookup)
        return hit.delivery.result if hit and hit.entry.status else None

    def _is_repaired(self, result: Result) -> bool:
        """A stored failure serves only to choose its repair. Without one, the tool must tell of it."""
        self._recorder.resume_planning()
        try:
            return bool(self.step.repair and self.step.repair(result))
        except UserError:
            return False  # The runner reports it.
        finally:
            self._recorder.end_planning()

    def _migrate(self, observe: Callable[[], Ask]) -> Hit | None:
        """Takes over an entry of the first epoch whose dependencies are unchanged, if the recipe can confirm it."""
        cache, step = self._cache, self.step
        may_have_one = step.outputs and not self.base_dirs.has_temporary_build and not cache.is_afresh
        if not (may_have_one and (cache.shared or self.store.lacks_mark(layout.FRESH))):
            return None
        try:
            key = key_of(layout.FIRST_EPOCH, list(step.outputs), guarded(self.recipe.released_key_fields))
            lookup = self._lookup._replace(slots=[f"{key}.{layout.INDEX}"])
            released = cache.with_base_dirs(self.base_dirs.as_released())
            (old,) = guarded(lambda: released.find([lookup]))
            cache.has_retired |= released.has_retired
            if not old:
                return None
            from crosstool_shim.cache import migration

            contents = {path: data for path, _, data in old.delivery.outputs}
            outputs = {role: contents[path] for role, path in (lookup.outputs.paths_for(old.entry) or {}).items()}
            checker = cache.checker(self._names)
            entry = guarded(
                lambda: migration.confirmed(old.entry, outputs, self.recipe, observe(), checker, self.store)
            )
            guarded(lambda: cache.keep(self.index, entry))
            return guarded(lambda: cache.find_here(self._lookup))
        except Uncacheable as refusal:
            self._unconfirmed = refusal.detail
            return None

    def _deliver(self, hit: Hit, summary: str) -> StepResult:
        if hit.entry.status:
            self._cache.memo.system.rests_on(hit.checker.system)
            self._recorder.resume_planning()
            return StepResult(hit.delivery.result, "failed before", {}, is_recalled=True)
        hit.delivery.write()
        hit.delivery.show()
        stored = self._as_stored(hit) if self._wants_record else None
        self._conclude(Outcome.HIT, [], hit.name, {Outcome.HIT: 1, stats.SAVED_MS: hit.entry.milliseconds})
        return StepResult(
            Result(0), summary, {"outcome": Outcome.HIT, "saved_ms": hit.entry.milliseconds}, stored=stored
        )

    def _as_stored(self, hit: Hit) -> Stored:
        as_hit = history.name_for(self.step.name), self._build(Outcome.HIT, [], hit.name).encoded()
        decided_by = [*self.fields.values(), *(value for _, _, value, _ in hit.entry.dependencies)]
        decided_by += [word for command in self.step.commands for word in (*command.argv, *command.env.values())]
        return Stored(
            hit.delivery, self.index, hit.name, hit.checker.system, as_hit, hit.entry.milliseconds, decided_by
        )

    def _why_missed(self) -> list[Difference]:
        why = list(itertools.islice(dict.fromkeys(self._differences()), MAX_REASONS))
        if why or self._unconfirmed or self._cache.has_retired:
            detail = self._unconfirmed or "its kind was not cached soundly"
            return why or [Difference(Miss.UNCONFIRMED, Miss.UNCONFIRMED.describe(detail))]
        last = self._last
        if self.store.damaged:
            reason = Miss.DAMAGED
        elif last is None:
            reason = Miss.FIRST_BUILD
        else:
            reason = Miss.EVICTED if last.entry else Miss.NOT_STORED
        return [Difference(reason, reason.meaning)]

    def _differences(self) -> Iterator[Difference]:
        last, rejected = self._last, self._cache.rejected
        if last and last.entry and last.cwd == self.base_dirs.cwd and last.root != self.base_dirs.root:
            # Its paths are relative to another folder, so none of them can be compared.
            then, now = last.root or "none", self.base_dirs.root or "none"
            yield Difference(Miss.PATH, f"the project's root changed from {then} to {now}")
            return
        elsewhere = history.name_elsewhere(self._noted, self.base_dirs)
        twin = history.read(self.store, elsewhere) if elsewhere and not rejected else None
        if twin and twin.fields != self._noted and not (last and last.fields == self._noted):
            last = twin
            yield from history.path_differences(twin.fields, self._noted, self.recipe.mappable_fields())
        elif last and last.fields:
            yield from history.field_differences(last.fields, self._noted)
        name = last.entry if last and last.entry else next(iter(rejected), "")
        for _, entry in entries_in(self.store, name) if name else ():
            # The source is a key field too, and has been named as one.
            sources = key_fields.subjects(self._noted, FieldKind.SOURCE)
            named = {os.path.abspath(self.base_dirs.local(source)) for source in sources}
            # A search for new files is slow, and under another key none of them could have caused the miss.
            has_same_key = not (last and last.fields) or last.fields == self._noted
            checker = self._cache.checker(self._names)
            differences = checker.differences(entry) if has_same_key else checker.changes(entry)
            files_changed = bool(last and last.fields and key_fields.subjects(last.fields, FieldKind.SOURCE) != sources)
            times = []
            for each in differences:
                if each.reason is Miss.FILE_TIME:
                    times.append(each)
                elif not (each.header and os.path.abspath(each.header) in named):
                    files_changed |= bool(each.header)
                    yield each
            # An edit changes a time too. In another checkout all differ, so one stands for them.
            for each in () if files_changed else times[:1]:
                can_map = self.recipe.holds_times() and self.recipe.mappable_fields()
                yield each._replace(text=each.text + MAPPING_CURE, settings=(MAP_PATHS,)) if can_map else each

    def _compile(self, execute: Execute, why: list[Difference], activity: Activity) -> StepResult:
        commands = guarded(lambda: self.recipe.before_miss(self.step.commands))
        began = time.monotonic()
        result, found = execute(commands)
        milliseconds = activity.fields.get("tool_ms") or round((time.monotonic() - began) * 1000)
        if result.status > 0 and self._is_repaired(result):
            self._keep_failure(result, found)
            return StepResult(result, "failed", {})
        outcome, reason = Outcome.MISS, why[0].reason.value
        texts = [difference.text for difference in why]
        name, stored = "", None
        try:
            name, stored = guarded(lambda: self._store(result, found, milliseconds))
        except Uncacheable as refusal:
            outcome, reason = Outcome.UNCACHED, refusal.reason.value
            texts = [refusal.describe()]
            history.note_unobserved(self.store, refusal)
        counters = {f"{outcome}.{reason}": 1}
        notes = {"outcome": outcome, "reason": reason, "headers": [each.header for each in why if each.header]}
        lacking = sorted({name for each in why for name in each.settings if not self._cache.is_set(name)})
        if name and lacking and all(set(each.settings) & set(lacking) for each in why):
            notes["avoidable_by"] = settings = " and ".join(lacking)
            counters.update({f"{stats.AVOIDABLE}.{settings}": 1, f"{stats.AVOIDABLE_MS}.{settings}": milliseconds})
        if name and (elsewhere := history.name_elsewhere(self._noted, self.base_dirs)):
            history.note(self.store, elsewhere, self._build(outcome, [], name))
        self._conclude(outcome, texts, name, counters)
        return StepResult(result, f"{'miss' if name else 'not cached'}: {'; '.join(texts)}", notes, stored=stored)

    def _keep_failure(self, result: Result, found: Accesses) -> None:
        def keep() -> None:
            self.recipe.complete(found, dict.fromkeys(self.step.outputs, b""), result.text)
            entry = recording.failure_of(found, result, self._cache.checker(self._names), self.store)
            if self.recipe.key_fields() == self.fields and not result.truncated:
                self._cache.keep(self.index, entry)

        try:
            guarded(keep)
        except Uncacheable:
            pass  # It fails again next time.

    def _store(self, result: Result, found: Accesses, milliseconds: int) -> tuple[str, Stored | None]:
        """Returns the entry's name."""
        if result.status:
            raise Uncacheable(Refusal.COMPILE_FAILED)
        if result.truncated:
            raise Uncacheable(Refusal.TOO_MUCH_OUTPUT)
        if found.trouble:
            raise found.trouble
        if self.step.depfile and self.step.depfile.path == STANDARD_OUTPUT:
            outputs, result = recording.printed_listing(self.step.depfile, found, result), result._replace(stdout=b"")
        else:
            outputs = recording.outputs_of(self.step, found, self.base_dirs.local(SCRATCH))
        self.recipe.complete(found, outputs, result.text)
        # The record is made of what this one reads.
        checker = self._cache.checker(self._names)
        entry = recording.entry_of(
            found, outputs, result, self._cache.checker(self._names), self.store, for_absences=checker
        )
        if self.recipe.key_fields() != self.fields:
            raise Uncacheable(Refusal.INPUT_CHANGED, "the source")
        entry = entry._replace(milliseconds=milliseconds, depfile_target=self._names.target)
        name = self._cache.keep(self.index, entry)
        holds = self._wants_record and not any(checker.changes(entry))
        delivery = delivery_of(entry, self._lookup.outputs, self.store, self.base_dirs) if holds else None
        return name, self._as_stored(Hit(name, entry, checker, delivery)) if delivery else None

    def _build(self, outcome: Outcome, texts: list[str], entry: str) -> history.Build:
        base_dirs = self.base_dirs
        return history.Build(outcome, texts, base_dirs.cwd, base_dirs.root, self._noted, entry, base_dirs.bases)

    def _conclude(self, outcome: Outcome, texts: list[str], entry: str, counters: dict[str, int]) -> None:
        _note(self.step, self.store, self.base_dirs, self._build(outcome, texts, entry))
        extra = {stats.EVICTED: self.store.settle(), f"{stats.TROUBLE}.{Trouble.DAMAGED_FILE}": self.store.damaged}
        self.store.damaged = 0
        stats.add(self.store, {**counters, **{name: amount for name, amount in extra.items() if amount}})


def _note(step: Step, store: Store, base_dirs: BaseDirs, build: history.Build) -> None:
    if step.name and not base_dirs.portable(step.name).startswith(SCRATCH):
        history.note(store, history.name_for(step.name), build)
