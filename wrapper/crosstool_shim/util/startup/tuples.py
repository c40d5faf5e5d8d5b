"""`typing.NamedTuple`. The original compiles a function for each class, and each of its annotations."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Iterable

from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:
    #: Its fields' getters work on any tuple, and are quicker than properties.
    _Places = namedtuple("_Places", [f"at{place}" for place in range(24)])

    class _Maker(type):
        def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, object]) -> type:
            fields = tuple(body.get("__annotations__", ()))
            defaults = {field: body[field] for field in fields if field in body}
            if tuple(defaults) != fields[len(fields) - len(defaults) :]:
                raise TypeError(f"{name}: a field without a default follows one with a default")
            body.update((field, getattr(_Places, f"at{place}")) for place, field in enumerate(fields))
            body.update(__slots__=(), __match_args__=fields, _fields=fields, _field_defaults=defaults)
            return super().__new__(cls, name, bases, body)

    class NamedTuple(tuple, metaclass=_Maker):
        def __new__(cls, /, *values: object, **named: object) -> NamedTuple:
            if named or len(values) != len(cls._fields):
                for field in cls._fields[len(values) :]:
                    if field not in named and field not in cls._field_defaults:
                        raise TypeError(f"{cls.__name__} needs its {field}")
                    values += (named.pop(field) if field in named else cls._field_defaults[field],)
                if named or len(values) != len(cls._fields):
                    raise TypeError(f"{cls.__name__} has only these fields, each once: {', '.join(cls._fields)}")
            return tuple.__new__(cls, values)

        @classmethod
        def _make(cls, values: Iterable[object]) -> NamedTuple:
            return cls(*values)

        def _replace(self, /, **changed: object) -> NamedTuple:
            values = tuple(map(changed.pop, self._fields, self))
            return type(self)(*values, **changed)

        def _asdict(self) -> dict[str, object]:
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self) -> tuple[object, ...]:
            return tuple(self)

        def __repr__(self) -> str:
            return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._asdict().items())})"
