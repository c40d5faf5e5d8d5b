"""Notes every file and variable that Python consults, so that the launcher can tell when its answer would be the same.

It stands in for the functions of `os` that all such questions pass through. A list kept by hand would go wrong
with the first new question that someone forgot to add to it.
"""

from __future__ import annotations

import builtins
import os
import stat
import time
from collections.abc import Callable, Iterable
from typing import Any

from crosstool_shim.replay_records import format
from crosstool_shim.system import files

_stat, _lstat, _access, _listdir, _open = os.stat, os.lstat, os.access, os.listdir, builtins.open
_variable = type(os.environ).__getitem__
#: Neither can change a hit, and a record must hold no credentials.
_IRRELEVANT = ("TMPDIR", "SHIM_REMOTE_")
_BOOT = "/proc/sys/kernel/random/boot_id"
_WHOLE_SECOND_SLACK_NS = 2 * 10**9


class Witness:
    def __init__(self) -> None:
        #: Each question, as a letter and a subject, and its answer as a check's fields.
        self.answers: dict[tuple[str, str], bytes] = {}
        #: Answers that might differ next time with no sign of it.
        self.unsure: set[str] = set()
        self._now = 0

    def start(self) -> None:
        self._now = time.clock_gettime_ns(files.FILE_CLOCK)
        stand_ins = (self._status(_stat, "ST"), self._status(_lstat, "LY"), self._access, self._listdir, self._open)
        _install(*stand_ins, lambda environ, name: self._variable(environ, name))

    def stop(self) -> None:
        _install(_stat, _lstat, _access, _listdir, _open, _variable)

    def _note(self, kind: str, subject: str, answer: bytes) -> None:
        if self.answers.setdefault((kind, subject), answer) != answer:
            self.unsure.add(subject)

    def _stamp(self, kind: str, path: str, status: os.stat_result) -> None:
        if self._is_settled(status) and abs(status.st_mtime_ns) < 1 << 63:
            self._note(kind, path, format.stamp(status))
        else:
            self.unsure.add(path)

    def _is_settled(self, status: os.stat_result) -> bool:
        """A file that changed in this tick of the clock could change again and keep its stamp."""
        return status.st_ctime_ns + (0 if status.st_ctime_ns % 10**9 else _WHOLE_SECOND_SLACK_NS) < self._now

    def _status(self, ask: Callable[..., os.stat_result], kinds: str) -> Callable[..., os.stat_result]:
        def watched(path: Any, **options: Any) -> os.stat_result:
            if options or not isinstance(path, str):
                return ask(path, **options)
            try:
                status = ask(path)
            except OSError:
                self._note(kinds[1], path, format.number(0))
                raise
            if stat.S_ISREG(status.st_mode) or (stat.S_ISLNK(status.st_mode) and not path.startswith("/proc/")):
                self._stamp(kinds[0], path, status)
            else:
                self._note(kinds[1], path, format.number(stat.S_IFMT(status.st_mode)))
            return status

        return watched

    def _access(self, path: Any, mode: int, *, follow_symlinks: bool = True) -> bool:
        answer = _access(path, mode, follow_symlinks=follow_symlinks)
        if follow_symlinks:
            self._note(f"A{mode}", os.fspath(path), format.number(mode, answer))
        else:
            os.path.lexists(path)
        return answer

    def _listdir(self, path: Any = ".") -> Any:
        if os.path.isdir(path):
            self._stamp("S", os.fspath(path), _stat(path))
        return _listdir(path)

    def _open(self, path: Any, *words: Any, **options: Any) -> Any:
        if path == "/proc/cpuinfo":
            self._note("H", _BOOT, format.text(_boot()))
        elif (
            isinstance(path, str)
            and os.path.exists(path)
            and (path.startswith(("/proc/", "/sys/")) or not os.path.isfile(path))
        ):
            self.unsure.add(path)
        return _open(path, *words, **options)

    def _variable(self, environ: Any, name: Any) -> Any:
        if isinstance(name, str) and not name.startswith(_IRRELEVANT):
            value = os.environb.get(os.fsencode(name))
            self._note("U" if value is None else "V", name, b"" if value is None else format.text(value))
        return _variable(environ, name)

    def lacks(self, folder: str, paths: Iterable[str]) -> list[str]:
        """Notes in one check the paths whose first part is not in the folder, and returns the others."""
        if not os.path.isdir(folder):
            return []
        try:
            status, present = _stat(folder), {name.lower() for name in _listdir(folder)} | {"", ".", ".."}
        except OSError:
            return list(paths)
        firsts = {path: path.partition("/")[0] for path in paths}
        absent = {first for first in firsts.values() if first.lower() not in present}
        stamp = format.stamp(status) if self._is_settled(status) else format.number(0, 0, 0, 0)
        self.answers["D", folder] = stamp + format.text(format.ended(sorted(absent)))
        return [path for path, first in firsts.items() if first not in absent]

    def take_stamp(self, path: str) -> bytes:
        """Leaves a file to a weaker check. Returns its stamp as it was read, or one that no file has."""
        stamp = self.answers.pop(("S", path), None)
        sure = path not in self.unsure
        self.unsure.discard(path)
        return stamp if stamp and sure else format.number(0, 0, 0, 0)

    def saw_terminal(self) -> None:
        self._note("W", "", format.number(1 + os.get_terminal_size(2).columns if os.isatty(2) else 0))


def sees_all() -> bool:
    """False under a Python that answers these in C, past the stand-ins."""
    asking = (os.path.exists, os.path.lexists, os.path.isfile, os.path.isdir, os.path.islink, os.path.realpath)
    return all(hasattr(function, "__code__") for function in asking)


def _boot() -> bytes:
    """The CPU stays the same until the machine is started again."""
    with _open(_BOOT, "rb") as file:
        return file.read()


def _install(*functions: Any) -> None:
    os.stat, os.lstat, os.access, os.listdir, builtins.open, type(os.environ).__getitem__ = functions  # type: ignore[method-assign]
