"""The attributes that gcc's precompiled headers are known to keep.

Others may be lost in silence. `init_priority` is, and so is the lasting effect of `optimize` on gcc's own options.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

#: Each choice starts with a literal, which `re` finds many times faster.
START = rb"_(?<!\w_)_attribute(?:__)?\b|\[\["
#: The tests give each to each gcc.
KEPT = frozenset(
    b"""abi_tag access alias aligned alloc_align alloc_size always_inline artificial assume cleanup cold
    const deprecated error externally_visible fallthrough flatten format format_arg gnu_inline hot leaf
    likely malloc may_alias maybe_unused mode no_instrument_function no_sanitize no_sanitize_address
    no_unique_address noclone nodiscard noinline nonnull nonstring noreturn nothrow packed pure
    returns_nonnull returns_twice section sentinel simd target tls_model unlikely unused used vector_size
    visibility warn_unused_result warning weak weakref""".split()
)
#: With a value, these set a priority.
KEPT_WITHOUT_VALUE = frozenset((b"constructor", b"destructor"))
_OTHER_COMPILERS = (b"clang", b"_Clang", b"msvc")
#: Brackets and words inside one, or in a directive, are not code.
LITERAL = rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_TOKEN = re.compile(rb"\n#[^\n]*|%s|[()\[\]]|(?P<name>\w+(?:\s*::\s*\w+)?)" % LITERAL)


def are_kept(text: bytes, start: int) -> bool:
    """For the list that begins at a match of START."""
    for spelled, has_value in _listed(text, start):
        scope, _, name = (part.strip() for part in spelled.rpartition(b"::"))
        name = name.strip(b"_")
        if not (name in KEPT or (name in KEPT_WITHOUT_VALUE and not has_value) or scope in _OTHER_COMPILERS):
            return False
    return True


def _listed(text: bytes, start: int) -> Iterator[tuple[bytes, bool]]:
    """Both spellings have their names inside two brackets."""
    depth, name = 0, b""
    for token in _TOKEN.finditer(text, start):
        if depth == 2 and token["name"]:
            name = token["name"]
            yield name, False
        elif token[0] in (b"(", b"["):
            depth += 1
            if depth == 3:
                yield name, True
        elif token[0] in (b")", b"]"):
            depth -= 1
            if depth <= 0:
                return
