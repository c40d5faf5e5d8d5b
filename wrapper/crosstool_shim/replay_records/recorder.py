"""Writes the record of a call that came through the launcher, if the launcher can stand in for Python next time."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from crosstool_shim.replay_records import format, witness
from crosstool_shim.storage import journal, stats
from crosstool_shim.system import files

if TYPE_CHECKING:
    from crosstool_shim.cache.replay import Delivery
    from crosstool_shim.plan import Command, Step
    from crosstool_shim.storage.store import Store

_SEAL_BYTES = 24


class Recorder:
    def __init__(self, path: str = "", argv: Sequence[str] = ()) -> None:
        """With no path, it does nothing."""
        self._path = path
        self._argv = argv
        self.witness = witness.Witness()
        #: Each is asked once the outputs are in place, and may forbid a record.
        self.vetoes: list[Callable[[], bool]] = []
        self._checks: list[bytes] = []
        self._empty_folder = ""
        #: What tells generators that the step is running: a folder, and the line to post in it.
        self.notice = ("", "")
        self._without: dict[str, bytes] = {}
        self.is_watching = False
        #: What the journal says of the step, whatever its outcome.
        self.journal_fields: dict[str, object] = {}

    @property
    def is_on(self) -> bool:
        return bool(self._path)

    def watch(self) -> None:
        if self.is_on and not self.is_watching:
            self.is_watching = True
            self.witness.start()

    def pause(self) -> None:
        if self.is_watching:
            self.is_watching = False
            self.witness.stop()

    def give_up(self) -> None:
        """For a call that does more than a record can."""
        self.pause()
        self._path = ""

    def forget(self) -> None:
        files.remove(self._path)
        self.give_up()

    def needs_empty(self, folder: str) -> None:
        self._checks.append(format.item("E", folder))
        self._empty_folder = folder

    def holds_while_without(self, path: str, start: bytes, marks: Sequence[bytes]) -> None:
        """The record of a run outlasts a change to this file, if it keeps its start and gains none of the marks."""
        self._without[path] = format.text(start) + format.text(b"\0".join([*marks, b""]))

    def write_hit(
        self, store: Store, delivery: Delivery, names: list[str], history: tuple[str, bytes], saved_ms: int
    ) -> None:
        """`names` are its index and its entry. `history` is the file that tells `shim why` of a hit."""
        self.pause()
        outputs = [path for path, _, _ in delivery.outputs]
        checks = [format.item("R", path) for path in outputs]
        checks.append(
            format.item("H", store.path(names[0]), format.text(files.head(store.path(names[0]), _SEAL_BYTES)))
        )
        actions = []
        for path, blob, data in delivery.outputs:
            if blob:
                seal = files.head(store.path(blob), _SEAL_BYTES)
                actions.append(format.item("b", path, format.text(store.path(blob)), format.text(seal)))
            else:
                actions.append(format.item("o", path, format.text(data)))
        actions.append(format.item("p", delivery.stdout, format.text(delivery.stderr)))
        actions.append(format.item("k", store.path(history[0]), format.text(store.sealed(*history))))
        used = [*names, *(blob for _, blob, _ in delivery.outputs if blob)]
        actions += [format.item("u", store.path(name), format.text("")) for name in used]
        actions.append(_journal(store, {**self.journal_fields, "outcome": stats.HIT, "saved_ms": saved_ms}))
        self._write(store, [*checks, *actions, _count(store, {stats.HIT: 1, stats.SAVED_MS: saved_ms})], outputs)

    def write_hand_over(self, store: Store, command: Command) -> None:
        self.pause()
        if not command.env:
            self._write(store, [_count(store, {f"{stats.UNCACHED}.probe": 1}), _start("x", command)], [])

    def write_run(self, store: Store, step: Step, reason: str, history: str) -> None:
        """For an uncached step. `history` is its file for `shim why`."""
        output = next(iter(step.outputs.values()), "")
        self.witness.saw_terminal()
        checks = [format.item("N", path, self.witness.take_stamp(path), rest) for path, rest in self._without.items()]
        around = map(format.text, (output, self._empty_folder, *self.notice))
        actions = [_start("r", step.commands[0]) + b"".join(around)]
        if history and (kept := store.get(history)):
            actions.append(format.item("k", store.path(history), format.text(store.sealed(history, kept))))
        actions.append(_journal(store, {**self.journal_fields, "outcome": stats.UNCACHED, "reason": reason}))
        actions.append(_count(store, {f"{stats.UNCACHED}.{reason}": 1}))
        self._write(store, [*checks, *actions], [output] if output else [])

    def _write(self, store: Store, rest: list[bytes], outputs: list[str]) -> None:
        name = os.path.basename(self._path)
        # A settings file may have moved the cache to where the launcher does not look.
        if not self.is_on or os.path.abspath(self._path) != store.path(name):
            return
        written = {spell(path) for path in outputs for spell in (str, os.path.abspath, os.path.realpath)}

        def matters(subject: str) -> bool:
            return subject not in written and not subject.startswith(store.folder)

        if any(map(matters, self.witness.unsure)) or any(veto() for veto in self.vetoes):
            return
        answers = self.witness.answers
        checks = [
            format.item(kind[0], subject, answer) for (kind, subject), answer in answers.items() if matters(subject)
        ]
        program = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + "/__init__.py"
        own = [format.item("S", path, format.stamp(os.stat(path))) for path in (program, sys.executable)]
        used = format.item("u", store.path(name), format.text(""))
        call = format.text(format.ended([os.getcwd(), *self._argv]))
        store.put(name, b"".join([call, *own, *self._checks, *checks, used, *rest, format.END]))


def _journal(store: Store, fields: dict[str, object]) -> bytes:
    tools = "".join(f"({name})" for name in journal.BUILD_TOOLS)
    older, path = journal.paths(store)
    start = format.ended([older, str(journal.limit(store)), tools, journal.ABOVE_BUILDS])
    return format.item("j", path, format.text(os.fsencode(start) + journal.line_end(fields)))


def _start(kind: str, command: Command) -> bytes:
    words = format.ended([command.called or command.argv[0], *command.argv[1:]])
    return format.item(kind, command.argv[0], format.text(words))


def _count(store: Store, amounts: dict[str, int]) -> bytes:
    path, in_order = stats.prepare_for_launcher(store, amounts)
    return format.item("c", path, format.text(format.number(*in_order)))


#: The recorder of this process's one call.
current = Recorder()


def begin(path: str, argv: Sequence[str]) -> None:
    global current
    current = Recorder(path if witness.sees_all() else "", argv)
    current.watch()
