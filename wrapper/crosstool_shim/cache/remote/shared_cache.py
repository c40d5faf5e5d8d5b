"""The cache behind the local one. It holds the same sealed files, and all that comes from it is checked."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import zstandard

from crosstool_shim.cache.local import layout, shapes
from crosstool_shim.cache.local.store import Store, encode_json, entries_in
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.health import Use
from crosstool_shim.cache.remote.server import open_server
from crosstool_shim.cache.remote.transports import base
from crosstool_shim.cache.remote.unsent import Unsent
from crosstool_shim.model.address import FOLDER
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.statistics import RemoteTrouble, Trouble
from crosstool_shim.util import files

#: The most bytes of each kind of file, packed or unpacked.
LIMITS = {layout.INDEX: 1 << 16, layout.STAGE: 64 << 20, layout.ENTRY: 64 << 20, layout.BLOB: 500 << 20}
_MAX_OUTPUTS = 16
_MAX_RESENT = 16
#: A firewall may drop an idle connection in silence.
_IDLE_SECONDS = 20
T = TypeVar("T")


class SharedCache:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.server = open_server("remote.cache", settings, store)
        self.is_read_only = settings.switch("remote.read_only")
        self._store = store
        self._deadline: Deadline | None = None
        self._transport: base.Transport | None = None
        self._last_used = 0.0
        self._turn = threading.Lock()  # There is one connection.
        #: By slot, the newest first.
        self._offered: dict[str, list[Entry]] = {}
        self._unsent = Unsent(store, settings.text("remote.cache"))
        #: Whether `close` has left something to be sent, to a server that may soon be well again.
        self.is_behind = False

    def look_up(
        self, slots: Sequence[str], meanwhile: Callable[[int], None] | None = None
    ) -> dict[str, Iterator[Entry]]:
        """In one request. The entries that an index names are fetched when they are needed."""
        records = _beside(meanwhile, lambda: self._records(slots))
        return {slot: self._entries_in(record) for slot, record in zip(slots, records, strict=True)}

    def _entries_in(self, record: Any) -> Iterator[Entry]:
        records: Iterable[Any] = [record]
        if isinstance(record, list):
            # The newest is fetched alone, since it is the likeliest.
            groups = filter(None, (record[:1], record[1 : layout.MAX_VARIANTS]))
            records = (each for group in groups for each in self._records(group))
        return (Entry.from_json(each).without_stamps() for each in records if each)

    def bring(self, blobs: Iterable[str], meanwhile: Callable[[int], None] | None = None) -> bool:
        """Puts them in the local cache. False if one can't be had."""
        names = [name for name in dict.fromkeys(blobs) if not self._store.is_sound(name)]
        fetched = _beside(meanwhile, lambda: self._fetch(names)) if 0 < len(names) <= _MAX_OUTPUTS else []
        for name, sealed in zip(names, fetched, strict=False):
            if sealed is None or self._opened(name, sealed) is None:
                return False
            self._store.put_sealed(name, sealed)
        return len(fetched) == len(names)

    def count(self, name: str) -> None:
        self.server.traffic[name] += 1

    def offer(self, slot: str, entry: Entry) -> None:
        """To be sent by `close`, with its blobs."""
        self._offered.setdefault(slot, []).insert(0, entry.without_stamps())

    def offer_stored(self, slot: str) -> None:
        """All that it has in the local cache, and that is still whole."""
        for _, entry in reversed(list(entries_in(self._store, slot))):
            if all(map(self._store.is_sound, entry.outputs.values())):
                self.offer(slot, entry)

    def close(self) -> None:
        server = self.server
        if self._deadline and Use.READING not in server.failures:
            self._judge_reading(self._deadline)
        if self._offered and not self.is_read_only:
            is_well = self.send()
            self.is_behind = not (is_well or server.has_refused)
            # A few at a time, so that no compile waits long for the others' sake.
            if is_well and (earlier := self._unsent.names()):
                start = int.from_bytes(os.urandom(4), "big") % len(earlier)
                self.send((earlier[start:] + earlier[:start])[:_MAX_RESENT])
        server.close()

    def send(self, stored: Sequence[str] = ()) -> bool:
        """What was offered, and these slots. False if they are left for later."""
        server = self.server
        for name in stored:
            self.offer_stored(name)
        results = list(self._offered)
        if self._offered and server.admits(Use.READING) and server.admits(Use.WRITING):
            self._send()
        self._offered = {}
        if server.failures:
            self._unsent.add(results)
        else:
            self._unsent.remove([*results, *stored])
        return not server.failures

    def _judge_reading(self, deadline: Deadline) -> None:
        server, health = self.server, self.server.health[Use.READING]
        slowness = RemoteTrouble(Trouble.REMOTE_SLOW, "it took long to say that it had nothing")
        if deadline.left > deadline.seconds * 0.75 or server.traffic["hits"]:
            if not server.sent_damage:
                health.worked()
        elif health.read():
            server.note(Use.READING, slowness)
        else:
            health.failed(slowness.detail, pause=False)  # A single time-out may come from this machine's own load.

    def probe(self) -> None:
        """Tries each use, whatever others have met. The server's `failures` then say how it went."""
        for health in self.server.health.values():
            health.worked()
        name = f"{files.digest(data := b'shim doctor')}.{layout.BLOB}"
        self._fetch([name])
        if self.is_read_only and self.server.address.scheme == FOLDER and not os.path.isdir(self.server.address.path):
            self.server.note(Use.READING, RemoteTrouble(Trouble.REMOTE_DOWN, "there is no such folder. Is it mounted?"))
        if not (self.is_read_only or self.server.failures):
            self._use(Use.WRITING, lambda transport: transport.put({name: self._store.sealed(name, data)}))
            if not self.server.failures and self._opened(name, self._fetch([name])[0] or b"") != data:
                self.server.note(
                    Use.READING, RemoteTrouble(Trouble.REMOTE_DAMAGED, "it did not give back what it was sent")
                )

    def _send(self) -> None:
        """Blobs go before the entry that names them, and the entry before its index."""
        blobs = (name for entries in self._offered.values() for entry in entries for name in entry.outputs.values())
        found = ((name, self._store.get_sealed(name)) for name in dict.fromkeys(blobs))
        items = {name: sealed for name, sealed in found if sealed and len(sealed) <= LIMITS[layout.BLOB]}
        compiles = 0
        for slot, entries in self._offered.items():
            texts = [encode_json(entry.to_json()) for entry in entries]
            if layout.kind_of(slot) == layout.INDEX:
                own = {f"{files.digest(data)}.{layout.ENTRY}": data for data in texts}
                items.update((name, self._store.sealed(name, data)) for name, data in own.items())
                names = list(dict.fromkeys([*own, *(self._records([slot], Use.WRITING)[0] or [])]))
                texts, compiles = [encode_json(names[: layout.MAX_VARIANTS])], compiles + len(entries)
            items[slot] = self._store.sealed(slot, texts[0])
        self._use(Use.WRITING, lambda transport: transport.put(items))
        if Use.WRITING not in self.server.failures:
            self.server.health[Use.WRITING].worked()
            self.server.traffic["stored"] += compiles

    def _records(self, names: Sequence[str], use: Use = Use.READING) -> list[Any]:
        records: list[Any] = []
        for name, sealed in zip(names, self._fetch(names, use), strict=True):
            data = None if sealed is None else self._opened(name, sealed)
            records.append(None if data is None else shapes.parse(data, layout.kind_of(name)))
            if data is not None and records[-1] is None:
                self.server.count_damage()
        return records

    def _fetch(self, names: Sequence[str], use: Use = Use.READING) -> list[bytes | None]:
        def get(transport: base.Transport) -> list[bytes | None]:
            try:
                return transport.get(names, LIMITS[layout.kind_of(names[0])])
            except RemoteTrouble as trouble:
                if trouble.reason != Trouble.REMOTE_DAMAGED:
                    raise
                # Writing goes on, and replaces the file.
                self.server.count_damage()
                self._transport = None
                return []

        return self._use(use, get) or [None] * len(names)

    def _opened(self, name: str, sealed: bytes) -> bytes | None:
        payload, kind = layout.unseal(name, sealed), layout.kind_of(name)
        try:
            if payload and 0 <= zstandard.frame_content_size(payload) <= LIMITS[kind]:
                data = zstandard.decompress(payload)
                if kind not in (layout.BLOB, layout.ENTRY) or name == f"{files.digest(data)}.{kind}":
                    return data
        except zstandard.ZstdError:
            pass
        self.server.count_damage()
        return None

    def _use(self, use: Use, work: Callable[[base.Transport], T]) -> T | None:
        def attempt() -> T:
            deadline = self._deadline = self._deadline or self.server.deadline(use)
            is_new = self._transport is None or time.monotonic() - self._last_used > _IDLE_SECONDS
            if is_new or self._transport is None:
                self._transport = base.connect(self.server.address, self.server.credentials, deadline)
            transport = self._transport
            try:
                return deadline.run(lambda: work(transport))
            except Exception as error:
                self._transport = None
                if is_new or not isinstance(error, ConnectionError):
                    raise
                return attempt()  # The server closed a connection that had been idle.
            finally:
                self._last_used = time.monotonic()

        with self._turn:
            return self.server.attempt(use, attempt)


def _beside(meanwhile: Callable[[int], None] | None, work: Callable[[], T]) -> T:
    if not meanwhile:
        return work()
    from concurrent.futures import ThreadPoolExecutor

    reader, writer = os.pipe()
    future = ThreadPoolExecutor(1).submit(work)
    future.add_done_callback(lambda _: os.close(writer))
    try:
        meanwhile(reader)
    finally:
        os.close(reader)
    return future.result()
