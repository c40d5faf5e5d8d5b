"""The present value of each kind of dependency."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from crosstool_shim.cache import differences
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.model import dependencies
from crosstool_shim.model.base_dirs import BUILD, ROOT, BaseDirs, moved
from crosstool_shim.model.dependencies import ABSENT, Dependency
from crosstool_shim.model.entry import Difference, Entry
from crosstool_shim.util import files, machine, programs
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

#: A file this large has its digest kept on disk.
LARGE_BYTES = 1 << 20
_DIAGNOSTIC_VARIABLES = (
    *("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "GCC_COLORS", "GCC_URLS", "TERM_URLS"),
    *("NO_COLOR", "GCC_EXTRA_DIAGNOSTIC_OUTPUT"),
)
_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "COLUMNS", "NOCOLOR")


class OutputNames(NamedTuple):
    """The names in the command that a dependency may refer to."""

    output: str = ""
    target: str = ""
    unit: Callable[[], str] = str


class Checker:
    """Remembers what it sees, so make a new one after anything may have changed."""

    def __init__(self, base_dirs: BaseDirs, memo: Memo, system: System, names: OutputNames | None = None) -> None:
        self.base_dirs = base_dirs
        self.system = system
        self._memo = memo
        self._names = names or OutputNames()
        self._seen: dict[tuple[str, str], str] = {}

    def holds(self, entry: Entry) -> bool:
        return next(self.differences(entry), None) is None

    def differences(self, entry: Entry) -> Iterator[Difference]:
        yield from self.changes(entry)
        yield from (differences.new_file(path, self.system) for path in self.appeared(entry))

    def changes(self, entry: Entry) -> Iterator[Difference]:
        """The differences but for files that have appeared."""
        for kind, subject, value, stamp in entry.dependencies:
            if not self._is_unchanged(kind, subject, value, stamp):
                now = self.value(kind, subject)
                has_moved = moved(value, self.base_dirs.moves_from(entry.bases)) == now
                if kind == Dependency.UNIT:
                    has_moved &= _build_from_root(entry.bases) == _build_from_root(self.base_dirs.bases)
                yield differences.changed(kind, self.base_dirs.local(subject), value, now, has_moved=has_moved)

    def appeared(self, entry: Entry) -> Iterator[str]:
        """A missing path that ends in a slash, or is ANY_NAME, stands for those of `names` that start so."""
        system = self.system
        for portable, missing in entry.missing.items():
            folder = self.base_dirs.local(portable)
            for path in system.possibly_in(folder, missing):
                if path == dependencies.ANY_NAME:
                    names: Iterable[str] = system.possibly_in(folder, entry.names)
                else:
                    names = entry.names_under(path) if path.endswith("/") else [path]
                yield from filter(system.exists, (f"{folder.rstrip('/')}/{name}" for name in names))

    def _is_unchanged(self, kind: str, subject: str, value: str, stamp: str) -> bool:
        if stamp:
            status = self.system.status(self.base_dirs.local(subject), follow=kind != Dependency.UNLINKED)
            if status and files.stamp_of(status) == stamp:
                if value != ABSENT and stat.S_ISREG(status.st_mode):
                    self._memo.know_digest(status, stamp, value)
                return True
        return self.value(kind, subject) == value

    def value(self, kind: str, subject: str) -> str:
        if (kind, subject) not in self._seen:
            self._seen[kind, subject] = self._of_path(kind, subject) or self._of_other(kind, subject)
        return self._seen[kind, subject]

    def _of_path(self, kind: str, subject: str) -> str:
        """Empty for a kind of dependency whose subject is not a path."""
        base_dirs, system = self.base_dirs, self.system
        path = base_dirs.local(subject)
        match kind:
            case Dependency.FILE | Dependency.TOOL:
                return self._content(path)
            case Dependency.UNLINKED:
                return "a link" if system.read_link(path) else self._content(path)
            case Dependency.INCLUDER:
                return (
                    files.digest(base_dirs.with_portable_includes(system.head(path, -1)))
                    if system.is_file(path)
                    else ABSENT
                )
            case Dependency.RELOCATED:
                return self._relocated(path)
            case Dependency.TYPE:
                names = {0: ABSENT, stat.S_IFDIR: "a folder", stat.S_IFREG: "a file"}
                found = names.get(system.file_type(path), "a device or a pipe")
                return "a program" if found == "a file" and system.is_executable(path) else found
            case Dependency.EXISTS:
                return "present" if system.exists(path) else ABSENT
            case Dependency.MODIFIED:
                status = system.status(path)
                return str(status.st_mtime_ns) if status else ABSENT
            case Dependency.LINK:
                text = system.read_link(path)
                return base_dirs.portable(text) if text else "no link" if system.lexists(path) else ABSENT
            case Dependency.REAL_PATH:
                return base_dirs.portable(system.real_path(path))
            case Dependency.ALIASES:
                return self._aliases([base_dirs.local(each) for each in subject.split("\0")[:-1]])
            case Dependency.LISTING:
                return files.digest_text(*system.listing(path))
            case Dependency.MATCHES:
                folder, _, pattern = path.rpartition("/")
                return files.digest_text(
                    *(name for name in system.listing(folder or "/") if re.fullmatch(pattern, name))
                )
        return ""

    def _of_other(self, kind: str, subject: str) -> str:
        base_dirs, system = self.base_dirs, self.system
        match kind:
            case Dependency.PROGRAM:
                found = programs.on_path(subject, system)
                return base_dirs.portable(system.real_path(found)) if found else ABSENT
            case Dependency.LIBRARY:
                named = system.variable("LD_LIBRARY_PATH")
                paths = (os.path.join(folder, subject) for folder in (named.split(":") if named else ()))
                return next((self._content(each) for each in paths if system.is_file(each)), ABSENT)
            case Dependency.VARIABLE:
                # It may be a secret, so only a digest is kept.
                value = system.getenv(subject)
                return ABSENT if value is None else files.digest_text(value)
            case Dependency.BASE_DIR | Dependency.UNMAPPED_DIR:
                return (
                    f"{base_dirs.cwd}\0{base_dirs.logical_cwd}"
                    if subject == dependencies.CWD
                    else base_dirs.local(subject)
                )
            case Dependency.RELATIVE_CWD:
                return base_dirs.portable(base_dirs.cwd)
            case Dependency.PROJECT_PATH:
                return base_dirs.project_path(
                    self._names.output if subject == dependencies.OUTPUT else base_dirs.local(subject)
                )
            case Dependency.NAME:
                return base_dirs.portable(self._names.output if subject == dependencies.OUTPUT else self._names.target)
            case Dependency.UNIT:
                return self._names.unit()
            case Dependency.CPU:
                return machine.cpu(system)
            case Dependency.GPU:
                return f"{machine.nvidia_gpus(base_dirs.local(subject), system)} {machine.amd_gpus(system)}"
            case Dependency.DATE:
                system.depends_on_more(kind)
                return time.strftime("%Y-%m-%d")
            case Dependency.TERMINAL:
                return self._terminal()
        return "a kind that another release wrote"

    def _content(self, path: str) -> str:
        status = self.system.status(path)
        if not (status and stat.S_ISREG(status.st_mode)):
            return ABSENT
        try:
            if not self.system.clock.is_settled(path, status):
                return self.system.digest(path)
            return self._memo.digest(path, status, on_disk=status.st_size >= LARGE_BYTES)
        except OSError:
            return ABSENT

    def _relocated(self, path: str) -> str:
        """ABSENT too for a file that does not hold its environment's path."""
        folder = self.base_dirs.environment_of(path)
        if not (folder and (status := self.system.status(path)) and stat.S_ISREG(status.st_mode)):
            return ABSENT

        def work_out() -> tuple[str, list[str] | None]:
            pieces = self.system.head(path, -1).split(os.fsencode(folder))
            is_lasting = files.stamp(path) == files.stamp_of(status) and self.system.clock.is_settled(path, status)
            return files.digest_text(*map(files.digest, pieces)) if pieces[1:] else ABSENT, [] if is_lasting else None

        return self._memo.remember(["relocated", path, folder, files.stamp_of(status)], work_out)

    def _aliases(self, paths: list[str]) -> str:
        same = ",".join(map(str, self.system.same_files(paths)))
        if not self.system.is_file(paths[0]):
            return same
        # gcc also takes two files for one if their text and their mtime, in seconds, are the same.
        statuses = map(self.system.status, paths)
        return f"{same} {_classes(status and int(status.st_mtime) for status in statuses)}"

    def _terminal(self) -> str:
        columns = self.system.terminal_columns()
        names = _DIAGNOSTIC_VARIABLES if columns is None else (*_DIAGNOSTIC_VARIABLES, *_TERMINAL_VARIABLES)
        values = [self.system.variable(name, "-") for name in names]
        return files.digest_text(*values) if columns is None else files.digest_text(str(columns), *values)


def _build_from_root(bases: Mapping[str, str]) -> str:
    """A unit's id holds this path, whatever the settings."""
    return os.path.relpath(bases[BUILD], bases[ROOT]) if BUILD in bases and ROOT in bases else ""


def _classes(items: Iterable[Hashable]) -> str:
    """For each item, the number of the first that equals it."""
    first: dict[Hashable, int] = {}
    return ",".join(str(first.setdefault(item, number)) for number, item in enumerate(items))
