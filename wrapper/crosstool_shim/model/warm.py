"""The forms in which a stage can skip the headers that an earlier one has parsed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.tuples import NamedTuple

#: Under `warm: auto`, fewer headers than this are not worth it. CUDA's own come to about 1.2 MB.
MIN_BYTES = 1_500_000


class WarmForm(ABC):
    """A stage, with its own file's names taken out where they can't reach its result."""

    #: What must be the same, beside the start of `text`, for two stages to share a parse.
    identity: Sequence[str]
    text: bytes
    #: Where the source's own code begins in `text`.
    headers_end: int

    @abstractmethod
    def restored(self, result: Result) -> Result:
        """Gives the outputs and the messages the stage's own names. Raises RunsCold if they might differ from its."""


class Parkable(WarmForm):
    """For a tool that reads its text in order, and can be stopped anywhere in it."""

    argv: Sequence[str]
    #: The file that `argv` names for `text`.
    path: str

    @abstractmethod
    def lay_out(self) -> None:
        """Writes the files that `argv` reads."""


class Cut(NamedTuple):
    """A place where a text can be split into a header and a rest."""

    offset: int
    preamble: str  # restores, for the rest, what a precompiled header does not keep


class Precompilable(WarmForm):
    """For a tool that takes a precompiled header."""

    #: Where `making` writes it, and `using` looks for it.
    header: str

    @abstractmethod
    def cut(self, limit: int) -> Cut:
        """The last one up to `limit`."""

    @abstractmethod
    def making(self, cut: Cut) -> Sequence[str]:
        """Writes the files that the command reads, and returns the command."""

    @abstractmethod
    def using(self, cut: Cut) -> Sequence[str]:
        """Likewise."""


class WarmOffer(NamedTuple):
    path: str  # the stage's text, whose size tells whether a form is worth making
    form: Callable[[], Parkable | Precompilable]  # raises RunsCold
