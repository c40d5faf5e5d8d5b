"""The present value of each kind of condition."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Hashable, Iterable

from crosstool_shim import conditions
from crosstool_shim.places import Places
from crosstool_shim.storage.memo import Memo
from crosstool_shim.system import files
from crosstool_shim.system.interface import System
from crosstool_shim.toolchain import machine, programs
from crosstool_shim.tuples import NamedTuple

ABSENT = "absent"
#: A file this large has its digest kept on disk.
LARGE_BYTES = 1 << 20
_DIAGNOSTIC_VARIABLES = (
    *("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "GCC_COLORS", "GCC_URLS", "TERM_URLS"),
    *("NO_COLOR", "GCC_EXTRA_DIAGNOSTIC_OUTPUT"),
)
_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "COLUMNS", "NOCOLOR")


class Call(NamedTuple):
    """What conditions may ask of the command itself."""

    output: str = ""
    target: str = ""
    unit: Callable[[], str] = str


class Checker:
    """Remembers what it sees, so make a new one after anything may have changed."""

    def __init__(self, places: Places, memo: Memo, system: System, call: Call | None = None) -> None:
        self.places = places
        self.system = system
        self._memo = memo
        self._call = call or Call()
        self._seen: dict[tuple[str, str], str] = {}

    def holds(self, kind: str, subject: str, value: str, stamp: str) -> bool:
        if stamp:
            status = self.system.status(self.places.local(subject), follow=kind != conditions.UNLINKED)
            if status and files.stamp_of(status) == stamp:
                return True
        return self.value(kind, subject) == value

    def value(self, kind: str, subject: str) -> str:
        if (kind, subject) not in self._seen:
            self._seen[kind, subject] = self._of_path(kind, subject) or self._of_other(kind, subject)
        return self._seen[kind, subject]

    def _of_path(self, kind: str, subject: str) -> str:
        """Nothing for a kind whose subject is no path."""
        places, system = self.places, self.system
        path = places.local(subject)
        match kind:
            case conditions.FILE | conditions.TOOL:
                return self._content(path)
            case conditions.UNLINKED:
                return "a link" if system.read_link(path) else self._content(path)
            case conditions.TYPE:
                names = {0: ABSENT, stat.S_IFDIR: "a folder", stat.S_IFREG: "a file"}
                found = names.get(system.file_type(path), "a device or a pipe")
                return "a program" if found == "a file" and system.is_executable(path) else found
            case conditions.EXISTS:
                return "present" if system.exists(path) else ABSENT
            case conditions.MODIFIED:
                status = system.status(path)
                return str(status.st_mtime_ns) if status else ABSENT
            case conditions.LINK:
                text = system.read_link(path)
                return places.portable(text) if text else "no link" if system.lexists(path) else ABSENT
            case conditions.LEADS:
                return places.portable(system.real_path(path))
            case conditions.ALIASES:
                return self._aliases([places.local(each) for each in subject.split("\0")[:-1]])
            case conditions.LISTING:
                return files.digest_text(*system.listing(path))
            case conditions.MATCHES:
                folder, _, pattern = path.rpartition("/")
                return files.digest_text(
                    *(name for name in system.listing(folder or "/") if re.fullmatch(pattern, name))
                )
        return ""

    def _of_other(self, kind: str, subject: str) -> str:
        places, system = self.places, self.system
        match kind:
            case conditions.PROGRAM:
                found = programs.on_path(subject, system)
                return places.portable(system.real_path(found)) if found else ABSENT
            case conditions.LIBRARY:
                named = system.variable("LD_LIBRARY_PATH")
                paths = (os.path.join(folder, subject) for folder in (named.split(":") if named else ()))
                return next((self._content(each) for each in paths if system.is_file(each)), ABSENT)
            case conditions.VARIABLE:
                # A script may read a secret, so only a digest is kept.
                value = system.getenv(subject)
                return ABSENT if value is None else files.digest_text(value)
            case conditions.PLACE:
                return f"{places.cwd}\0{places.logical_cwd}" if subject == conditions.CWD else places.local(subject)
            case conditions.POSITION:
                return places.portable(places.cwd)
            case conditions.IDENTITY:
                return places.identity(self._call.output if subject == conditions.OUTPUT else places.local(subject))
            case conditions.NAME:
                return places.portable(self._call.output if subject == conditions.OUTPUT else self._call.target)
            case conditions.UNIT:
                return self._call.unit()
            case conditions.CPU:
                return machine.cpu(system)
            case conditions.GPU:
                return f"{machine.nvidia_gpus(places.local(subject), system)} {machine.amd_gpus(system)}"
            case conditions.HOST:
                system.depends_on_more(kind)
                return files.digest_text(*os.uname(), str(os.geteuid()))
            case conditions.DATE:
                system.depends_on_more(kind)
                return time.strftime("%Y-%m-%d")
            case conditions.TERMINAL:
                return self._terminal()
        return "a kind that another release wrote"

    def _content(self, path: str) -> str:
        status = self.system.status(path)
        if not (status and stat.S_ISREG(status.st_mode)):
            return ABSENT
        try:
            if not self.system.clock.is_settled(status):
                return self.system.digest(path)
            return self._memo.digest(path, status, on_disk=status.st_size >= LARGE_BYTES)
        except OSError:
            return ABSENT

    def _aliases(self, paths: list[str]) -> str:
        same = _classes(map(self.system.inode, paths))
        if not self.system.is_file(paths[0]):
            return same
        # gcc also takes two files for one if their text and their second are the same.
        statuses = map(self.system.status, paths)
        return f"{same} {_classes(status and int(status.st_mtime) for status in statuses)}"

    def _terminal(self) -> str:
        columns = self.system.terminal_columns()
        names = _DIAGNOSTIC_VARIABLES if columns is None else (*_DIAGNOSTIC_VARIABLES, *_TERMINAL_VARIABLES)
        values = [self.system.variable(name, "-") for name in names]
        return files.digest_text(*values) if columns is None else files.digest_text(str(columns), *values)


def _classes(items: Iterable[Hashable]) -> str:
    """For each item, the number of the first that equals it."""
    first: dict[Hashable, int] = {}
    return ",".join(str(first.setdefault(item, number)) for number, item in enumerate(items))
