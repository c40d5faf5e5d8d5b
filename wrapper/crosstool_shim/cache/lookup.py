"""Looks a step up, and on a miss runs it and stores the result."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence

from crosstool_shim.cache import history, recording
from crosstool_shim.cache.checker import Checker, OutputNames
from crosstool_shim.cache.launcher.recorder import Recorder
from crosstool_shim.cache.launcher.replays import Stored
from crosstool_shim.cache.local import layout, stats
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import Store, encode_json, get_json
from crosstool_shim.cache.replay import Delivery, delivery_of, failure_in, moved, moves_from, paths_of
from crosstool_shim.model import key_fields
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import SCRATCH, BaseDirs
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.entry import Difference, Entry
from crosstool_shim.model.key_fields import FieldKind, Fields
from crosstool_shim.model.plan import DEPFILE, STANDARD_OUTPUT, Recipe, Step
from crosstool_shim.model.statistics import Miss, Outcome, Refusal, Trouble, Uncacheable
from crosstool_shim.util import depfiles, files
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import TYPE_CHECKING, Any, TypeVar
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

if TYPE_CHECKING:
    from crosstool_shim.cache.remote.shared_cache import SharedCache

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


def key_of(epoch: int, roles: Sequence[str], fields: Fields) -> str:
    epochs = [] if epoch == layout.FIRST_EPOCH else [epoch]
    return files.digest(encode_json([layout.FORMAT, *epochs, roles, key_fields.to_json(fields)]))


class CachedStep:
    """Raises `Uncacheable` only before anything has run."""

    def __init__(self, step: Step, recipe: Recipe, memo: Memo, base_dirs: BaseDirs, recorder: Recorder) -> None:
        self.step = step
        self.recipe = recipe
        self.store = memo.store
        self.base_dirs = base_dirs
        self._memo = memo
        self._recorder = recorder
        self.output = next(iter(step.paths_by_role.values()))
        self._names = OutputNames(self.output, step.depfile.target if step.depfile else "", recipe.unit)
        self.fields = guarded(recipe.key_fields)
        self._afresh = memo.system.switched_on("SHIM_RECACHE")
        self._system = memo.system
        self._recorder.end_planning()
        #: As `shim why` keeps them.
        self._noted = history.without_values(self.fields)
        self.key = key_of(recipe.epoch, list(step.outputs), self.fields)
        self.index = f"{self.key}.{layout.INDEX}"
        self._tried: list[str] = []
        self._unconfirmed = ""
        self._shared: SharedCache | None = None
        self._wants_record = recorder.is_on and not self._afresh
        self._was_built_here = True
        self._stored: Stored | None = None

    def run(
        self,
        execute: Execute,
        open_shared: Callable[[], SharedCache | None] = lambda: None,
        observe: Callable[[], Ask] | None = None,
    ) -> StepResult:
        """`observe` gives the means to confirm an entry of the first epoch."""
        return self._run(execute, open_shared, observe)._replace(stored=self._stored)

    def _run(
        self, execute: Execute, open_shared: Callable[[], SharedCache | None], observe: Callable[[], Ask] | None
    ) -> StepResult:
        afresh = self._afresh
        if not afresh and (hit := guarded(self._replay)):
            return hit
        guarded(self.store.prepare)
        self._shared = guarded(open_shared)
        if not afresh and (hit := guarded(self._fetch) or (observe and self._migrate(observe))):
            return hit
        from crosstool_shim.cache.local.locks import KeyLock

        lock = guarded(lambda: KeyLock(self.store, self.key))
        try:
            tried_before = len(self._tried)
            if not afresh and (hit := guarded(self._replay)):
                return hit
            if len(self._tried) > tried_before:
                lock.release()  # The holder built another variant, so others who wait may differ from us too.
            why = [Difference(Miss.RECACHE, Miss.RECACHE.meaning)] if afresh else guarded(self._why_missed)
            return self._compile(execute, why)
        finally:
            lock.release()

    def _checker(self) -> Checker:
        return Checker(self.base_dirs, self._memo, System(self._system.clock), self._names)

    def _entry(self, name: str) -> Entry | None:
        kept = get_json(self.store, name)
        return Entry.from_json(kept) if kept else None

    def _replay(self) -> StepResult | None:
        variants = get_json(self.store, self.index) or []
        # The variant that this output had last time is the likeliest.
        last = history.last(self.store, self.step.name)
        self._was_built_here = last is not None
        others = self._checker()
        for number, name in enumerate(sorted(variants, key=lambda name: not last or name != last.entry)):
            entry = None if name in self._tried else self._entry(name)
            if entry is None:
                continue
            # Each variant's record must have all of its own reads, and none of another's.
            checker = self._checker()
            trusted = entry if entry.revision else entry.without_stamps()
            if (number and not others.holds(trusted)) or not checker.holds(trusted) or self._is_retired(entry):
                self._tried.append(name)
            elif entry.status:
                if recalled := self._recalled(entry, checker):
                    return recalled
            elif self._deliver(name, entry, checker):
                return _hit(entry, "hit")
        return None

    def _fetch(self) -> StepResult | None:
        if not (shared := self._shared):
            return None
        others = self._checker()
        for number, entry in enumerate(shared.variants(self.index)):
            if not (entry.status or paths_of(entry, self.step)) or (number and not others.holds(entry)):
                continue
            checker = self._checker()
            stamps = recording.stamps_before(entry, checker)
            if checker.holds(entry) and shared.bring(entry.outputs.values()) and not self._is_retired(entry):
                entry = recording.stamped(entry, stamps, checker)
                if entry.status and (recalled := self._recalled(entry, checker)):
                    self._keep(entry)
                    return recalled
                if self._deliver(self._keep(entry), entry, checker):
                    shared.count("hits")
                    return _hit(entry, "hit in the shared cache")
        shared.count("misses")
        return None

    def _is_retired(self, entry: Entry) -> bool:
        if entry.revision:
            return False
        from crosstool_shim.cache import retired

        has_other_times = self.recipe.holds_times() and retired.has_other_times(entry, self.base_dirs)
        if has_other_times or retired.is_retired(entry, self.base_dirs, self._memo, self.fields):
            self._unconfirmed = Miss.UNCONFIRMED.describe("its kind was not cached soundly")
            return True
        return False

    def known_failure(self) -> Result | None:
        """How the step will fail, if this cache knows. It changes nothing."""
        entries = filter(None, map(self._entry, get_json(self.store, self.index) or []))
        failure = next((each for each in entries if each.status and self._checker().holds(each)), None)
        return failure and failure_in(failure, self.base_dirs)

    def _recalled(self, entry: Entry, checker: Checker) -> StepResult | None:
        """A failure serves only to choose its repair. Without one, the tool must tell of it."""
        result = failure_in(entry, self.base_dirs)
        self._recorder.resume_planning()
        if not _is_repaired(self.step, result):
            self._recorder.end_planning()
            return None
        self._system.rests_on(checker.system)
        return StepResult(result, "failed before", {}, is_recalled=True)

    def _migrate(self, observe: Callable[[], Ask]) -> StepResult | None:
        """Takes over an entry of the first epoch whose dependencies are unchanged, if the recipe can confirm it."""
        if self.recipe.epoch == layout.FIRST_EPOCH or self.base_dirs.has_temporary_build or not self.step.outputs:
            return None
        try:
            entry = guarded(self._old_entry)
            confirmed = entry and guarded(lambda: self._confirmed(entry, observe()))
        except Uncacheable as refusal:
            self._unconfirmed = Miss.UNCONFIRMED.describe(refusal.detail)
            return None
        checker = self._checker()
        if confirmed and guarded(
            lambda: checker.holds(confirmed) and self._deliver(self._publish(confirmed), confirmed, checker)
        ):
            return _hit(confirmed, "hit, after an older release's entry was confirmed")
        return None

    def _old_entry(self) -> Entry | None:
        checker = Checker(self.base_dirs.as_released(), self._memo, System(self._system.clock), self._names)
        shared = self._shared
        index = (
            f"{key_of(layout.FIRST_EPOCH, list(self.step.outputs), self.recipe.released_key_fields())}.{layout.INDEX}"
        )
        local = filter(None, map(self._entry, get_json(self.store, index) or []))
        for entry in map(Entry.without_stamps, itertools.chain(local, shared.variants(index) if shared else ())):
            if paths_of(entry, self.step) and checker.holds(entry):
                blobs = entry.outputs.values()
                if all(map(self.store.is_sound, blobs)) or (shared and shared.bring(blobs)):
                    return entry
        return None

    def _confirmed(self, old: Entry, ask: Ask) -> Entry:
        from crosstool_shim.cache import first_epoch

        outputs = {role: self.store.get(old.outputs[role]) or b"" for role in paths_of(old, self.step) or ()}
        if DEPFILE in outputs:
            # It is held against what is read in this checkout.
            text = moved(os.fsdecode(outputs[DEPFILE]), moves_from(old.bases, self.base_dirs), depfiles.escape)
            outputs[DEPFILE] = os.fsencode(text)
        found = self.recipe.confirm(old, outputs, ask)
        new = recording.entry_of(found, {}, Result(0), self._checker(), self.store)
        return first_epoch.merged(first_epoch.with_outside_folders(old, self.base_dirs), new)

    def _deliver(self, name: str, entry: Entry, checker: Checker) -> bool:
        if delivery := delivery_of(entry, self.step, self.store, self.base_dirs):
            delivery.make()
            # A workspace that only ever hits, as in CI, may be thrown away. Its records would cost time and room.
            if self._wants_record and self._was_built_here:
                self._stored = self._as_stored(name, entry, delivery, checker)
            self._conclude(Outcome.HIT, [], name, {Outcome.HIT: 1, stats.SAVED_MS: entry.milliseconds})
        return bool(delivery)

    def _as_stored(self, name: str, entry: Entry, delivery: Delivery, checker: Checker) -> Stored:
        """`checker` has found that the entry holds."""
        as_hit = history.name_for(self.step.name), self._build(Outcome.HIT, [], name).encoded()
        decided_by = [*self.fields.values(), *(value for _, _, value, _ in entry.dependencies)]
        decided_by += [word for command in self.step.commands for word in (*command.argv, *command.env.values())]
        return Stored(delivery, self.index, name, checker.system, as_hit, entry.milliseconds, decided_by)

    def _why_missed(self) -> list[Difference]:
        why = list(itertools.islice(dict.fromkeys(self._differences()), MAX_REASONS))
        if why or self._unconfirmed:
            return why or [Difference(Miss.UNCONFIRMED, self._unconfirmed)]
        last = history.last(self.store, self.step.name)
        if self.store.damaged:
            reason = Miss.DAMAGED
        elif last is None:
            reason = Miss.FIRST_BUILD
        else:
            reason = Miss.EVICTED if last.entry else Miss.NOT_STORED
        return [Difference(reason, reason.meaning)]

    def _differences(self) -> Iterator[Difference]:
        last = history.last(self.store, self.step.name)
        if last and last.entry and last.cwd == self.base_dirs.cwd and last.root != self.base_dirs.root:
            # Its paths are relative to another folder, so none of them can be compared.
            then, now = last.root or "none", self.base_dirs.root or "none"
            yield Difference(Miss.PATH, f"the project's root changed from {then} to {now}")
            return
        elsewhere = history.name_elsewhere(self._noted, self.base_dirs)
        twin = history.read(self.store, elsewhere) if elsewhere and not self._tried else None
        if twin and twin.fields != self._noted and not (last and last.fields == self._noted):
            last = twin
            yield from history.path_differences(twin.fields, self._noted, self.recipe.mappable_fields())
        elif last and last.fields:
            yield from history.field_differences(last.fields, self._noted)
        name = last.entry if last and last.entry else next(iter(self._tried), "")
        if entry := name and self._entry(name):
            # The source is a key field too, and has been named as one.
            sources = key_fields.subjects(self._noted, FieldKind.SOURCE)
            named = {os.path.abspath(self.base_dirs.local(source)) for source in sources}
            # A search for new files is slow, and under another key none of them could have caused the miss.
            has_same_key = not (last and last.fields) or last.fields == self._noted
            differences = (self._checker().differences if has_same_key else self._checker().changes)(entry)
            yield from (each for each in differences if not (each.header and os.path.abspath(each.header) in named))

    def _compile(self, execute: Execute, why: list[Difference]) -> StepResult:
        commands = guarded(lambda: self.recipe.before_miss(self.step.commands))
        began = time.monotonic()
        result, found = execute(commands)
        milliseconds = round((time.monotonic() - began) * 1000)
        if result.status > 0 and _is_repaired(self.step, result):
            self._keep_failure(result, found)
            return StepResult(result, "failed", {})
        outcome, reason = Outcome.MISS, why[0].reason.value
        texts = [difference.text for difference in why]
        name = ""
        try:
            name = guarded(lambda: self._store(result, found, milliseconds))
        except Uncacheable as refusal:
            outcome, reason = Outcome.UNCACHED, refusal.reason.value
            texts = [refusal.describe()]
            history.note_unobserved(self.store, refusal)
        counters = {f"{outcome}.{reason}": 1}
        notes = {"outcome": outcome, "reason": reason, "headers": [each.header for each in why if each.header]}
        if name and all(each.setting for each in why):
            notes["avoidable_by"] = settings = " and ".join(sorted({each.setting for each in why}))
            counters.update({f"{stats.AVOIDABLE}.{settings}": 1, f"{stats.AVOIDABLE_MS}.{settings}": milliseconds})
        if name and (elsewhere := history.name_elsewhere(self._noted, self.base_dirs)):
            history.note(self.store, elsewhere, self._build(outcome, [], name))
        self._conclude(outcome, texts, name, counters)
        return StepResult(result, f"{'miss' if name else 'not cached'}: {'; '.join(texts)}", notes)

    def _keep_failure(self, result: Result, found: Accesses) -> None:
        def keep() -> None:
            self.recipe.complete(found, dict.fromkeys(self.step.outputs, b""), result.text)
            entry = recording.failure_of(found, result, self._checker(), self.store)
            if self.recipe.key_fields() == self.fields and not result.truncated:
                self._publish(entry)

        try:
            guarded(keep)
        except Uncacheable:
            pass  # It fails again next time.

    def _store(self, result: Result, found: Accesses, milliseconds: int) -> str:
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
        checker = self._checker()
        entry = recording.entry_of(found, outputs, result, self._checker(), self.store, for_absences=checker)
        if self.recipe.key_fields() != self.fields:
            raise Uncacheable(Refusal.INPUT_CHANGED, "the source")
        entry = entry._replace(milliseconds=milliseconds, depfile_target=self._names.target)
        name = self._publish(entry)
        holds = self._wants_record and not any(checker.changes(entry))
        if holds and (delivery := delivery_of(entry, self.step, self.store, self.base_dirs)):
            self._stored = self._as_stored(name, entry, delivery, checker)
        return name

    def _publish(self, entry: Entry) -> str:
        if self._shared:
            self._shared.offer_entry(self.index, entry)
        return self._keep(entry)

    def _keep(self, entry: Entry) -> str:
        data = encode_json(entry.to_json())
        name = f"{files.digest(data)}.{layout.ENTRY}"
        self.store.put(name, data)
        others = [other for other in get_json(self.store, self.index) or [] if other != name]
        self.store.put(self.index, encode_json([name, *others][: layout.MAX_VARIANTS]))
        return name

    def _build(self, outcome: Outcome, texts: list[str], entry: str) -> history.Build:
        base_dirs = self.base_dirs
        return history.Build(outcome, texts, base_dirs.cwd, base_dirs.root, self._noted, entry, base_dirs.bases)

    def _conclude(self, outcome: Outcome, texts: list[str], entry: str, counters: dict[str, int]) -> None:
        _note(self.step, self.store, self.base_dirs, self._build(outcome, texts, entry))
        extra = {stats.EVICTED: self.store.settle(), f"{stats.TROUBLE}.{Trouble.DAMAGED_FILE}": self.store.damaged}
        self.store.damaged = 0
        stats.add(self.store, {**counters, **{name: amount for name, amount in extra.items() if amount}})


def _is_repaired(step: Step, result: Result) -> bool:
    try:
        return bool(step.repair and step.repair(result))
    except UserError:
        return False  # The runner reports it.


def _hit(entry: Entry, summary: str) -> StepResult:
    return StepResult(Result(0), summary, {"outcome": Outcome.HIT, "saved_ms": entry.milliseconds})


def _note(step: Step, store: Store, base_dirs: BaseDirs, build: history.Build) -> None:
    if step.name and not base_dirs.portable(step.name).startswith(SCRATCH):
        history.note(store, history.name_for(step.name), build)
