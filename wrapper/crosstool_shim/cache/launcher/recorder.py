"""Writes the record of a call that came through the launcher, if the launcher can stand in for Python next time."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence

from crosstool_shim.cache.launcher import format
from crosstool_shim.cache.launcher.audit import Audit
from crosstool_shim.cache.local import journal, stats
from crosstool_shim.model.statistics import Outcome
from crosstool_shim.util import environment, execroot, files, own_code
from crosstool_shim.util import system as interface
from crosstool_shim.util.startup.hints import TYPE_CHECKING, Any
from crosstool_shim.util.system import System

if TYPE_CHECKING:
    from crosstool_shim.cache.local.store import Store
    from crosstool_shim.cache.replay import Delivery
    from crosstool_shim.model.command import Command
    from crosstool_shim.model.plan import Step

_SEAL_BYTES = 24
_STAMPS = (interface.STAMP, interface.LINK_STAMP)
_ON_CONTENTS = (interface.STAMP, interface.WITHOUT, interface.STARTS)


class Recorder:
    def __init__(self, path: str = "", argv: Sequence[str] = ()) -> None:
        """With no path, it does nothing."""
        self._path = path
        self._argv = argv
        self._code = own_code.statuses() if path else {}
        self._audit = Audit() if path else None
        #: Each is asked once the outputs are in place, and may forbid a record.
        self.vetoes: list[Callable[[], bool]] = []
        self._checks: list[bytes] = []
        self._empty_folder = ""
        #: The starts of paths that hold no input: those of the lock folder and the scratch folder.
        self.exempt: tuple[str, ...] = (interface.BOOT, interface.CPU_INFO)
        #: What tells generators that the step is running: a folder, and the line for a lock file in it.
        self.lock_file = ("", "")
        #: What the journal says of the step, whatever its outcome.
        self.journal_fields: dict[str, object] = {}

    @property
    def is_on(self) -> bool:
        return bool(self._path)

    def end_planning(self) -> None:
        """What is read from now on decides nothing, unless it goes through a `System`."""
        if self._audit:
            self._audit.is_on = False

    def resume_planning(self) -> None:
        if self._audit and self._path:
            self._audit.is_on = True

    def give_up(self) -> None:
        """For a call that does more than a record can."""
        self.end_planning()
        self._path = ""

    def forget(self) -> None:
        files.remove(self._path)
        self.give_up()

    def needs_empty(self, folder: str) -> None:
        self._checks.append(format.item("E", folder))
        self._empty_folder = folder

    def write_hit(
        self,
        store: Store,
        reads: Sequence[System],
        delivery: Delivery,
        names: list[str],
        history: tuple[str, bytes],
        saved_ms: int,
        decided_by: Sequence[str],
    ) -> None:
        """`names` are its index and its entry. `history` is the file that tells `shim why` of a hit.

        `decided_by` are the texts that the hit was chosen by: its commands, key fields and dependencies' values.
        """
        self.end_planning()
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
        actions.append(
            format.item("w" if delivery.prints_result else "p", delivery.stdout, format.text(delivery.stderr))
        )
        delivered = b"".join(actions)
        actions.append(format.item("k", store.path(history[0]), format.text(store.sealed(*history))))
        used = [*names, *(blob for _, blob, _ in delivery.outputs if blob)]
        actions += [format.item("u", store.path(name), format.text("")) for name in used]
        actions.append(_journal(store, {**self.journal_fields, "outcome": Outcome.HIT, "saved_ms": saved_ms}))
        actions.append(_count(store, {Outcome.HIT: 1, stats.SAVED_MS: saved_ms}))
        sandbox = execroot.sandbox_of(os.getcwd())
        is_tied = any(sandbox in text for text in (*decided_by, *self._argv)) or os.fsencode(sandbox) in delivered
        self._write(store, reads, [*checks, *actions], outputs, "" if is_tied else sandbox)

    def write_hand_over(self, store: Store, reads: Sequence[System], command: Command) -> None:
        self.end_planning()
        added = {environment.ACTIVE: command.argv[0], **command.env}
        # A record holds no value of the caller's.
        is_ours = not command.env or (
            command.compilers and not environment.others_preloaded(added.get("LD_PRELOAD", ""))
        )
        if is_ours and not environment.assigned:
            counted = [] if command.compilers else [_count(store, {f"{Outcome.UNCACHED}.probe": 1})]
            assignments = format.text(format.ended(f"{name}={value}" for name, value in added.items()))
            self._write(store, reads, [*counted, _start("x", command) + assignments], [])

    def write_run(self, store: Store, reads: Sequence[System], step: Step, reason: str, history: str) -> None:
        """For an uncached step. `history` is its file for `shim why`."""
        if environment.assigned:
            return
        output = next(iter(step.outputs.values()), "")
        around = map(format.text, (output, self._empty_folder, *self.lock_file))
        actions = [_start("q" if step.may_fail else "r", step.commands[0]) + b"".join(around)]
        if history and (kept := store.get(history)):
            actions.append(format.item("k", store.path(history), format.text(store.sealed(history, kept))))
        actions.append(_journal(store, {**self.journal_fields, "outcome": Outcome.UNCACHED, "reason": reason}))
        actions.append(_count(store, {f"{Outcome.UNCACHED}.{reason}": 1}))
        self._write(store, reads, actions, [output] if output else [])

    def _write(
        self, store: Store, reads: Sequence[System], rest: list[bytes], outputs: list[str], sandbox: str = ""
    ) -> None:
        """With `sandbox`, the record is for any of Bazel's sandboxes, unless an answer holds this one's path."""
        name = os.path.basename(self._path)
        # A settings file may have moved the cache to where the launcher does not look.
        if not self.is_on or os.path.abspath(self._path) != store.path(name):
            return
        written = {spell(path) for path in outputs for spell in (str, os.path.abspath, os.path.realpath)}

        def matters(subject: str) -> bool:
            return subject not in written and not subject.startswith(store.folder)

        if any(matters(subject) for each in reads for subject in each.unsure) or any(veto() for veto in self.vetoes):
            return
        answers = [(*question, answer) for each in reads for question, answer in each.answers.items()]
        if any(map(matters, self._unrecorded({subject for kind, subject, _ in answers if kind in _ON_CONTENTS}))):
            return
        code = {**self._code, sys.executable: os.stat(sys.executable)}
        answers[:0] = [(interface.STAMP, path, interface.stamp_of(status)) for path, status in code.items()]
        answers = [answer for answer in answers if matters(answer[1])]
        folder, checks = os.getcwd(), _checks(answers, sandbox)
        if sandbox and os.fsencode(sandbox) in checks:
            checks = _checks(answers, "")
        elif sandbox:
            folder = execroot.any_sandbox(folder)
        used = format.item("u", store.path(name), format.text(""))
        call = format.text(format.ended([folder, *self._argv]))
        store.put(name, b"".join([call, *self._checks, checks, used, *rest, format.END]))

    def _unrecorded(self, subjects: set[str]) -> list[str]:
        """What planning read past `System`."""
        opened = self._audit.paths - subjects if self._audit else ()
        return [path for path in opened if not path.startswith(self.exempt)]


def _checks(answers: Sequence[tuple[str, str, tuple[Any, ...]]], sandbox: str) -> bytes:
    """Paths in `sandbox` are named from the working folder, which is two levels below it."""
    if sandbox:
        own = re.compile(rf"(?<![^\0]){re.escape(sandbox)}(?![^/\0])")
        answers = [(kind, own.sub("../..", subject), answer) for kind, subject, answer in answers]
    stamps = [(subject, kind, answer) for kind, subject, answer in answers if kind in _STAMPS]
    stamps.sort(key=lambda stamp: stamp[0].rpartition("/"))
    checks = [format.check(*answer) for answer in answers if answer[0] not in _STAMPS]
    return b"".join(dict.fromkeys([*checks, *(format.stamp_check(kind, path, stamp) for path, kind, stamp in stamps)]))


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
