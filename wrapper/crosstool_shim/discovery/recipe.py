"""How a compile is cached, given a back end's way to watch its compiler."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from crosstool_shim import conditions
from crosstool_shim.args.job import Job
from crosstool_shim.context import Context
from crosstool_shim.discovery import key
from crosstool_shim.plan import Command, Discovery
from crosstool_shim.system import files

if TYPE_CHECKING:
    from crosstool_shim.discovery.evidence import Evidence


class Scanner(Protocol):
    """Any method may raise `Uncacheable`."""

    def watched(self, commands: Sequence[Command]) -> Sequence[Command]:
        """Called before the compile. Returns the commands to run."""

    def evidence(self) -> Evidence:
        """Called after it."""

    def files_seen(self) -> list[str]:
        """Without running anything more."""

    def preprocess(self) -> Evidence:
        """Runs every pass's preprocessor afresh, and no compile."""


class CompileRecipe:
    def __init__(
        self,
        job: Job,
        commands: Sequence[Command],
        outputs: Sequence[str],
        context: Context,
        make_scanner: Callable[[], Scanner],
    ) -> None:
        """`job` is the commands as the compiler will read them. A hit needs no scanner, so none is imported for it."""
        self.job = job
        self.commands = commands
        self.outputs = outputs
        self.context = context
        self.scanner = functools.cache(make_scanner)
        self.variables: Sequence[str] = ()
        #: Set by stages that kept the checkout's path out of device code.
        self.paths_are_mapped = False
        self.more_fields: Callable[[], Mapping[str, str]] = dict

    def key_fields(self) -> dict[str, str]:
        key.check_arguments(self.job.args)
        return {**key.fields(self.job, self.commands, self.variables, self.context), **self.more_fields()}

    def watched(self, commands: Sequence[Command]) -> Sequence[Command]:
        self.context.scratch.make()
        # A second cache behind us could hand over a stale object.
        uncached = [command._replace(env={**command.env, "CCACHE_DISABLE": "1"}) for command in commands]
        return self.scanner().watched(uncached)

    def discover(self) -> Discovery:
        from crosstool_shim.discovery.findings import Findings

        findings = Findings(self.job, self.scanner().evidence(), self.outputs, self.context.places)
        found = findings.gather([command.argv[0] for command in self.commands], self.key_fields(), self.context.memo)
        if key.maps_device_paths(self.job, self.context.settings) and not self.paths_are_mapped:
            found.add(conditions.PLACE, *self.context.places.bases, conditions.CWD)
        return found

    def files_seen(self) -> list[str]:
        return self.scanner().files_seen()

    def preprocessed_digest(self) -> str:
        self.context.scratch.make()
        return files.digest_text(*(text.digest_of_code() for text in self.scanner().preprocess().texts))
