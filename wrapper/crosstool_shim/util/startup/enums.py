"""`enum.StrEnum`, which is slow to define, and which Python 3.10 lacks."""

from __future__ import annotations

from collections.abc import Iterator

from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from enum import StrEnum as StrEnum
else:

    class _Enumeration(type):
        def __init__(cls, name: str, bases: tuple[type, ...], body: dict[str, object]) -> None:
            cls._members = {}
            for key in filter(str.isupper, body):
                member = cls.__new__(cls, *(body[key] if isinstance(body[key], tuple) else [body[key]]))
                member.name, member.value = key, str(member)
                setattr(cls, key, cls._members.setdefault(member.value, member))

        def __call__(cls, value: str) -> str:
            if value not in cls._members:
                raise ValueError(f"{value!r} is not a valid {cls.__name__}")
            return cls._members[value]

        def __iter__(cls) -> Iterator[str]:
            return iter(cls._members.values())

    class StrEnum(str, metaclass=_Enumeration):
        """Each name in capitals is a member. It prints and serialises as its value, and equals that value."""

        def __reduce_ex__(self, protocol: int) -> tuple[object, ...]:
            return type(self), (self.value,)
