"""Turns what a step was seen to do into an entry, unless an input moved under it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence

from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store
from crosstool_shim.model import dependencies
from crosstool_shim.model.accesses import Accesses, ProgramRun
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.plan import BESIDE, BESIDE_ENDING, DEPFILE, Depfile, Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import depfiles, file_clock, files
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import Any

#: iconv's `//TRANSLIT` follows the locale.
_TRANSLITERATING = r"-f[\w-]+-charset=.*//"


def printed_listing(depfile: Depfile, found: Accesses, result: Result) -> dict[str, bytes]:
    """The one output of a step that prints its depfile."""
    for path in found.written:
        raise Uncacheable(Refusal.SIDE_EFFECT, f"it leaves {path}")
    return {DEPFILE: files.read(depfile.copy) if depfile.copy else result.stdout}


def outputs_of(step: Step, found: Accesses, scratch: str) -> dict[str, bytes]:
    """By role, the main one first. Raises Uncacheable for a write that a hit could not repeat."""
    declared = {role: files.in_real_folder(path) for role, path in step.paths_by_role.items()}
    main = next(iter(declared.values()))
    # The observer passes over our own folder, where nothing can be left from an earlier build.
    written = found.written | {path for path in declared.values() if path.startswith(os.path.realpath(scratch))}
    if main not in written or not os.path.isfile(main):
        raise Uncacheable(Refusal.NO_OUTPUT, f"{step.name} was not written")
    paths = {role: path for role, path in declared.items() if path in written and os.path.lexists(path)}
    stem = os.path.splitext(main)[0]
    for path in sorted(written.difference(declared.values())):
        ending = path.removeprefix(stem)
        mode = os.lstat(path).st_mode
        if not re.fullmatch(BESIDE_ENDING, ending) or not stat.S_ISREG(mode) or mode & 0o111:
            raise Uncacheable(Refusal.SIDE_EFFECT, f"it leaves {path}")
        paths[BESIDE + ending] = path
        found.add(Dependency.NAME, dependencies.OUTPUT)
    for path in filter(files.is_special, paths.values()):
        raise Uncacheable(Refusal.SPECIAL_FILE, path)
    outputs = {role: files.read(path) for role, path in paths.items()}
    has_target = step.depfile and step.outputs and DEPFILE in outputs
    if step.depfile and has_target and depfiles.targets(os.fsdecode(outputs[DEPFILE])) != step.depfile.target:
        # A hit could not rewrite this depfile's target as the compiler would.
        found.add(Dependency.NAME, dependencies.OUTPUT, dependencies.TARGET)
    return outputs


def entry_of(
    found: Accesses,
    outputs: Mapping[str, bytes],
    result: Result,
    checker: Checker,
    store: Store,
    for_absences: Checker | None = None,
) -> Entry:
    """Stores the outputs, and returns the entry that names them. `for_absences` checks the missing paths."""
    if result.stdout or result.stderr or any(re.match(_TRANSLITERATING, word) for word in found.words):
        found.add(Dependency.TERMINAL, "")
    base_dirs = checker.base_dirs
    checks = checks_of(found, checker)
    missing: dict[str, set[str]] = {}
    for folder, paths in found.missing.items():
        portable = base_dirs.portable(folder)
        missing[portable] = missing[portable] | paths if portable in missing else paths
    blobs = {role: f"{files.digest(data)}.{layout.BLOB}" for role, data in outputs.items()}
    printed = os.fsdecode(result.stdout), os.fsdecode(result.stderr)
    missing_in_order = {folder: sorted(paths) for folder, paths in missing.items()}
    entry = Entry(
        checks, sorted(found.names), missing_in_order, blobs, "", *printed, base_dirs.bases, 0, revision=layout.REVISION
    )
    for path in (for_absences or checker).appeared(entry):
        raise Uncacheable(Refusal.INPUT_CHANGED, path)
    for role, data in outputs.items():
        store.put(blobs[role], data)
    return entry


def failure_of(found: Accesses, result: Result, checker: Checker, store: Store) -> Entry:
    """Its messages only choose a repair, and are never shown, so they serve any terminal."""
    if found.trouble:
        raise found.trouble
    entry = entry_of(found, {}, Result(0), checker, store)
    return entry._replace(stdout=os.fsdecode(result.stdout), stderr=os.fsdecode(result.stderr), status=result.status)


def checks_of(found: Accesses, checker: Checker) -> list[Any]:
    checks, portable = [], checker.base_dirs.portable
    for kind, local in found.dependencies:
        if kind == Dependency.FILE and (Dependency.UNLINKED, local) in found.dependencies:
            continue
        subject = "\0".join(map(portable, local.split("\0")))
        if kind in dependencies.CONTENTS and _is_relocated(local, found, checker):
            if kind == Dependency.UNLINKED:
                checks.append((Dependency.LINK, subject, checker.value(Dependency.LINK, subject), ""))
            kind = Dependency.RELOCATED
        value = checker.value(kind, subject)
        if kind in (Dependency.INCLUDER, Dependency.RELOCATED):
            _stamp(local, found, checker)  # It is not kept, since one file has another value in another checkout.
        checks.append((kind, subject, value, _stamp(local, found, checker) if kind in dependencies.CONTENTS else ""))
    return checks


def _is_relocated(path: str, found: Accesses, checker: Checker) -> bool:
    base_dirs = checker.base_dirs
    is_toolchains = (Dependency.TOOL, path) in found.dependencies or base_dirs.configures_a_toolchain(path)
    return is_toolchains and checker.value(Dependency.RELOCATED, base_dirs.portable(path)) != dependencies.ABSENT


def _stamp(path: str, found: Accesses, checker: Checker) -> str:
    """Taken after the content, so that an edit at any time since the tool opened the file shows."""
    try:
        status = os.stat(path)
    except OSError:
        raise Uncacheable(Refusal.INPUT_MISSING, path) from None
    stamp = files.stamp_of(status)
    if stamp != found.stamps.get(path, stamp):
        raise Uncacheable(Refusal.INPUT_CHANGED, path)
    if file_clock.is_open_for_writing(path, status):
        raise Uncacheable(Refusal.INPUT_CHANGED, f"{path}, which is open for writing")
    if path in found.checksums and not checker.system.clock.was_settled(status):
        import zlib

        data = files.read(path)
        digest = checker.value(Dependency.FILE, checker.base_dirs.portable(path))
        if zlib.adler32(data) != found.checksums[path] or files.digest(data) != digest:
            raise Uncacheable(Refusal.INPUT_CHANGED, path)
    return stamp if checker.system.clock.is_settled(path, status) else ""


def accesses_of(entry: Entry, checker: Checker, words: Sequence[str]) -> Accesses:
    """What a result rests on, if part of it is taken from an entry that `checker` has found to hold.

    `words` are the command that made the entry.
    """
    local, found = checker.base_dirs.local, Accesses()
    found.stamps = checker.system.stamps()
    for kind, subject, _, _ in entry.dependencies:
        found.add(kind, "\0".join(map(local, subject.split("\0"))))
    for folder, paths in entry.missing.items():
        # A search folder has appeared since. Other stages may read from it, so only these names must be absent.
        has_appeared = dependencies.ANY_NAME in paths and os.path.isdir(local(folder))
        found.add_missing(local(folder), {*paths, *entry.names} - {dependencies.ANY_NAME} if has_appeared else paths)
    found.names.update(entry.names)
    found.add(Dependency.FILE, *found.subjects(Dependency.UNLINKED))
    # A driver looks at the size of its compiler, which is no text to search.
    programs = {path for path in found.subjects(Dependency.TOOL) if (Dependency.FILE, path) in found.dependencies}
    binaries = {path for path in programs if files.head(path, 4) == b"\x7fELF"}
    found.runs.append(
        ProgramRun(list(words), [path for path in found.subjects(Dependency.FILE) if path not in binaries])
    )
    return found


def stamped(entry: Entry, checker: Checker) -> Entry:
    """For one from another machine, which `checker` has found to hold."""
    found = Accesses()
    found.stamps = checker.system.stamps()

    def stamp(subject: str) -> str:
        try:
            return _stamp(checker.base_dirs.local(subject), found, checker)
        except Uncacheable:
            return ""

    kinds = dependencies.CONTENTS
    checks = [(kind, name, value, stamp(name) if kind in kinds else "") for kind, name, value, _ in entry.dependencies]
    return entry._replace(dependencies=checks)


def edited(found: Accesses) -> Iterator[str]:
    """The files that a tool read, and that have been written since. A new hard link changes only ctime."""
    for path in dict.fromkeys(path for run in found.runs for path in run.reads):
        then, now = found.stamps.get(path, "").split(":"), files.stamp(path).split(":")
        if len(now) == len(then) > 1 and (then[:2], then[3:]) != (now[:2], now[3:]):
            yield path
