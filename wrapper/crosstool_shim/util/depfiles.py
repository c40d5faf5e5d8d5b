"""Depfiles, in make's syntax."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from crosstool_shim.util import files, process
from crosstool_shim.util.startup.enums import StrEnum


class Style(StrEnum):
    """Whose way of breaking long lines."""

    GCC = "gcc"
    CLANG = "clang"


_WORD = r"(?:\\[ \t#]|\\(?!\r?\n)|[^\s\\]+)+"
_LOGICAL_LINE = r"(?s)(?:[^\n\\]+|\\.?)*"
_ESCAPES = str.maketrans({" ": "\\ ", "\t": "\\\t", "#": "\\#", "$": "$$"})
_COLON = r" ?:(?=\s|\Z)"


def escape(path: str) -> str:
    return path.translate(_ESCAPES)


def prerequisites(text: str) -> list[str]:
    """Those of the first rule. The others are the empty rules of -MP."""
    words = re.findall(_WORD, _split(text)[1].partition(":")[2]) if text else []
    return list(map(_unescape, words))


def targets(text: str) -> str:
    return re.sub(r" \\\r?\n ", " ", _split(text)[0])


def wrapped(text: str, style: Style) -> str:
    """With each rule's lines broken where gcc or clang breaks them."""
    return re.sub(_LOGICAL_LINE, lambda line: _wrapped_rule(line[0], style), text)


def _wrapped_rule(text: str, style: Style) -> str:
    head, rule, _ = _split(text)
    if not rule or head.startswith("#"):
        return text
    lines = [head + ":"]
    column = len(os.fsencode(lines[0]))
    for word in re.findall(_WORD, rule.partition(":")[2]):
        size = len(os.fsencode(word if style == Style.GCC else _unescape(word)))
        if column + size > 72:
            lines.append("" if style == Style.GCC else " ")
            column = 0 if style == Style.GCC else 2
        lines[-1] += f" {word}"
        column += size + 1
    return " \\\n".join(lines)


def _unescape(word: str) -> str:
    return re.sub(r"\\([ \t#])", r"\1", word).replace("$$", "$")


def retarget(text: str, target: str) -> str:
    _, rule, rest = _split(text)
    return target + rule + rest


def amend(text: str, extra: Iterable[str], unwanted_prefix: str, *, phony: bool) -> str:
    """Add prerequisites, and drop temporary ones. A file that needs neither is left as it is."""
    listed = prerequisites(text)
    known = set(map(os.path.normpath, listed))
    extra = [path for path in extra if os.path.normpath(path) not in known]
    wanted = [path for path in dict.fromkeys([*listed, *extra]) if not path.startswith(unwanted_prefix)]
    if wanted == list(dict.fromkeys(listed)):
        return text
    words = [escape(path) for path in wanted]
    empty_rules = "".join(f"\n{word}:\n" for word in words[1:]) if phony else ""
    return _split(text)[0] + ": " + " \\\n  ".join(words) + "\n" + empty_rules


def amend_file(path: str, extra: Iterable[str], unwanted_prefix: str, *, phony: bool, show: bool = False) -> None:
    """With `show`, the result goes to standard output."""
    text = files.read_text(path) if os.path.isfile(path) else ""
    amended = amend(text, extra, unwanted_prefix, phony=phony) if text else ""
    if show:
        process.show_result(os.fsencode(amended))
    elif amended != text:
        files.write_atomically(os.path.realpath(path), os.fsencode(amended))


def append(path: str, extra: list[str]) -> None:
    """Adds prerequisites, each with an empty rule."""
    text = files.read_text(path)
    known = set(prerequisites(text))
    if words := [escape(each) for each in extra if each not in known]:
        targets, rule, rest = _split(text)
        added = "".join(f" \\\n  {word}" for word in words) + (rest or "\n") + "".join(f"\n{word}:\n" for word in words)
        files.write_atomically(os.path.realpath(path), os.fsencode(targets + rule + added))


def _split(text: str) -> tuple[str, str, str]:
    """The targets, the rest of the first rule from its colon on, and what follows."""
    first = re.match(_LOGICAL_LINE, text)
    end = first.end() if first else 0
    colon = re.search(_COLON, text[:end])
    start = colon.start() if colon else end
    return text[:start], text[start:end], text[end:]
