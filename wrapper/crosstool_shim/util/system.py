"""The one way in which planning and a lookup read files and variables.

Each answer is noted, so that the launcher can tell when Python would decide the same again. A module on that path
reads nothing by itself: a test checks the code, and `cache.launcher.audit` checks each call.
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Sequence

from crosstool_shim.util import environment, files
from crosstool_shim.util.execroot import BAZEL_PWD
from crosstool_shim.util.file_clock import FileClock
from crosstool_shim.util.startup.hints import Any, BinaryIO

#: The kinds of question. Each is one of the launcher's checks, which `cache.launcher.format` describes.
STAMP, LINK_STAMP, LINK_TEXT, TYPE, LINK_TYPE, ACCESS, SAME = "S", "L", "K", "T", "Y", "A", "I"
LACKS, WITHOUT, UNSET, VALUE, TERMINAL, STARTS = "D", "N", "U", "V", "W", "H"

CPU_INFO = "/proc/cpuinfo"
BOOT = "/proc/sys/kernel/random/boot_id"
_NO_STAMP = (0, 0, 0, 0)
_MAX_LINKS = 40
#: To look one name up takes about as long as to list this much of a folder.
_BYTES_PER_LOOKUP = 256


class System:
    def __init__(self, clock: FileClock | None = None) -> None:
        #: A question's kind and subject, and the numbers and texts of its answer.
        self.answers: dict[tuple[str, str], tuple[Any, ...]] = {}
        #: The subjects whose answers may differ next time with no sign of it.
        self.unsure: set[str] = set()
        self.clock = clock or FileClock()

    def copy(self) -> System:
        other = System(self.clock)
        other.answers, other.unsure = dict(self.answers), set(self.unsure)
        return other

    # Variables and the terminal.

    def getenv(self, name: str) -> str | None:
        value = os.environ.get(name)
        if name not in environment.assigned:
            self._note(UNSET, name) if value is None else self._note(VALUE, name, value)
        return value

    def take_variable(self, name: str) -> str:
        """One that is meant for the shim alone. The launcher keeps it from tools too."""
        value = self.variable(name)
        os.environ.pop(name, None)
        return value

    def unnoted_variable(self, name: str) -> str:
        """For a value that can't change what the launcher would do."""
        return os.environ.get(name, "")

    def setenv(self, name: str, value: str) -> None:
        """For this process and its tools. What is noted is the caller's value."""
        self.getenv(name)
        environment.assigned.add(name)
        os.environ[name] = value

    def unsetenv(self, name: str) -> None:
        self.setenv(name, "")
        del os.environ[name]

    def variable(self, name: str, default: str = "") -> str:
        value = self.getenv(name)
        return default if value is None else value

    def switched_on(self, name: str) -> bool:
        return environment.is_on(self.variable(name))

    def active_compilers(self) -> list[str]:
        return environment.compilers_in(self.variable(environment.ACTIVE))

    def is_under_run(self) -> bool:
        """Whether `shim run` started the build."""
        return bool(self.variable(environment.RUN))

    def terminal_columns(self) -> int | None:
        """Of standard error. None if that is no terminal."""
        columns = os.get_terminal_size(2).columns if os.isatty(2) else None
        self._note(TERMINAL, "", 0 if columns is None else 1 + columns)
        return columns

    # What stands at a path.

    def file_type(self, path: str, *, follow: bool = True) -> int:
        """One of `stat.S_IF*`, or 0."""
        status = _status(path, follow)
        found = stat.S_IFMT(status.st_mode) if status else 0
        self._note(TYPE if follow else LINK_TYPE, path, found)
        return found

    def exists(self, path: str) -> bool:
        return bool(self.file_type(path))

    def lexists(self, path: str) -> bool:
        return bool(self.file_type(path, follow=False))

    def is_file(self, path: str) -> bool:
        return self.file_type(path) == stat.S_IFREG

    def is_folder(self, path: str) -> bool:
        return self.file_type(path) == stat.S_IFDIR

    def is_special(self, path: str) -> bool:
        """Whether something other than a regular file stands there, so that replacing it would destroy it."""
        return self.file_type(path, follow=False) not in (0, stat.S_IFREG)

    def is_executable(self, path: str) -> bool:
        allowed = os.access(path, os.X_OK)
        self._note(ACCESS, path, os.X_OK, allowed)
        return allowed and self.is_file(path)

    def status(self, path: str, *, follow: bool = True) -> os.stat_result | None:
        status = _status(path, follow)
        # The stamp of a link in /proc says nothing of where it leads.
        if status and (stat.S_ISREG(status.st_mode) or (stat.S_ISLNK(status.st_mode) and path[:6] != "/proc/")):
            self._note_stamp(STAMP if follow else LINK_STAMP, path, status)
        else:
            self._note(TYPE if follow else LINK_TYPE, path, stat.S_IFMT(status.st_mode) if status else 0)
        return status

    def stamp(self, path: str) -> str:
        status = _status(path, True)
        if status:
            self._note_stamp(STAMP, path, status)
        else:
            self._note(TYPE, path, 0)
        return files.stamp_of(status) if status else "absent"

    def stamps(self) -> dict[str, str]:
        """Of each file that was looked at, from before it was read."""
        noted = ((path, answer) for (kind, path), answer in self.answers.items() if kind in (STAMP, LINK_STAMP))
        return {path: ":".join(map(str, answer)) for path, answer in noted}

    def same_files(self, paths: Sequence[str]) -> list[int]:
        """For each path, a number that it shares with those that lead to the same file. They count up from 0."""
        statuses = (_status(path, True) for path in paths)
        files_seen: dict[tuple[int, int] | None, int] = {}
        numbers = [files_seen.setdefault(each and (each.st_dev, each.st_ino), len(files_seen)) for each in statuses]
        self._note(SAME, "".join(path + "\0" for path in paths), *numbers)
        return numbers

    def read_link(self, path: str) -> str | None:
        """None for what is no symbolic link."""
        if self.file_type(path, follow=False) != stat.S_IFLNK:
            return None
        try:
            text = os.readlink(path)
        except OSError:
            self.unsure.add(path)
            return None
        if not path.startswith("/proc/"):  # Those lead elsewhere for each process.
            self._note(LINK_TEXT, path, text)
        return text

    def real_path(self, path: str) -> str:
        """As `os.path.realpath`. The working folder is part of every record's name."""
        done = "" if path.startswith("/") else os.getcwd().rstrip("/")
        pending, links = path.split("/")[::-1], 0
        while pending:
            name = pending.pop()
            if name == "..":
                done = done.rpartition("/")[0]
            elif name not in ("", "."):
                target = self.read_link(f"{done}/{name}") if links < _MAX_LINKS else None
                if target is None:
                    done += f"/{name}"
                else:
                    done, links = "" if target.startswith("/") else done, links + 1
                    pending += target.split("/")[::-1]
        return done or "/"

    # Contents.

    def open(self, path: str) -> BinaryIO:
        """Raises OSError."""
        status = self.status(path)
        if status is None:
            os.stat(path)  # This raises the error that the caller should see.
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        if path == CPU_INFO:
            # The CPU stays the same until the machine is started again.
            del self.answers[STAMP, path]
            self._note(STARTS, BOOT, files.read(BOOT))
            self._note(TYPE, path, stat.S_IFREG)
        elif path.startswith(("/proc/", "/sys/")) or not stat.S_ISREG(status.st_mode):
            self.unsure.add(path)
        return open(path, "rb")

    def head(self, path: str, size: int) -> bytes:
        """Nothing if it can't be read, or is a device or a pipe, which may never end."""
        status = self.status(path)
        if not (status and stat.S_ISREG(status.st_mode)):
            return b""
        try:
            with self.open(path) as file:
                return file.read(size)
        except OSError:
            return b""

    def read_text(self, path: str) -> str:
        """Nothing if it can't be read."""
        return os.fsdecode(self.head(path, -1))

    def read_whole(self, path: str) -> bytes:
        """For a file that is often written again with the same text, which is noted in place of its stamp."""
        data = files.read(path)
        self._note(STARTS, path, data)
        return data

    def lasting_name(self, path: str) -> str:
        """A path that means the same in a later call. Under Bazel that is a relative one."""
        return path if self.variable("PWD") == BAZEL_PWD else os.path.abspath(path)

    def digest(self, path: str) -> str:
        """Raises OSError."""
        with self.open(path) as file:
            return files.digest_stream(file)

    def listing(self, folder: str) -> list[str]:
        return [] if self.stamp(folder or ".") == "absent" else files.listing(folder)

    def possibly_in(self, folder: str, paths: Sequence[str]) -> list[str]:
        """Leaves out the paths whose first part is not in the folder, at the cost of one check for them all."""
        status = _status(folder, True)
        if not (status and stat.S_ISDIR(status.st_mode)):
            self.file_type(folder)
            return []
        try:
            # Case is folded for the file systems that ignore it.
            present = {"", ".", "..", *map(str.lower, _names_in(folder, status, paths))}
        except OSError:
            return list(paths)  # It can be entered, and not listed.
        # There may be tens of thousands, so the usual case is told without a loop.
        joined = "\0".join(paths)
        folded = joined.lower()
        if "/" not in joined and present.isdisjoint(paths if folded == joined else folded.split("\0")):
            absent, possible = set(paths), []
        else:
            firsts = {path: path.partition("/")[0] for path in paths}
            absent = {first for first in firsts.values() if first.lower() not in present}
            possible = [path for path, first in firsts.items() if first not in absent]
        known = self.answers.get((LACKS, folder), (*_NO_STAMP, ()))[-1]
        stamp = stamp_of(status) if self.clock.is_settled(folder, status) and not known else _NO_STAMP
        self.answers[LACKS, folder] = (*stamp, absent.union(known) if known else absent)
        return possible

    # What the launcher can't check, or need not check in full.

    def depends_on_more(self, what: str) -> None:
        """For an answer that no file or variable vouches for, such as the date."""
        self.unsure.add(what)

    def matters_only_for(self, path: str, start: bytes, marks: Sequence[bytes]) -> None:
        """The answers hold for any content of this file that keeps its start and has none of the marks."""
        stamp = self.answers.pop((STAMP, path), None)
        self.answers[WITHOUT, path] = (*(stamp if stamp and path not in self.unsure else _NO_STAMP), start, marks)
        self.unsure.discard(path)

    def rests_on(self, other: System) -> None:
        """Takes over its answers."""
        for (kind, subject), answer in other.answers.items():
            self._note(kind, subject, *answer)
        self.unsure |= other.unsure

    def _note(self, kind: str, subject: str, *answer: Any) -> None:
        if self.answers.setdefault((kind, subject), answer) != answer:
            self.unsure.add(subject)

    def _note_stamp(self, kind: str, path: str, status: os.stat_result) -> None:
        is_new = (kind, path) not in self.answers
        self._note(kind, path, *stamp_of(status))
        if is_new and (not self.clock.is_settled(path, status) or abs(status.st_mtime_ns) >> 63):
            self.unsure.add(path)


def _names_in(folder: str, status: os.stat_result, paths: Sequence[str]) -> list[str]:
    """At least those that one of `paths` starts with. Raises OSError."""
    if len(paths) * _BYTES_PER_LOOKUP > status.st_size:
        return os.listdir(folder)
    present = []
    for name in {path.partition("/")[0] for path in paths}:
        try:
            os.lstat(f"{folder}/{name}")
        except FileNotFoundError:
            continue
        present.append(name)
    return present


def _status(path: str, follow: bool) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow)
    except (OSError, ValueError):
        return None


def stamp_of(status: os.stat_result) -> tuple[int, int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
