"""Whether a compile may have turned a file's name into code, judged from its texts without preprocessing them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping

from crosstool_shim.compilers.keys.preprocessed import asks_for_file_names
from crosstool_shim.util import bundles, pasting

_MACROS = (b"__FILE__", b"__BASE_FILE__")
#: Device code, bitcode and LTO sections hide their strings.
_PACKED = (b"\x50\xed\x55\xba", bundles.COMPRESSED, b"BC\xc0\xde", b".gnu.lto_")
_UNNAMED_TYPE = rb"\]\s*(?:[({<]|mutable|->)|\b(?:struct|class|union|enum)\s*[{:]"
_MAX_MACROS = 200


def may_be_expanded(texts: Mapping[str, bytes], own: Collection[str], words: Collection[str], result: bytes) -> bool:
    """`own` are the files whose names are in question.

    `assert` and the C++ library's own macros only print the name, so it can be found in a plain object.
    """
    everything = [*texts.values(), *(_as_directive(word) for word in words if "FILE" in word)]
    macros = (_as_directive(word) + b"\n" for word in words if word.startswith("-D") or re.match(r"\w+=", word))
    if any(map(asks_for_file_names, everything)) or pasting.may_spell_file_name(
        [*map(texts.__getitem__, own), *macros]
    ):
        return True
    is_plain = not any(mark in result for mark in _PACKED)
    pending, seen = list(_MACROS), set(_MACROS)
    while pending and len(seen) < _MAX_MACROS:
        macro = pending.pop()
        if any(_lines_with(macro, texts[path], directives=False) for path in own):
            return True
        for line in (line for text in everything for line in _lines_with(macro, text, directives=True)):
            defined = re.match(rb"\s*#\s*define\s+(\w+)", line)
            name = defined[1] if defined else macro
            if name not in seen and not (
                is_plain and re.match(rb"assert(_perror)?\Z|__glibcxx|_GLIBCXX|_LIBCPP", name)
            ):
                seen.add(name)
                pending.append(name)
    return bool(pending)


def names_unnamed_types(texts: Mapping[str, bytes], own: Collection[str]) -> bool:
    """clang puts the path of a lambda in __PRETTY_FUNCTION__, where code may hash it."""
    users = (text for path, text in texts.items() if os.path.basename(path) not in ("assert.h", "c++config.h"))
    asks = any(b"__PRETTY_FUNCTION__" in text for text in users if b"_GLIBCXX_" not in text)
    return asks and any(re.search(_UNNAMED_TYPE, texts[path]) for path in own)


def _as_directive(word: str) -> bytes:
    return os.fsencode("#define " + word.removeprefix("-D").replace("=", " ", 1))


def _lines_with(name: bytes, text: bytes, *, directives: bool) -> list[bytes]:
    """Those that use a name: the definitions of other macros, or else the code."""
    if name not in text:
        return []
    return [line for line in _logical_lines(name, text) if bool(re.match(rb"\s*#\s*define\b", line)) == directives]


def _logical_lines(name: bytes, text: bytes) -> Iterator[bytes]:
    for use in re.finditer(re.escape(name) + rb"\b", text):
        start = text.rfind(b"\n", 0, use.start())
        while text[max(0, start - 2) : max(0, start)].rstrip(b"\r").endswith(b"\\"):
            start = text.rfind(b"\n", 0, start)
        line = text[start + 1 : use.start()]
        if not re.search(rb"\w\Z", line):
            yield line + name
