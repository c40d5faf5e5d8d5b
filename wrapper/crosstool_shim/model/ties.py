"""Decides whether another checkout may use a result: a whole compile's, or a stage's."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import ENVIRONMENT, OF_CHECKOUT, BaseDirs, is_within, mentions, moved
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.tuples import NamedTuple


class Tie(StrEnum):
    """How a folder's path binds a result."""

    INPUT = "input"  # The tool was given it as text, or reached it by a route that does not move.
    OUTPUT = "output"  # The tool took it from a file's name, which a prefix map can change.


class Evidence(NamedTuple):
    program: str
    words: Sequence[str]  # its words and its variables' values, without those that are typed as paths
    found: Accesses
    read: Mapping[str, bytes]
    messages: str
    outputs: Sequence[bytes]


#: Given a folder's placeholder and the files read under it: whether a search of the outputs would find their paths.
IsSearchable = Callable[[Evidence, str, list[str]], bool]


def ties(base_dirs: BaseDirs, evidence: Evidence, is_searchable: IsSearchable | None = None) -> dict[str, Tie]:
    """By placeholder. Unless a back end vouches for the outputs, every folder binds."""
    bases = base_dirs.bases
    if not is_searchable:
        return dict.fromkeys(bases, Tie.INPUT)
    tied, anchored = {}, _anchored(base_dirs, evidence)
    read = [text for path, text in evidence.read.items() if not base_dirs.configures_a_toolchain(path)]
    for name, folder in bases.items():
        texts = ["\n".join(evidence.words), moved(evidence.messages, {folder: name})]
        own = [path for path in evidence.read if path.startswith(folder) and base_dirs.portable(path).startswith(name)]
        if (
            name in anchored
            or any(mentions(text, folder) for text in (*map(os.fsencode, texts), *read))
            or _is_included_from_above(name, base_dirs, evidence.read)
        ):
            tied[name] = Tie.INPUT
        elif any(os.fsencode(folder) in data for data in evidence.outputs) or not is_searchable(evidence, name, own):
            tied[name] = Tie.OUTPUT
    return tied


def _is_included_from_above(name: str, base_dirs: BaseDirs, read: Mapping[str, bytes]) -> bool:
    """Whether an environment inside the checkout may have been included through one of the checkout's folders."""
    folder = base_dirs.bases[name]
    if not (name.startswith(ENVIRONMENT) and folder.startswith(tuple(base_dirs.of_checkout.values()))):
        return False
    last = os.fsencode(os.path.basename(folder))
    directive = rb'["<](?:[^">\n]*/)?%s/' % re.escape(last)
    return any(re.search(directive, text) for text in read.values() if last + b"/" in text)


def _anchored(base_dirs: BaseDirs, evidence: Evidence) -> list[str]:
    """The folders outside the checkout that a tool may also reach by a route which does not move with them."""
    outside = {name: folder for name, folder in base_dirs.bases.items() if name not in OF_CHECKOUT}
    if not outside:
        return []
    tools = [path for path in evidence.found.subjects(Dependency.TOOL) if path.startswith("/")]
    # A compiler searches its own prefix unasked.
    above = {os.path.normpath(path.rpartition("/bin/")[0]) for path in tools if "/bin/" in path}
    for text in (*evidence.found.words, *(piece for word in evidence.words for piece in re.split("[:\n]", word))):
        if "/" in text and (named := re.fullmatch(r"(?:-[\w-]+=?)?(/.+)", text)):
            above.add(os.path.normpath(named[1]))
    above -= {"/", ".", "/usr"}
    above = {folder for folder in above if not base_dirs.portable(folder).startswith(OF_CHECKOUT)}

    def is_anchored(folder: str) -> bool:
        holds_a_tool = any(is_within(tool, folder) for tool in tools) and not is_within(evidence.program, folder)
        lies_below = any(folder != each and is_within(os.path.normpath(folder), each) for each in above)
        return holds_a_tool or lies_below

    return [name for name, folder in outside.items() if is_anchored(folder)]
