"""The header names that source text may look up.

Conditionals are not evaluated, so this finds too much, which can only cause a miss.
"""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator, Mapping

from crosstool_shim.tuples import NamedTuple

INCLUDE, PROBE, EMBED = "include", "probe", "embed"

_NAME = rb'(<[^>\n]+>|"[^"\n]+")'
_INCLUDE = re.compile(rb"#[ \t]*(include_next|include|import|embed)\b[ \t]*" + _NAME + b"?")
_DEFINE = re.compile(rb"[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_CONDITIONAL = re.compile(rb"[ \t]*#[ \t]*(?:if|elif)\b")
_COMMENT = re.compile(rb'("[^"\n]*")|/\*(?s:.)*?(?:\*/|\Z)|//.*')
_OPERATORS = (b"__has_include", b"__has_include_next", b"__has_include__", b"__has_include_next__", b"__has_embed")


class Lookup(NamedTuple):
    kind: str
    name: str
    #: For a quoted name, the folder that is tried first; ANYWHERE where a macro may carry it to another file.
    beside: str | None
    goes_on: bool = False  # `_next`: what is found first may be passed over


ANYWHERE = "\0"


class Directives:
    def __init__(self, texts: Mapping[str, bytes]) -> None:
        self.lookups: dict[Lookup, None] = {}
        #: The folders of files that have `#include MACRO`. What that found is known, but not its spelling.
        self.computing_folders: set[str] = set()
        #: Whether a macro makes the name in a `__has_include`, which leaves no trace if nothing is found.
        self.has_computed_probe = False
        texts = {path: text.removeprefix(codecs.BOM_UTF8) for path, text in texts.items()}
        for path, text in texts.items():
            self._add_includes(os.path.dirname(path) or ".", text)
        self._add_probes(texts)

    def _add_includes(self, folder: str, text: bytes) -> None:
        for found in _INCLUDE.finditer(text):
            kind = EMBED if found[1] == b"embed" else INCLUDE
            if found[2]:
                self._add(kind, found[2], folder, found[1].endswith(b"_next"))
            elif not text[text.rfind(b"\n", 0, found.start()) + 1 : found.start()].strip():
                self.computing_folders.add(folder)
                self.has_computed_probe |= kind == EMBED

    def _add(self, kind: str, spelled: bytes, folder: str, goes_on: bool) -> None:
        beside = folder if spelled.startswith(b'"') else None
        if b"\0" not in spelled:
            self.lookups[Lookup(kind, os.fsdecode(spelled[1:-1]), beside, goes_on)] = None

    def _add_probes(self, texts: Mapping[str, bytes]) -> None:
        """Libraries wrap `__has_include` in macros of their own, so each such macro is followed in turn."""
        pending, seen = list(_OPERATORS), set(_OPERATORS)
        texts = {path: text.replace(b"\\\r\n", b"").replace(b"\\\n", b"") for path, text in texts.items()}
        while pending:
            operator = pending.pop()
            for path, text in texts.items():
                for line in _lines_with(operator, text):
                    wrapper = self._add_probes_in(line, operator, os.path.dirname(path) or ".")
                    if wrapper and wrapper not in seen:
                        seen.add(wrapper)
                        pending.append(wrapper)

    def _add_probes_in(self, line: bytes, operator: bytes, folder: str) -> bytes | None:
        """Returns the macro that the line defines, if that passes a name on to `operator`."""
        line = _COMMENT.sub(lambda found: found[1] or b" ", line)
        define = _DEFINE.match(line)
        if not define and not _CONDITIONAL.match(line):
            return None
        body = define[3] if define else line
        parameters = set(re.findall(rb"\w+", (define[2] or b"").replace(b"...", b"__VA_ARGS__"))) if define else set()
        wraps = False
        for use in re.finditer(rb"(defined[\s(]*)?\b%s\b\s*(\(\s*(?:%s|(\w*)\s*\))?)?" % (operator, _NAME), body):
            if use[1]:
                continue
            if use[3] and not (use[3].startswith(b"<") and parameters.intersection(re.findall(rb"\w+", use[3]))):
                kind = EMBED if operator == b"__has_embed" else PROBE
                self._add(kind, use[3], ANYWHERE if define else folder, operator != b"__has_include")
            elif define and (not use[2] or use[4] in parameters):
                wraps = True
            elif use[2]:
                self.has_computed_probe = True
        return define[1] if define and wraps else None


def _lines_with(word: bytes, text: bytes) -> Iterator[bytes]:
    end = 0
    while (position := text.find(word, end)) >= 0:
        end = text.find(b"\n", position) % (len(text) + 1)
        start = text.rfind(b"\n", 0, position) + 1
        # A comment may carry a directive over several lines.
        while (close := text.find(b"*/", start, position)) >= 0 and 0 <= (
            opened := text.rfind(b"/*", 0, close)
        ) < start:
            start = text.rfind(b"\n", 0, opened) + 1
        while (
            text.rfind(b"/*", position, end) > text.rfind(b"*/", position, end)
            and (close := text.find(b"*/", end)) >= 0
        ):
            end = text.find(b"\n", close) % (len(text) + 1)
        yield text[start:end]
