"""The cache behind the local one. It holds the same sealed files, and all that comes from it is checked."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import zstandard

from crosstool_shim.cache.local import layout, shapes
from crosstool_shim.cache.local.store import Store, encode_json, get_json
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
        self._offered: dict[str, None] = {}
        self._entries: dict[str, list[Entry]] = {}
        self._unsent = Unsent(store, settings.text("remote.cache"))
        #: Whether `close` has left something to be sent, to a server that may soon be well again.
        self.is_behind = False

    def variants(self, index: str) -> Iterator[Entry]:
        """The newest is fetched alone, since it is the likeliest."""
        names = (self._records([index])[0] or [])[: layout.MAX_VARIANTS]
        for group in filter(None, (names[:1], names[1:])):
            yield from (Entry.from_json(record).without_stamps() for record in self._records(group) if record)

    def stages(self, names: Sequence[str]) -> Iterator[tuple[str, Entry]]:
        found = zip(names, self._records(names), strict=True)
        return ((name, Entry.from_json(record).without_stamps()) for name, record in found if record)

    def bring(self, blobs: Iterable[str]) -> bool:
        """Puts them in the local cache. False if one can't be had."""
        names = [name for name in dict.fromkeys(blobs) if not self._store.is_sound(name)]
        fetched = self._fetch(names) if 0 < len(names) <= _MAX_OUTPUTS else []
        for name, sealed in zip(names, fetched, strict=False):
            if sealed is None or self._opened(name, sealed) is None:
                return False
            self._store.put_sealed(name, sealed)
        return len(fetched) == len(names)

    def count(self, name: str) -> None:
        self.server.traffic[name] += 1

    def offer(self, *names: str) -> None:
        """Files of the local cache, to be sent by `close`."""
        self._offered.update(dict.fromkeys(names))

    def offer_entry(self, index: str, entry: Entry) -> None:
        self.offer(*entry.outputs.values())
        self._entries.setdefault(index, []).insert(0, entry.without_stamps())

    def offer_stored(self, name: str) -> None:
        """An index or a stage of the local cache, with all that it leads to and that is still there."""
        is_index = layout.kind_of(name) == layout.INDEX
        names = get_json(self._store, name) or [] if is_index else [name]
        for entry in (Entry.from_json(kept) for each in reversed(names) if (kept := get_json(self._store, each))):
            if all(map(self._store.is_sound, entry.outputs.values())):
                self.offer_entry(name, entry) if is_index else self.offer(*entry.outputs.values(), name)

    def close(self) -> None:
        server = self.server
        if self._deadline and Use.READING not in server.failures:
            self._judge_reading(self._deadline)
        if (self._offered or self._entries) and not self.is_read_only:
            is_well = self.send()
            self.is_behind = not (is_well or server.has_refused)
            # A few at a time, so that no compile waits long for the others' sake.
            if is_well and (earlier := self._unsent.names()):
                start = int.from_bytes(os.urandom(4), "big") % len(earlier)
                self.send((earlier[start:] + earlier[:start])[:_MAX_RESENT])
        server.close()

    def send(self, stored: Sequence[str] = ()) -> bool:
        """What was offered, and these indexes and stages. False if they are left for later."""
        server = self.server
        for name in stored:
            self.offer_stored(name)
        results = [*self._entries, *(name for name in self._offered if layout.kind_of(name) == layout.STAGE)]
        if (self._offered or self._entries) and server.admits(Use.READING) and server.admits(Use.WRITING):
            self._send()
        self._offered, self._entries = {}, {}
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
        found = ((name, self._store.get_sealed(name)) for name in self._offered)
        items = {name: sealed for name, sealed in found if sealed and len(sealed) <= LIMITS[layout.kind_of(name)]}
        for index, entries in self._entries.items():
            texts = (encode_json(entry.to_json()) for entry in entries)
            own = {f"{files.digest(data)}.{layout.ENTRY}": data for data in texts}
            items.update((name, self._store.sealed(name, data)) for name, data in own.items())
            names = list(dict.fromkeys([*own, *(self._records([index], Use.WRITING)[0] or [])]))
            items[index] = self._store.sealed(index, encode_json(names[: layout.MAX_VARIANTS]))
        self._use(Use.WRITING, lambda transport: transport.put(items))
        if Use.WRITING not in self.server.failures:
            self.server.health[Use.WRITING].worked()
            self.server.traffic["stored"] += sum(map(len, self._entries.values()))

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

        return self.server.attempt(use, attempt)
