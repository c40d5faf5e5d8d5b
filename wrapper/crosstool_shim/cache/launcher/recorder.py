"""Writes a replay as the launcher's record, with a check of all that the call has read."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence

from crosstool_shim.cache.launcher import format
from crosstool_shim.cache.launcher.audit import Audit
from crosstool_shim.util import execroot, own_code
from crosstool_shim.util import system as interface
from crosstool_shim.util.startup.hints import TYPE_CHECKING, Any
from crosstool_shim.util.system import System

if TYPE_CHECKING:
    from crosstool_shim.cache.launcher.replays import Replay
    from crosstool_shim.cache.local.store import Store

_STAMPS = (interface.STAMP, interface.LINK_STAMP)
_ON_CONTENTS = (interface.STAMP, interface.WITHOUT, interface.STARTS)


class Recorder:
    def __init__(self, path: str = "", argv: Sequence[str] = ()) -> None:
        """With no path, it does nothing."""
        self._path = path
        self._argv = argv
        self._code = own_code.statuses() if path else {}
        self._audit = Audit() if path else None
        #: The starts of paths that hold no input: those of the lock folder and the scratch folder.
        self.exempt: tuple[str, ...] = (interface.BOOT, interface.CPU_INFO)

    @property
    def is_on(self) -> bool:
        return bool(self._path)

    def end_planning(self) -> None:
        """What is read from now on decides nothing, unless it goes through a `System`."""
        if self._audit:
            self._audit.is_on = False

    def resume_planning(self) -> None:
        if self._audit:
            self._audit.is_on = True

    def keep(self, replay: Replay | None, store: Store, planning: System) -> None:
        """With no replay, an earlier call's record goes."""
        self.end_planning()
        name = os.path.basename(self._path)
        # A settings file may have moved the cache to where the launcher does not look.
        if not self.is_on or os.path.abspath(self._path) != store.path(name):
            return
        try:
            if record := replay and self._record_of(replay, store, [planning, *replay.reads]):
                store.put(name, record)
            else:
                store.remove(name)
        except OSError:
            pass  # With no record, the next call starts Python too.

    def _record_of(self, replay: Replay, store: Store, reads: Sequence[System]) -> bytes | None:
        """None if the call rests on something that the launcher can't check."""
        written = {spell(path) for path in replay.outputs for spell in (str, os.path.abspath, os.path.realpath)}

        def matters(subject: str) -> bool:
            return subject not in written and not subject.startswith(store.folder)

        if any(matters(subject) for each in reads for subject in each.unsure):
            return None
        answers = [(*question, answer) for each in reads for question, answer in each.answers.items()]
        if any(map(matters, self._unrecorded({subject for kind, subject, _ in answers if kind in _ON_CONTENTS}))):
            return None
        code = {**self._code, sys.executable: os.stat(sys.executable)}
        answers[:0] = [(interface.STAMP, path, interface.stamp_of(status)) for path, status in code.items()]
        answers = [answer for answer in answers if matters(answer[1])]
        folder = os.getcwd()
        sandbox = execroot.sandbox_of(folder) if replay.fits_any_sandbox else ""
        sandbox = "" if any(sandbox in word for word in self._argv) else sandbox
        checks = _checks(answers, sandbox)
        if sandbox and os.fsencode(sandbox) in checks:
            checks = _checks(answers, "")
        elif sandbox:
            folder = execroot.any_sandbox(folder)
        used = format.item("u", store.path(os.path.basename(self._path)), format.text(""))
        call = format.text(format.ended([folder, *self._argv]))
        return b"".join([call, checks, used, *replay.items, format.END])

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
