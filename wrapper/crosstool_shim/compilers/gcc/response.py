"""Response files, by each compiler's own rules. They are not the shell's."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable, Iterable, Sequence

from crosstool_shim.util.errors import UserError
from crosstool_shim.util.system import System

MAX_DEPTH = 64
MAX_FILES = 2000
MAX_BYTES = 64 << 20

#: A word, and where it came from.
Word = tuple[str, str]

_GCC_WORD = r"""(?as)(?:[^\s'"\\]+|\\.?|'(?:[^'\\]|\\.?)*(?:'|\Z)|"(?:[^"\\]|\\.?)*(?:"|\Z))+"""
_GCC_PIECE = r"""(?s)\\(.?)|'((?:[^'\\]|\\.?)*)(?:'|\Z)|"((?:[^"\\]|\\.?)*)(?:"|\Z)"""
_ESCAPE = r"(?s)\\(.?)"


def unescape(text: str) -> str:
    return re.sub(_ESCAPE, r"\1", text) if "\\" in text else text


def split_gcc(text: str) -> list[str]:
    """Both quotes group, and a backslash escapes anywhere, also inside single quotes."""

    def unquote(piece: re.Match[str]) -> str:
        return piece[1] if piece[1] is not None else unescape(piece[2] or piece[3] or "")

    return [re.sub(_GCC_PIECE, unquote, word) for word in re.findall(_GCC_WORD, text)]


def join_gcc(words: Iterable[str]) -> str:
    return "".join((re.sub(r"""([\s'"\\])""", r"\\\1", word) or '""') + "\n" for word in words)


class ResponseFiles:
    """Reads the response files of one command, within the limits. With no `system`, their names stay as words."""

    def __init__(self, system: System | None) -> None:
        self._system = system
        self._files = 0
        self._bytes = 0

    def words(self, path: str, split: Callable[[str], list[str]], enclosing: Sequence[str]) -> list[Word] | None:
        """None where the file can't be read, which the compiler then reports in its own way."""
        if self._system is None:
            return None
        if path in enclosing:
            raise UserError(
                f"response file {path} includes itself: {' -> '.join([*enclosing, path])}. Break the cycle."
            )
        self._files += 1
        if len(enclosing) >= MAX_DEPTH or self._files > MAX_FILES:
            raise UserError(f"{path}: more than {MAX_DEPTH} levels or {MAX_FILES} response files. Merge some.")
        try:
            with self._system.open(path) as file:
                data = file.read(MAX_BYTES - self._bytes + 1)
        except OSError:
            return None
        self._bytes += len(data)
        if self._bytes > MAX_BYTES:
            raise UserError(f"{path}: response files hold more than {MAX_BYTES >> 20} MiB. Is this the right file?")
        if b"\0" in data:
            return None  # clang reads UTF-16, and the others fail in a way that gets advice.
        return [(word, f"the response file {path}") for word in split(os.fsdecode(data.removeprefix(codecs.BOM_UTF8)))]

    def expand_at_files(self, words: Iterable[Word], enclosing: Sequence[str] = ()) -> list[Word]:
        expanded: list[Word] = []
        for word, origin in words:
            inner = self.words(word[1:], split_gcc, enclosing) if word.startswith("@") else None
            if inner is None:
                expanded.append((word, origin))
            else:
                expanded += self.expand_at_files(inner, [*enclosing, word[1:]])
        return expanded
