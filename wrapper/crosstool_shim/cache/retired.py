"""The entries of earlier releases that may be wrong. All others still hit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from crosstool_shim.cache import fronts
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.model.base_dirs import BaseDirs, mentions
from crosstool_shim.model.dependencies import CONTENTS, Dependency
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.key_fields import FieldKind, Fields
from crosstool_shim.util import bundles, files, pasting


def is_retired(entry: Entry, base_dirs: BaseDirs, memo: Memo, fields: Fields | None = None) -> bool:
    """For an entry whose dependencies hold, and whose blobs are here. A stage has no `fields`."""
    paths = {kind: [base_dirs.local(each[1]) for each in entry.dependencies if each[0] == kind] for kind in CONTENTS}
    tools = paths[Dependency.TOOL]
    texts = {
        path: files.head(path, -1)
        for path in (*paths[Dependency.FILE], *paths[Dependency.UNLINKED])
        if not _is_program(path)
    }
    words = "\0".join(
        value for field, value in (fields or {}).items() if field.kind in (FieldKind.FLAGS, FieldKind.VARIABLE)
    )
    sources = [os.fsencode(words), *texts.values()]
    has_moved = any(base_dirs.bases.get(name, folder) != folder for name, folder in entry.bases.items())
    return (
        # Scripts were scanned for the variables that they use.
        any(_is_script(path) and fronts.is_wrapper(path, memo) for path in tools)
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


def has_other_times(entry: Entry, base_dirs: BaseDirs) -> bool:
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


def _is_program(path: str) -> bool:
    return files.head(path, 4) == b"\x7fELF"


def _is_script(path: str) -> bool:
    """The first epoch took a toolkit's data files for tools too."""
    return os.access(path, os.X_OK) and b"\0" not in files.head(path, 256)
