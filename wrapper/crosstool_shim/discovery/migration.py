"""Confirms an entry of the first epoch, whose conditions were predicted, by one observed preprocessing."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn

from crosstool_shim import conditions
from crosstool_shim.cache.entry import Entry
from crosstool_shim.discovery import key
from crosstool_shim.discovery.observation import Observation
from crosstool_shim.errors import Uncacheable
from crosstool_shim.found import Discovery
from crosstool_shim.system import files
from crosstool_shim.toolchain import scripts

if TYPE_CHECKING:
    from crosstool_shim.discovery.recipe import CompileRecipe

#: That epoch did not record what these conditions ask about, so it is not known whether they hold.
_NEVER_RECORDED = (conditions.UNIT, conditions.NAME, conditions.MODIFIED, conditions.HOST)
#: gcc reads it in every run, and uses it to link.
_HARMLESS_VARIABLES = ("LIBRARY_PATH",)


def confirm(recipe: CompileRecipe, entry: Entry, outputs: Mapping[str, bytes]) -> Discovery:
    """The conditions to add to the entry's own, which hold. Raises Uncacheable."""
    context, places = recipe.context, recipe.context.places
    old = {(kind, places.local(subject)) for kind, subject, _, _ in entry.conditions}
    if not (recipe.preprocessor.is_complete() and recipe.was_sound()) or "-fpch-preprocess" in {
        arg.text for arg in recipe.job.args
    }:
        _refuse("its kind was not cached soundly")

    def is_own(path: str) -> bool:
        return places.portable(os.path.abspath(path)).startswith("<")

    observation = Observation([], context)
    texts = recipe.preprocess(observation)
    found = observation.found
    if found.trouble:
        raise found.trouble
    programs = (path for path in found.subjects(conditions.TOOL) if files.head(path, 2) == b"#!")
    if not all(scripts.only_passes_on(path, context.system) for path in programs):
        _refuse("a script stands in front of the compiler")
    known = {_inode(path) for kind, path in old if kind in (conditions.FILE, conditions.TOOL)}
    probed = known | {_inode(path) for kind, path in old if kind == conditions.EXISTS}
    reads = [path for run in found.runs for path in run.reads]
    own = filter(is_own, reads)
    headers = (path for text in texts for path in text.files if not path.startswith(context.scratch.prefix))
    if not known.issuperset(map(_inode, headers)) or not probed.issuperset(map(_inode, own)):
        _refuse("the preprocessor reads a file that it does not name")

    found.add(conditions.VARIABLE, *recipe.late_variables)
    messages = entry.stdout + entry.stderr
    recipe.complete(found, outputs, messages, texts)
    for kind, subject in found.conditions.keys() - old:
        is_set = (
            kind == conditions.VARIABLE
            and subject in os.environ
            and subject not in (*_HARMLESS_VARIABLES, *key.VARIABLES)
        )
        aliases = subject.split("\0")[:-1] if kind == conditions.ALIASES else []
        is_copy = any(os.path.isfile(path) and is_own(path) for path in aliases)
        is_moved = kind == conditions.PLACE and entry.bases != places.bases
        if kind in _NEVER_RECORDED or is_set or is_copy or is_moved:
            _refuse(f"it has no record of the {kind} {subject}")
    texts_read = (files.head(path, -1) for path in reads if messages)
    named = {os.fsdecode(name) for text in texts_read for name in re.findall(rb'#\s*(?:line\s+)?\d+\s+"(.+?)"', text)}
    if any(name in messages for name in named):
        _refuse("its messages may quote a file that `#line` names")
    return found


def _inode(path: str) -> str:
    return files.stamp(path).rpartition(":")[2]


def _refuse(reason: str) -> NoReturn:
    raise Uncacheable("unconfirmed", reason)
