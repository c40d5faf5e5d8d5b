"""The form in which a stage can skip the headers that an earlier one has parsed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.tuples import NamedTuple

#: Under `warm: auto`, fewer headers than this are not worth it. CUDA's own come to about 1.2 MB.
MIN_BYTES = 1_500_000


class Parkable(ABC):
    """A stage whose tool reads its text in order, and can be stopped anywhere in it.

    Its own file's names are taken out where they can't reach its result.
    """

    argv: Sequence[str]
    #: What must be the same, beside the start of `text`, for two stages to share a parse.
    identity: Sequence[str]
    text: bytes
    #: The file that `argv` names for `text`.
    path: str
    #: Where the source's own code begins in `text`.
    headers_end: int

    @abstractmethod
    def lay_out(self) -> None:
        """Writes the files that `argv` reads."""

    @abstractmethod
    def restored(self, result: Result) -> Result:
        """Gives the outputs and the messages the stage's own names. Raises RunsCold if they might differ from its."""


class WarmOffer(NamedTuple):
    path: str  # the stage's text, whose size tells whether a form is worth making
    form: Callable[[], Parkable]  # raises RunsCold
