"""Confirms an entry of the first epoch, whose dependencies were predicted, by one observed preprocessing."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.compilers.keys import key
from crosstool_shim.compilers.keys.preprocessed import Preprocessed
from crosstool_shim.config.context import Context
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import HEADERS, BaseDirs
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import files
from crosstool_shim.util.startup.hints import NoReturn

#: That epoch did not record these kinds of dependency, so it is not known whether they changed.
_NEVER_RECORDED = (Dependency.UNIT, Dependency.NAME, Dependency.MODIFIED)
#: gcc reads the first in every run, and uses it to link. That epoch had the second in its keys.
_HARMLESS_VARIABLES = ("LIBRARY_PATH", "SOURCE_DATE_EPOCH")


def check_reads(entry: Entry, found: Accesses, texts: Sequence[Preprocessed], context: Context) -> None:
    """Raises Uncacheable unless the entry names each file that the preprocessor was seen to read."""
    base_dirs = context.base_dirs.as_released()
    old = _dependencies_of(entry, base_dirs)
    if found.trouble:
        raise found.trouble
    known = {_inode(path) for kind, path in old if kind in (Dependency.FILE, Dependency.TOOL)}
    probed = known | {_inode(path) for kind, path in old if kind == Dependency.EXISTS}
    own = (path for run in found.runs for path in run.reads if _is_own(path, base_dirs))
    headers = (path for text in texts for path in text.files if not path.startswith(context.scratch.prefix))
    if not known.issuperset(map(_inode, headers)) or not probed.issuperset(map(_inode, own)):
        refuse("the preprocessor reads a file that it does not name")


def check_dependencies(entry: Entry, found: Accesses, base_dirs: BaseDirs) -> None:
    """Raises Uncacheable unless each dependency that the entry lacks is sure to have been the same then."""
    messages = entry.stdout + entry.stderr
    for kind, subject in found.dependencies.keys() - _dependencies_of(entry, base_dirs):
        is_set = (
            kind == Dependency.VARIABLE
            and subject in os.environ
            and subject not in (*_HARMLESS_VARIABLES, *key.VARIABLES)
        )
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
