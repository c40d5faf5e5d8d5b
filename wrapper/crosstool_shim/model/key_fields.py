"""The labelled parts of a key, by which `shim why` names what changed."""

from __future__ import annotations

from collections.abc import Mapping

from crosstool_shim.model.statistics import Miss
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.tuples import NamedTuple


class FieldKind(StrEnum):
    FLAGS = "flag"
    SOURCE = "source"
    VARIABLE = "variable"
    TOOL = "tool"
    MACHINE = "machine"
    PATH = "path"

    @property
    def miss(self) -> Miss:
        """How a change to such a field is counted."""
        return Miss(self.value)


class Field(NamedTuple):
    kind: FieldKind
    subject: str = ""


Fields = dict[Field, str]


def subjects(fields: Fields, kind: FieldKind) -> dict[str, str]:
    """The values of one kind, by subject."""
    return {field.subject: value for field, value in fields.items() if field.kind is kind}


def to_json(fields: Fields) -> dict[str, str]:
    """Keys are digests of this, so it must never change."""
    return {f"{kind} {subject}" if subject else kind.value: value for (kind, subject), value in fields.items()}


def from_json(stored: Mapping[str, str]) -> Fields:
    labelled = ((label.partition(" "), value) for label, value in stored.items())
    return {Field(FieldKind(kind), subject): value for (kind, _, subject), value in labelled}
