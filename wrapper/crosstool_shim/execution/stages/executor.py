"""What the scheduler needs of a place that runs actions."""

from __future__ import annotations

from collections.abc import Collection

from crosstool_shim.model.pipeline import Action, Observed
from crosstool_shim.model.statistics import StageOutcome
from crosstool_shim.util.startup.hints import Protocol


class Run(Protocol):
    """An action at work."""

    #: Set when it has ended. It stays None if the next executor must run the action.
    observed: Observed | None

    @property
    def descriptors(self) -> Collection[int]:
        """One becomes readable when there is news."""

    @property
    def is_our_descendant(self) -> bool: ...

    def step(self, readable: Collection[int]) -> bool:
        """Whether it has ended."""

    def end(self, signal_number: int) -> bool:
        """False if its tool may live on, and write files."""


class Executor(Protocol):
    #: `ran` for one that takes this machine's cores and memory.
    outcome: StageOutcome

    def has_room(self) -> bool:
        """Asked only of one that is not this machine."""

    def start(self, action: Action) -> Run | None:
        """None if the next executor must run it."""
