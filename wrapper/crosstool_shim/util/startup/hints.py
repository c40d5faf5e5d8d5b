"""The names of `typing` that a compile's modules use, without the import of `typing`."""

from __future__ import annotations

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, BinaryIO, NoReturn, Protocol, TypeVar
else:
    Any = BinaryIO = NoReturn = Protocol = object

    def TypeVar(name: str) -> type:
        return object


__all__ = ["TYPE_CHECKING", "Any", "BinaryIO", "NoReturn", "Protocol", "TypeVar"]
