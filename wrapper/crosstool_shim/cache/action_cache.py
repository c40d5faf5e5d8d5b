"""Finds and stores the results of actions: whole compiles and stages alike, here and on a server.

A result lies in a slot that is named after its action's key. The slot is an index of entries, or else a single entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from crosstool_shim.cache import recording
from crosstool_shim.cache.checker import Checker, OutputNames
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import encode_json, entries_in, get_json
from crosstool_shim.cache.replay import Delivery, Outputs, delivery_of
from crosstool_shim.model.base_dirs import BaseDirs
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.key_fields import Field
from crosstool_shim.model.settings import Settings
from crosstool_shim.util import files
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import TYPE_CHECKING
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

if TYPE_CHECKING:
    from crosstool_shim.cache.remote.shared_cache import SharedCache

#: Other work, while a server is asked. It is given a descriptor that becomes readable with the answer.
Meanwhile = Callable[[int], None]


class Lookup(NamedTuple):
    slots: Sequence[str]
    outputs: Outputs
    names: OutputNames = OutputNames()
    likeliest: str = ""  # the entry to try first
    takes_failure: Callable[[Result], bool] = lambda result: False
    #: What an entry of an earlier release is judged by: the key's fields, and whether the outputs hold files' times.
    fields: Mapping[Field, str] = {}
    holds_times: Callable[[], bool] = bool


class Hit(NamedTuple):
    name: str
    entry: Entry
    checker: Checker  # has found that the entry holds
    delivery: Delivery
    is_shared: bool = False


class ActionCache:
    def __init__(self, memo: Memo, base_dirs: BaseDirs, settings: Settings) -> None:
        self.memo, self.store, self.base_dirs, self._settings = memo, memo.store, base_dirs, settings
        #: Opened at the first local miss.
        self.shared: SharedCache | None = None
        #: The local entries that did not hold, and whether an entry was passed over as unsound.
        self.rejected: list[str] = []
        self.has_retired = False

    @property
    def is_afresh(self) -> bool:
        """Whether nothing may be taken from it."""
        return self.memo.system.switched_on("SHIM_RECACHE")

    def is_set(self, setting: str) -> bool:
        return self._settings.switch(setting)

    def checker(self, names: OutputNames | None = None) -> Checker:
        return Checker(self.base_dirs, self.memo, System(self.memo.system.clock), names)

    def open_shared(self) -> SharedCache | None:
        if self._settings.text("remote.cache") and not self.shared:
            from crosstool_shim.cache.remote.shared_cache import SharedCache

            self.shared = SharedCache(self._settings, self.store)
        return self.shared

    def with_base_dirs(self, base_dirs: BaseDirs) -> ActionCache:
        other = ActionCache(self.memo, base_dirs, self._settings)
        other.shared = self.shared
        return other

    def find(self, lookups: Sequence[Lookup], meanwhile: Meanwhile | None = None) -> list[Hit | None]:
        """The server is asked once, for all that is not here."""
        hits = list(map(self.find_here, lookups))
        slots = [slot for lookup, hit in zip(lookups, hits, strict=True) if not hit for slot in lookup.slots]
        if self.is_afresh or not (slots and (shared := self.open_shared())):
            return hits
        offers = shared.look_up(slots, meanwhile)
        return [
            hit or self._fetch(lookup, offers, shared, meanwhile) for lookup, hit in zip(lookups, hits, strict=True)
        ]

    def find_here(self, lookup: Lookup) -> Hit | None:
        slots = () if self.is_afresh else lookup.slots
        entries = (each for slot in slots for each in entries_in(self.store, slot, lookup.likeliest, self.rejected))
        for name, entry, checker in self._holding(entries, lookup):
            if delivery := self._delivery(entry, lookup):
                return Hit(name, entry, checker, delivery)
        return None

    def keep(self, slot: str, entry: Entry, *, is_offered: bool = True) -> str:
        """Its blobs are in the store already. Returns its name."""
        if is_offered and (shared := self.open_shared()):
            shared.offer(slot, entry)
        data = encode_json(entry.to_json())
        if layout.kind_of(slot) != layout.INDEX:
            self.store.put(slot, data)
            return slot
        self.store.put(name := f"{files.digest(data)}.{layout.ENTRY}", data)
        others = [other for other in get_json(self.store, slot) or [] if other != name]
        self.store.put(slot, encode_json([name, *others][: layout.MAX_VARIANTS]))
        return name

    def offer_if_unsent(self, slot: str) -> None:
        if server := self._settings.text("remote.cache"):
            from crosstool_shim.cache.remote.unsent import Unsent

            if slot in Unsent(self.store, server) and (shared := self.open_shared()):
                shared.offer_stored(slot)

    def _fetch(
        self, lookup: Lookup, offers: Mapping[str, Iterable[Entry]], shared: SharedCache, meanwhile: Meanwhile | None
    ) -> Hit | None:
        entries = ((slot, entry) for slot in lookup.slots for entry in offers[slot])
        for slot, entry, checker in self._holding(entries, lookup):
            if shared.bring(entry.outputs.values(), meanwhile) and (delivery := self._delivery(entry, lookup)):
                entry = recording.stamped(entry, checker)
                return Hit(self.keep(slot, entry, is_offered=False), entry, checker, delivery, is_shared=True)
        return None

    def _holding(self, entries: Iterable[tuple[str, Entry]], lookup: Lookup) -> Iterator[tuple[str, Entry, Checker]]:
        others = self.checker(lookup.names)
        for number, (name, entry) in enumerate(entries):
            # A launcher's record is made of one checker's reads, so each entry gets its own once it is likely to hold.
            checker, trusted = self.checker(lookup.names), entry if entry.revision else entry.without_stamps()
            if (not number or others.holds(trusted)) and checker.holds(trusted):
                yield name, entry, checker
            elif layout.kind_of(name) == layout.ENTRY:
                self.rejected.append(name)

    def _delivery(self, entry: Entry, lookup: Lookup) -> Delivery | None:
        if not entry.revision:
            from crosstool_shim.cache import migration

            if migration.is_retired(entry, self.base_dirs, self.memo, lookup.fields, holds_times=lookup.holds_times()):
                self.has_retired = True
                return None
        delivery = delivery_of(entry, lookup.outputs, self.store, self.base_dirs)
        return delivery if delivery and (not entry.status or lookup.takes_failure(delivery.result)) else None
