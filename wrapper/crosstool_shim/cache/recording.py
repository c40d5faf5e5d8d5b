"""Turns what a step was seen to do into an entry, unless an input moved under it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Mapping
from typing import Any

from crosstool_shim import conditions, depfiles
from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.entry import Entry
from crosstool_shim.errors import Uncacheable
from crosstool_shim.found import Discovery
from crosstool_shim.plan import BESIDE, BESIDE_ENDING, DEPFILE, Step
from crosstool_shim.storage import layout
from crosstool_shim.storage.store import Store
from crosstool_shim.system import files
from crosstool_shim.system.process import Result


def outputs_of(step: Step, found: Discovery, scratch: str) -> dict[str, bytes]:
    """By role, the main one first. Raises Uncacheable for a write that a hit could not repeat."""
    declared = {role: files.in_real_folder(path) for role, path in step.paths_by_role.items()}
    main = next(iter(declared.values()))
    # The observer passes over our own folder, where nothing can be left from an earlier build.
    written = found.written | {path for path in declared.values() if path.startswith(os.path.realpath(scratch))}
    if main not in written or not os.path.isfile(main):
        raise Uncacheable("no_output", f"{next(iter(step.outputs.values()))} was not written")
    paths = {role: path for role, path in declared.items() if path in written and os.path.lexists(path)}
    stem = os.path.splitext(main)[0]
    for path in sorted(written.difference(declared.values())):
        ending = path.removeprefix(stem)
        mode = os.lstat(path).st_mode
        if not re.fullmatch(BESIDE_ENDING, ending) or not stat.S_ISREG(mode) or mode & 0o111:
            raise Uncacheable("side_effect", f"it leaves {path}")
        paths[BESIDE + ending] = path
        found.add(conditions.NAME, conditions.OUTPUT)
    for path in filter(files.is_special, paths.values()):
        raise Uncacheable("special_file", path)
    outputs = {role: files.read(path) for role, path in paths.items()}
    if step.depfile and DEPFILE in outputs and depfiles.targets(os.fsdecode(outputs[DEPFILE])) != step.depfile.target:
        found.add(conditions.NAME, conditions.OUTPUT, conditions.TARGET)  # We could not spell another name its way.
    return outputs


def entry_of(found: Discovery, outputs: Mapping[str, bytes], result: Result, checker: Checker, store: Store) -> Entry:
    """Stores the outputs, and returns the entry that names them."""
    if result.stdout or result.stderr:
        found.add(conditions.TERMINAL, "")
    places = checker.places
    checks = checks_of(found, checker)
    missing: dict[str, set[str]] = {}
    for folder, paths in found.missing.items():
        missing.setdefault(places.portable(folder), set()).update(paths)
    blobs = {role: f"{files.digest(data)}.{layout.BLOB}" for role, data in outputs.items()}
    printed = os.fsdecode(result.stdout), os.fsdecode(result.stderr)
    missing_in_order = {folder: sorted(paths) for folder, paths in missing.items()}
    entry = Entry(checks, sorted(found.names), missing_in_order, blobs, "", *printed, places.bases, 0)
    for path in entry.appeared(checker):
        raise Uncacheable("input_changed", path)
    for role, data in outputs.items():
        store.put(blobs[role], data)
    return entry


def checks_of(found: Discovery, checker: Checker) -> list[Any]:
    checks = []
    for kind, local in found.conditions:
        if kind == conditions.FILE and (conditions.UNLINKED, local) in found.conditions:
            continue
        subject = "\0".join(map(checker.places.portable, local.split("\0")))
        value = checker.value(kind, subject)
        checks.append((kind, subject, value, _stamp(local, found, checker) if kind in conditions.CONTENTS else ""))
    return checks


def _stamp(path: str, found: Discovery, checker: Checker) -> str:
    """Taken after the content, so that an edit at any time since the tool opened the file shows."""
    try:
        status = os.stat(path)
    except OSError:
        raise Uncacheable("input_missing", path) from None
    stamp = files.stamp_of(status)
    if stamp != found.stamps.get(path, stamp):
        raise Uncacheable("input_changed", path)
    if path in found.checksums:
        import zlib

        data = files.read(path)
        digest = checker.value(conditions.FILE, checker.places.portable(path))
        if zlib.adler32(data) != found.checksums[path] or files.digest(data) != digest:
            raise Uncacheable("input_changed", path)
    return stamp if checker.system.clock.is_settled(status) else ""


def stamps_before(entry: Entry, checker: Checker) -> dict[str, str]:
    """For an entry whose conditions are about to be checked."""
    paths = (checker.places.local(subject) for kind, subject, _, _ in entry.conditions if kind in conditions.CONTENTS)
    return {path: files.stamp(path) for path in paths}


def stamped(entry: Entry, before: Mapping[str, str], checker: Checker) -> Entry:
    """For one from another machine, whose files' contents were checked after `before` was taken."""
    found = Discovery()
    found.stamps = dict(before)

    def stamp(subject: str) -> str:
        try:
            return _stamp(checker.places.local(subject), found, checker)
        except Uncacheable:
            return ""

    kinds = conditions.CONTENTS
    checks = [(kind, name, value, stamp(name) if kind in kinds else "") for kind, name, value, _ in entry.conditions]
    return entry._replace(conditions=checks)


def edited(found: Discovery) -> Iterator[str]:
    """The files that a tool read, and that have been written since. A new hard link changes only ctime."""
    for path in dict.fromkeys(path for run in found.runs for path in run.reads):
        then, now = found.stamps.get(path, "").split(":"), files.stamp(path).split(":")
        if len(now) == len(then) > 1 and (then[:2], then[3:]) != (now[:2], now[3:]):
            yield path
