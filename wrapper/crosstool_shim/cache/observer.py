"""The present value of each kind of condition."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable

from crosstool_shim import conditions
from crosstool_shim.places import Places
from crosstool_shim.replay_records import recorder
from crosstool_shim.storage.memo import Memo
from crosstool_shim.system import files
from crosstool_shim.toolchain import machine, programs

ABSENT = "absent"
#: A file this large has its digest kept on disk.
LARGE_BYTES = 1 << 20
#: Below this many names, asking for each is cheaper than listing the folder.
_WORTH_LISTING = 12
_SETTLED_NS = 3 * 10**9
_DIAGNOSTIC_VARIABLES = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "GCC_COLORS", "GCC_URLS", "TERM_URLS")
_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "COLUMNS")


class Observer:
    """Remembers what it sees, so make a new one after anything may have changed."""

    def __init__(self, places: Places, memo: Memo, output: str, preprocessed_digest: Callable[[], str]) -> None:
        self.places = places
        self._memo = memo
        self._output = output
        self._preprocessed_digest = preprocessed_digest
        self._seen: dict[tuple[str, str], str] = {}

    def holds(self, kind: str, subject: str, value: str, stamp: str) -> bool:
        if stamp and files.stamp(self.places.local(subject)) == stamp:
            return True
        return self.value(kind, subject) == value

    def possibly_in(self, folder: str, paths: list[str]) -> list[str]:
        """Leaves out those whose first part is not in the folder."""
        if recorder.current.is_watching:
            return recorder.current.witness.lacks(folder, paths)
        present = files.names_in(folder) if len(paths) >= _WORTH_LISTING else None
        return paths if present is None else [path for path in paths if path.partition("/")[0].lower() in present]

    def value(self, kind: str, subject: str) -> str:
        if (kind, subject) not in self._seen:
            self._seen[kind, subject] = self._observe(kind, subject)
        return self._seen[kind, subject]

    def _observe(self, kind: str, subject: str) -> str:
        places = self.places
        path = places.local(subject)
        match kind:
            case conditions.FILE | conditions.TOOL:
                return self._content(path)
            case conditions.EXISTS:
                return "present" if os.access(path, os.F_OK) else ABSENT
            case conditions.LEADS:
                return places.portable(os.path.realpath(path))
            case conditions.LISTING:
                return files.digest_text(*files.listing(path))
            case conditions.PROGRAM:
                found = programs.on_path(subject)
                return places.portable(os.path.realpath(found)) if found else ABSENT
            case conditions.LIBRARY:
                folders = os.environ["LD_LIBRARY_PATH"].split(":") if os.environ.get("LD_LIBRARY_PATH") else []
                paths = (os.path.join(folder, subject) for folder in folders)
                return next((self._content(each) for each in paths if os.path.isfile(each)), ABSENT)
            case conditions.VARIABLE:
                # A script may read a secret, so only a digest is kept.
                return files.digest_text(os.environ[subject]) if subject in os.environ else ABSENT
            case conditions.PLACE:
                return f"{places.cwd}\0{places.logical_cwd}" if subject == conditions.CWD else path
            case conditions.IDENTITY:
                return places.identity(self._output if subject == conditions.OUTPUT else path)
            case conditions.CPU:
                return machine.cpu()
            case conditions.DATE:
                recorder.current.witness.unsure.add(kind)
                return time.strftime("%Y-%m-%d")
            case conditions.TERMINAL:
                recorder.current.witness.saw_terminal()
                return _terminal()
            case conditions.PREPROCESSED:
                recorder.current.give_up()
                return self._preprocessed_digest()
        return "a kind that a newer release wrote"

    def _content(self, path: str) -> str:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                return ABSENT
            if status.st_size < LARGE_BYTES or time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
                return files.digest_file(path)
            question = ["digest", os.path.realpath(path)]
            return self._memo.remember(question, lambda: (files.digest_file(path), ()), files.stamp_of(status))
        except OSError:
            return ABSENT


def _terminal() -> str:
    names = (*_DIAGNOSTIC_VARIABLES, "NO_COLOR", "GCC_EXTRA_DIAGNOSTIC_OUTPUT")
    if not os.isatty(2):
        return files.digest_text(*(os.environ.get(name, "-") for name in names))
    width = str(os.get_terminal_size(2).columns)
    return files.digest_text(width, *(os.environ.get(name, "-") for name in (*names, *_TERMINAL_VARIABLES)))
