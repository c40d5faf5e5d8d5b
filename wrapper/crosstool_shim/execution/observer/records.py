"""The records of a log, as what each process did."""

from __future__ import annotations

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from crosstool_shim.execution.observer import ignored
from crosstool_shim.util import files
from crosstool_shim.util.startup.tuples import NamedTuple

# The kinds of record, as log.h has them. A path follows each, unless something else is said.
STARTED = "S"  # the program, as it was named
ARGUMENT = "a"  # a word of its command
LIBRARY_PATH = "l"  # its LD_LIBRARY_PATH
PROGRAM = "P"
EXPECTED = "X"  # a program that is about to start
NOT_STARTED = "x"  # one that did not after all
LOADED = "L"
SOUGHT_LIBRARY = "o"  # a name
READ = "R"
STATUS = "s"
TESTED = "t"  # only its type or its permissions were asked for
ABSENT = "N"
LINK = "k"  # it was asked whether it is a symbolic link
RESOLVED = "r"
LISTED = "d"
CREATED = "W"
UPDATED = "U"  # appended to, or changed in place
REMOVED = "D"
GETENV = "V"  # a name
CALENDAR = "C"  # seconds that were turned into a date
SOCKET = "O"  # the function that reached for a peer
UNSEEN = "?"  # the function whose work can't be followed

_WITH_STATUS = frozenset((PROGRAM, LOADED, READ, STATUS, LISTED, UPDATED))
WRITING = frozenset((CREATED, UPDATED, REMOVED))
_IN_ORDER = frozenset((ARGUMENT, EXPECTED, NOT_STARTED, CREATED, REMOVED, *_WITH_STATUS))


class Status(NamedTuple):
    """Of a file, at the moment when a tool used it."""

    mode: int  # 0 if it was absent
    stamp: str
    checksum: int  # Adler-32, where the stamp may not show a change; otherwise 0


class Process:
    """With those that it forked, until they start a program."""

    def __init__(self) -> None:
        self.words: list[str] = []
        #: The subjects of each kind of record but ABSENT, in dicts to keep their order.
        self.did: defaultdict[str, dict[str, None]] = defaultdict(dict)
        #: As `by_folder` gives them. Each header may be sought in each of hundreds of folders.
        self.absent: dict[str, list[str]] = {}

    @property
    def program(self) -> str:
        return next(iter(self.did[PROGRAM]), "")

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    @property
    def is_ignored(self) -> bool:
        return ignored.is_ignored(ignored.Subject.PROGRAM, self.name)

    def absent_paths(self) -> Iterator[str]:
        return (start + name for start, names in self.absent.items() for name in names)

    def found_absent(self, path: str) -> bool:
        start, slash, name = path.rpartition("/")
        return name in self.absent.get(start + slash, ())


def by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    """The names, by what stands before them. A key is empty, or ends in a slash."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        end = path.rfind("/") + 1
        names[path[:end]].append(path[end:])
    return names


class ProcessTree:
    def __init__(self, records: Iterable[str], first_program: str) -> None:
        self._processes: defaultdict[str, Process] = defaultdict(Process)
        #: As each file was when it was first used.
        self.statuses: dict[str, Status] = {}
        #: Each use of a file that may be the tools' own, in order: the kind of record, the path and the mode.
        self.history: list[tuple[str, str, int]] = []
        self._expected = Counter([first_program])
        # There may be a million of these, so the loop does the least that it can for each.
        absent: defaultdict[str, list[str]] = defaultdict(list)
        for record in records:
            if (kind := record[0]) == ABSENT:
                start, _, name = record.rpartition("/")
                absent[start].append(name)
            elif kind in _IN_ORDER:
                self._add(self._processes[record[1:5]], kind, record[5:])
            else:
                self._processes[record[1:5]].did[kind][record[5:]] = None
        for record in absent.pop("", ()):
            self._processes[record[1:5]].absent.setdefault("", []).append(record[5:])
        for start, names in absent.items():
            self._processes[start[1:5]].absent[f"{start[5:]}/"] = list(map(sys.intern, names))

    @property
    def processes(self) -> list[Process]:
        return list(self._processes.values())

    def _add(self, process: Process, kind: str, subject: str) -> None:
        if kind == ARGUMENT:
            process.words.append(subject)
        elif kind in (EXPECTED, NOT_STARTED):
            self._expected[subject] += 1 if kind == EXPECTED else -1
            process.did[kind][subject] = None
        elif kind not in WRITING or not process.is_ignored:
            mode = 0
            if kind in _WITH_STATUS:
                octal, stamp, checksum, subject = subject.split(" ", 3)
                mode = int(octal, 8)
                first = self.statuses.get(subject)
                if first is None or (checksum != "0" and first.stamp == stamp and not first.checksum):
                    self.statuses[subject] = Status(mode, stamp, int(checksum, 16))
            self.history.append((kind, subject, mode))
            process.did[kind][subject] = None

    def escaped(self) -> list[str]:
        """The programs that were started and never reported, then those that reported and that no one announced."""
        started = Counter(name for process in self.processes for name in process.did[STARTED])
        silent, unannounced = self._expected - started, started - self._expected
        for path in list(silent):
            # A script with no `#!` line is handed to the shell inside libc.
            if files.head(path, 4) != b"\x7fELF" and any(
                each.words[:2] == ["/bin/sh", path] for each in self.processes
            ):
                unannounced -= Counter({"/bin/sh": silent.pop(path)})
        return [*silent, *unannounced]
