"""`enum.StrEnum`, which Python 3.10 lacks."""

from __future__ import annotations

from enum import Enum


class StrEnum(str, Enum):
    """A member prints and serialises as its value, and equals that value when it is read back."""

    def __str__(self) -> str:
        return str.__str__(self)
