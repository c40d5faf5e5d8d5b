"""All that is done for caches of earlier releases. It is imported only when one of their files is met.

An entry of the first epoch had its dependencies predicted, and is confirmed by one observed preprocessing. One with no
revision is retired if it may be wrong. All others still hit.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from crosstool_shim.cache import fronts, recording
from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import Store
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import HEADERS, OF_CHECKOUT, BaseDirs, mentions
from crosstool_shim.model.command import Ask
from crosstool_shim.model.dependencies import CONTENTS, Dependency
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.key_fields import Field, FieldKind
from crosstool_shim.model.plan import Recipe
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import bundles, files, pasting
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import NoReturn

#: The first epoch did not record these kinds of dependency, so it is not known whether they changed.
_NEVER_RECORDED = (Dependency.UNIT, Dependency.NAME, Dependency.MODIFIED)
#: gcc reads the first in every run, and uses it to link. The first epoch had the second in its keys.
_HARMLESS_VARIABLES = ("LIBRARY_PATH", "SOURCE_DATE_EPOCH")
_WITH_PATH_AS_VALUE = (Dependency.LINK, Dependency.REAL_PATH, Dependency.PROGRAM)


def remove_old_records(store: Store) -> None:
    """Raises OSError."""
    store.prepare()
    for folder in (layout.shard_folder(store.folder, shard) for shard in range(layout.SHARDS)):
        for name in (name for name in files.listing(folder) if name.endswith(layout.OLD_RECORD)):
            files.remove(f"{folder}/{name}")
    store.mark(layout.SWEPT)


# Entries with no revision.


def is_retired(
    entry: Entry, base_dirs: BaseDirs, memo: Memo, fields: Mapping[Field, str], *, holds_times: bool
) -> bool:
    """For an entry whose dependencies hold, and whose blobs are here. A stage has no `fields`."""
    paths = {kind: [base_dirs.local(each[1]) for each in entry.dependencies if each[0] == kind] for kind in CONTENTS}
    tools = paths[Dependency.TOOL]
    texts = {
        path: files.head(path, -1)
        for path in (*paths[Dependency.FILE], *paths[Dependency.UNLINKED])
        if files.head(path, 4) != b"\x7fELF"
    }
    words = "\0".join(value for field, value in fields.items() if field.kind in (FieldKind.FLAGS, FieldKind.VARIABLE))
    sources = [os.fsencode(words), *texts.values()]
    has_moved = any(base_dirs.bases.get(name, folder) != folder for name, folder in entry.bases.items())
    return (
        # Scripts were scanned for the variables that they use.
        any(fronts.is_wrapper(path, memo) for path in _scripts_run(tools))
        or (holds_times and _has_other_times(entry, base_dirs))
        or _used_precompiled_header(entry, tools)
        # A file's time was missed where it equalled SOURCE_DATE_EPOCH.
        or any(b"__TIMESTAMP__" in text for text in sources)
        # The locale was missed where iconv follows it.
        or bool(re.search(r"-charset=[^\0]*//", words))
        # clang's stages were shared between checkouts although a macro held the checkout's path.
        or (
            _has_tool(tools, "offload-bundler")
            and any(mentions(os.fsencode(words), each) for each in entry.bases.values())
        )
        # Paths were not seen inside compressed device code, or where __FILE__ was pasted together.
        or (has_moved and any(bundles.COMPRESSED in (memo.store.get(blob) or b"") for blob in entry.outputs.values()))
        or (
            has_moved
            and pasting.may_spell_file_name(text for path, text in texts.items() if base_dirs.portable(path)[0] == "<")
        )
    )


def _has_other_times(entry: Entry, base_dirs: BaseDirs) -> bool:
    """For an object that holds its sources' times, of which such an entry has no record but its stamps."""
    own = (each for each in entry.dependencies if each[0] in CONTENTS and not os.path.isabs(each[1]))
    return any(stamp.split(":")[1:2] != files.stamp(base_dirs.local(path)).split(":")[1:2] for _, path, _, stamp in own)


def _used_precompiled_header(entry: Entry, tools: list[str]) -> bool:
    """The host part of a CUDA object may have come from one, and gcc's lose state.

    Making a header was the one run of gcc that searched for C++ headers, and not for libraries, as `FOLDER/.`.
    """
    searches = (each[1].split("\0") for each in entry.dependencies if each[0] == Dependency.ALIASES)
    return (
        _has_tool(tools, "cc1plus")
        and any(
            folders[0] == "."
            and any("c++" in each for each in folders)
            and not any(each.endswith("/.") for each in folders)
            for folders in searches
        )
        and any("crt/host_runtime.h" in each[1] for each in entry.dependencies)
    )


def _has_tool(tools: Iterable[str], name: str) -> bool:
    return any(name in os.path.basename(path) for path in tools)


def _scripts_run(tools: list[str]) -> list[str]:
    """The first epoch also took a toolkit's data files for tools, and each program that hipcc's Perl names."""
    programs = (path for path in tools if os.access(path, os.X_OK) and not path.endswith(".cfg"))
    scripts = (path for path in programs if b"\0" not in files.head(path, 256))
    return [] if _has_tool(tools, "hipvars.pm") else list(scripts)


# Entries of the first epoch.


def confirmed(
    old: Entry, outputs: Mapping[str, bytes], recipe: Recipe, ask: Ask, checker: Checker, store: Store
) -> Entry:
    """In today's form, with the dependencies that it lacked. Raises Uncacheable."""
    new = recording.entry_of(recipe.confirm(old, outputs, ask), {}, Result(0), checker, store)
    old = _with_outside_folders(old.without_stamps(), checker.base_dirs)
    values = {(kind, subject): value for kind, subject, value, _ in (*new.dependencies, *old.dependencies)}
    stamps = {(kind, subject): stamp for kind, subject, _, stamp in new.dependencies}
    return old._replace(
        dependencies=[(*what, value, stamps.get(what, "")) for what, value in values.items()],
        names=sorted({*old.names, *new.names}),
        revision=new.revision,
        missing={
            folder: sorted({*old.missing.get(folder, ()), *new.missing.get(folder, ())})
            for folder in {**old.missing, **new.missing}
        },
    )


def _with_outside_folders(old: Entry, base_dirs: BaseDirs) -> Entry:
    """That epoch named the files outside a checkout by their absolute paths."""
    now, then = base_dirs.as_released(), base_dirs.as_released()
    then.adopt(old.bases)

    def portable(path: str) -> str:
        return base_dirs.portable(now.local(path))

    outside = {
        name: then.local(now.portable(folder)) for name, folder in base_dirs.bases.items() if name not in OF_CHECKOUT
    }
    return old._replace(
        dependencies=[
            (
                kind,
                "\0".join(map(portable, subject.split("\0"))),
                portable(value) if kind in _WITH_PATH_AS_VALUE else value,
                stamp,
            )
            for kind, subject, value, stamp in old.dependencies
        ],
        missing={portable(folder): paths for folder, paths in old.missing.items()},
        bases={**outside, **old.bases},
    )


def check_reads(entry: Entry, found: Accesses, headers: Sequence[str], base_dirs: BaseDirs) -> None:
    """Raises Uncacheable unless the entry names each file that the preprocessor was seen to read."""
    old = _dependencies_of(entry, base_dirs)
    if found.trouble:
        raise found.trouble
    known = {_inode(path) for kind, path in old if kind in (Dependency.FILE, Dependency.TOOL)}
    probed = known | {_inode(path) for kind, path in old if kind == Dependency.EXISTS}
    own = (path for run in found.runs for path in run.reads if _is_own(path, base_dirs))
    if not known.issuperset(map(_inode, headers)) or not probed.issuperset(map(_inode, own)):
        refuse("the preprocessor reads a file that it does not name")


def check_dependencies(entry: Entry, found: Accesses, base_dirs: BaseDirs) -> None:
    """Raises Uncacheable unless each dependency that the entry lacks is sure to have been the same then."""
    messages = entry.stdout + entry.stderr
    for kind, subject in found.dependencies.keys() - _dependencies_of(entry, base_dirs):
        is_set = kind == Dependency.VARIABLE and subject in os.environ and subject not in _HARMLESS_VARIABLES
        aliases = subject.split("\0")[:-1] if kind == Dependency.ALIASES else []
        is_copy = any(os.path.isfile(path) and _is_own(path, base_dirs) for path in aliases)
        is_tie = kind in (Dependency.BASE_DIR, Dependency.UNMAPPED_DIR) and not subject.startswith(HEADERS)
        is_moved = is_tie and entry.bases != base_dirs.bases
        if kind in _NEVER_RECORDED or is_set or is_copy or is_moved:
            refuse(f"it has no record of the {kind} {subject}")
    texts_read = (files.head(path, -1) for run in found.runs for path in run.reads if messages)
    named = {os.fsdecode(name) for text in texts_read for name in re.findall(rb'#\s*(?:line\s+)?\d+\s+"(.+?)"', text)}
    if any(name in messages for name in named):
        refuse("its messages may quote a file that `#line` names")


def _dependencies_of(entry: Entry, base_dirs: BaseDirs) -> set[tuple[Dependency, str]]:
    return {(kind, base_dirs.local(subject)) for kind, subject, _, _ in entry.dependencies}


def _is_own(path: str, base_dirs: BaseDirs) -> bool:
    return base_dirs.portable(os.path.abspath(path)).startswith("<")


def _inode(path: str) -> str:
    return files.stamp(path).rpartition(":")[2]


def refuse(reason: str) -> NoReturn:
    raise Uncacheable(Refusal.UNCONFIRMED, reason)
