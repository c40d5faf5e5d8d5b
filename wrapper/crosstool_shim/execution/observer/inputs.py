"""From what the observer saw of one tool to the dependencies of its result."""

from __future__ import annotations

import functools
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator

from crosstool_shim.config.context import Context
from crosstool_shim.execution.observer import calendar, executables, ignored, interpreters, lookups, records
from crosstool_shim.execution.observer.ignored import Subject
from crosstool_shim.execution.observer.records import Process, ProcessTree
from crosstool_shim.execution.observer.writes import Writes
from crosstool_shim.model.accesses import Accesses, ProgramRun
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.pipeline import FOLDER
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util import environment, files, machine

_UNKEYABLE_FOLDERS = ("/proc/", "/sys/", "/dev/")
_ORDINARY_FOLDERS = ("/dev/shm/",)
#: Where so many names were absent, the folder is one of headers. To keep one that could be ignored is safe.
_MANY_NAMES = 16
_DESCRIPTOR = r"/(?:dev|proc/self)/fd/(\d+)"


class InputReader:
    """Reads the log of one process tree."""

    def __init__(self, tree: ProcessTree, outputs: list[str], context: Context) -> None:
        self._tree = tree
        self._context = context
        self._ours = (context.scratch.folder, FOLDER, os.path.realpath(context.scratch.folder))
        self._passed_over = (*self._ours, *filter(None, [context.store.folder]))
        self.writes = Writes(tree, outputs, lambda path: path.startswith(self._passed_over) or _is_ignored(path))
        self._absent: defaultdict[str, set[str]] = defaultdict(set)
        self._folders: dict[str, None] = {".": None}
        self._opened = {path for process in tree.processes for path in process.did[records.READ]}
        self.found = Accesses()

    def read(self) -> Accesses:
        found = self.found
        self.writes.add_to(found, temporary_folder())
        made = {path for kind, path, _ in self._tree.history if kind in (records.CREATED, records.UPDATED)}
        found.intermediates_written = {path for path in made if path.startswith(self._ours)}
        found.intermediates = {path for path in self._opened - made if path.startswith(self._ours)}
        for process in self._tree.processes:
            variables = calendar.variables_of(process)
            found.add(
                Dependency.VARIABLE, *(name for name in variables if not ignored.is_ignored(Subject.VARIABLE, name))
            )
            if process.is_ignored:
                found.add(Dependency.GPU, process.program if process.name in machine.NVIDIA_QUERIES else "")
            elif process.program:
                self._read_process(process)
        self._add_aliases()
        lookups.add_absent(found, self._absent, self._tree)
        return found

    def _read_process(self, process: Process) -> None:
        found, did = self.found, process.did
        for function in did[records.UNSEEN]:
            found.refuse(Refusal.ESCAPED, f"{process.name} calls {function}, which can't be followed")
        if did[records.SOCKET]:
            found.refuse(Refusal.NOT_A_FILE, f"{process.name} opens a socket, or another way to a server")
        self._check_descriptors(process)
        if "/proc/cpuinfo" in did[records.READ] or any(word.endswith("=native") for word in process.words):
            found.add(Dependency.CPU, "")
        executable = interpreters.executable_of(process)
        self._add_program(process, executable)
        interpreters.add_use(found, process, executable, self._context.memo)
        calendar.add_use(found, process)
        lookups.add_programs(found, process, self._context.system)

        reads = [path for path in self._paths(process, records.READ) if self._add_file(Dependency.FILE, path)]
        found.runs.append(ProgramRun(process.words, reads))
        # stat() shows the size, so the tool may depend on the content.
        statuses = [path for path in self._paths(process, records.STATUS) if self._add_file(Dependency.FILE, path)]
        found.add(Dependency.MODIFIED, *_timed_by_clang(process, [*reads, *statuses]))
        for path in self._paths(process, records.LISTED):
            self._add_listing(path, os.path.basename(executable))
        found.add(Dependency.TYPE, *self._below_the_top(self._paths(process, records.TESTED)))
        found.add(Dependency.LINK, *self._below_the_top(self._paths(process, records.LINK)))
        for path in self._below_the_top(self._paths(process, records.RESOLVED)):
            self._add_resolved(path)
        for start, names in process.absent.items():
            if len(names) < _MANY_NAMES or self._is_passed_over(start + names[0]) or self.writes.may_include(names):
                self._add_absent(path for name in names if not self._is_passed_over(path := start + name))
            else:
                self._absent[start].update(names)

    def _add_absent(self, paths: Iterable[str]) -> None:
        for start, names in records.by_folder(paths).items():
            self._absent[start].update(names)

    def _is_passed_over(self, path: str) -> bool:
        return path.startswith(self._passed_over) or _is_ignored(path) or self.writes.is_own(path)

    def _paths(self, process: Process, kind: str) -> Iterator[str]:
        for path in process.did[kind]:
            if self._is_passed_over(path):
                continue
            if path.startswith(_UNKEYABLE_FOLDERS) and not path.startswith(_ORDINARY_FOLDERS):
                if path != "/dev/shm":
                    self.found.refuse(Refusal.NOT_A_FILE, f"{process.name} uses {path}")
            else:
                yield path

    def _below_the_top(self, paths: Iterator[str] | list[str]) -> Iterator[str]:
        """Leaves out TMPDIR, the working folder and the folders above the checkout: each call has its own."""
        return (path for path in paths if path.rstrip("/") not in self._tops)

    @functools.cached_property
    def _tops(self) -> set[str]:
        base_dirs = self._context.base_dirs
        moving = [temporary_folder(), base_dirs.cwd, base_dirs.logical_cwd]
        moving += map(os.path.dirname, base_dirs.bases.values())
        return {top[:end] for top in moving for end in range(len(top) + 1) if top[end : end + 1] in ("", "/")}

    def _check_descriptors(self, process: Process) -> None:
        for kind in (records.READ, records.CREATED, records.UPDATED):
            for found in filter(None, (re.fullmatch(_DESCRIPTOR, path) for path in process.did[kind])):
                number = int(found[1])
                if _is_inherited(number) and not (number in (1, 2) and kind != records.READ):
                    self.found.refuse(Refusal.NOT_A_FILE, f"{process.name} uses {found[0]}")

    def _add_file(self, kind: Dependency, path: str) -> bool:
        """False for what is no regular file."""
        mode, stamp, checksum = self._tree.statuses[path]
        if stat.S_ISREG(mode):
            self.found.add(kind, path)
            self.found.stamps.setdefault(path, stamp)
            if checksum:
                self.found.checksums[path] = checksum
        elif stat.S_ISDIR(mode):
            for folder in self._below_the_top([path]):
                self.found.add(Dependency.TYPE, folder)
                self._folders[folder] = None
        elif not mode:
            self._add_absent([path])
        elif path in self._opened:
            self.found.refuse(Refusal.NOT_A_FILE, f"{path} is a device or a pipe")
        else:
            self.found.add(Dependency.TYPE, path)
        return stat.S_ISREG(mode)

    def _add_program(self, process: Process, executable: str) -> None:
        found = self.found
        for path in (*self._paths(process, records.PROGRAM), *self._paths(process, records.LOADED)):
            self._add_file(Dependency.TOOL, path)
        if self.writes.is_own(executable) or executable.startswith(self._ours):
            return
        found.add(Dependency.TOOL, executable)
        found.add(Dependency.TYPE, *self._paths(process, records.PROGRAM))
        real = os.path.realpath(executable)
        run_path, calls_the_kernel = self._context.memo.remember(
            ["executable", real], lambda: (executables.inspect(real), ()), files.stamp(real)
        )
        if calls_the_kernel:
            found.refuse(Refusal.ESCAPED, f"{executable} makes system calls past libc, as Go programs do")
        # The loader's own search is out of sight. The caller's LD_LIBRARY_PATH is left to the LIBRARY dependency.
        names = [*map(os.path.basename, process.did[records.LOADED]), *process.did[records.SOUGHT_LIBRARY]]
        found.add(Dependency.LIBRARY, *names)
        folders = [re.sub(r"\$\{?ORIGIN\}?", lambda _: os.path.dirname(real), folder) for folder in run_path]
        folders += [folder for value in process.did[records.LIBRARY_PATH] for folder in value.split(":")]
        callers = self._context.system.variable("LD_LIBRARY_PATH").split(":")
        sought = (f"{folder}/{name}" for folder in folders if folder and folder not in callers for name in names)
        self._add_absent(path for path in sought if not os.path.lexists(path))

    def _add_listing(self, folder: str, program: str) -> None:
        is_temporary = os.path.realpath(folder) == os.path.realpath(temporary_folder())
        if kept := ignored.kept_of_listing(ignored.TMPDIR if is_temporary else folder, program):
            if kept != ignored.NO_NAME:
                self.found.add(Dependency.MATCHES, f"{folder.rstrip('/')}/{kept}")
            return
        self.found.add(Dependency.LISTING, folder)
        if files.stamp(folder) != self._tree.statuses[folder].stamp and not self.writes.touch(folder):
            self.found.refuse(Refusal.INPUT_CHANGED, folder)

    def _add_resolved(self, path: str) -> None:
        """gcc takes a system header's real path where that is shorter, and looks beside it."""
        folder, is_link = os.path.dirname(path) or ".", os.path.islink(path)
        if not is_link and (Dependency.FILE, path) in self.found.dependencies:
            self.found.add(Dependency.UNLINKED, path)
            self.found.add(Dependency.REAL_PATH, *self._below_the_top([folder]))
        elif not is_link and (Dependency.FILE, real := self.writes.resolved(path)) in self.found.dependencies:
            # Only its folder is behind a link, and one check of that serves all its headers.
            self.found.add(Dependency.UNLINKED, real)
            self.found.add(Dependency.REAL_PATH, folder)
        elif path not in self._opened or os.path.realpath(path) in self._opened:
            self.found.add(Dependency.REAL_PATH, path)
            self.found.add(Dependency.TYPE, path)
        # Otherwise it was opened by its own name, like each link of Bazel's sandbox, and its content is what counts.

    def _add_aliases(self) -> None:
        """A compiler drops a search folder that it has already, and reads a `#pragma once` header once."""
        self.found.add(Dependency.ALIASES, "".join(f"{folder}\0" for folder in self._folders))
        by_size = defaultdict(list)
        for path in self.found.subjects(Dependency.FILE):
            if path in self._opened:
                by_size[self.found.stamps[path].partition(":")[0]].append(path)
        by_text = defaultdict(list)
        for path in (path for paths in by_size.values() if len(paths) > 1 for path in paths):
            by_text[files.head(path, -1)].append(path)
        for text, paths in by_text.items():
            if len(paths) > 1 and re.search(rb"(?i)pragma\W+once", text):
                self.found.add(Dependency.ALIASES, "".join(f"{path}\0" for path in paths))


#: Tools ask it for cores, which changes no output.
_jobserver = functools.cache(environment.jobserver)


@functools.cache
def _is_ignored(path: str) -> bool:
    """The passes of one compile read much the same files."""
    is_jobserver = f"fifo:{path}" == _jobserver() and not os.path.isfile(path)
    return is_jobserver or ignored.is_ignored(Subject.PATH, path)


def _timed_by_clang(process: Process, paths: list[str]) -> Iterator[str]:
    """clang refuses a precompiled header once the time of one of its sources has changed."""
    if {"-fno-pch-timestamp", "-fno-validate-pch"}.isdisjoint(process.words):
        words, has_suffix = set(process.words), re.compile(r"\.([pg]ch|pcm)(/|$)").search
        for header in (path for path in paths if path in words or has_suffix(path)):
            data = files.head(header, -1) if files.head(header, 4) == b"CPCH" else b""
            yield from (
                path for path in paths if data and path != header and os.fsencode(os.path.basename(path)) in data
            )


def temporary_folder() -> str:
    named = (os.environ.get(name, "") for name in ("TMPDIR", "TMP", "TEMP"))
    return next(filter(os.path.isdir, named), "/tmp").rstrip("/")


def _is_inherited(descriptor: int) -> bool:
    try:
        return os.get_inheritable(descriptor)
    except (OSError, OverflowError):
        return False
