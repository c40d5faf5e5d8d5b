"""Sends stages to a farm. One that does not come back right is run here."""

from __future__ import annotations

import functools
import os
import select
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from crosstool_shim.cache.remote.health import Use
from crosstool_shim.cache.remote.server import Server, open_server
from crosstool_shim.config.context import Context
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import RemoteCommand, Stage
from crosstool_shim.model.statistics import RemoteTrouble, Trouble, Uncacheable, Unsplittable
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

if TYPE_CHECKING:
    from crosstool_shim.cache.remote.reapi.channel import Channel
    from crosstool_shim.execution.farm.operation import Execution
    from crosstool_shim.execution.farm.packing import Packer


class RemoteStage:
    """A stage on the farm. `descriptor` becomes readable once it is over. Only `collect` writes files."""

    def __init__(
        self, stage: Stage, command: RemoteCommand, execution: Execution, server: Server, found: Accesses
    ) -> None:
        self.stage = stage
        #: Its inputs are what was sent.
        self.found = found
        self.began = time.time()
        self._command = command
        self._execution = execution
        self._server = server
        self._queue_seconds = server.deadline(Use.EXECUTING).seconds
        self._latest_end = time.monotonic() + server.settings.number("remote.stage_timeout")
        self._outcome: tuple[Result, dict[str, bytes]] | None = None
        self._is_wanted = True
        self.descriptor, writer = os.pipe()
        threading.Thread(target=self._work, args=(writer,), daemon=True).start()

    def _work(self, writer: int) -> None:
        def run() -> tuple[Result, dict[str, bytes]] | None:
            try:
                return self._execution.run()
            except Exception:
                if self._is_wanted:
                    raise
                return None

        try:
            self._outcome = self._server.attempt(Use.EXECUTING, run)
        finally:
            os.close(writer)

    def is_overdue(self, has_idle_core: Callable[[], bool]) -> bool:
        """Waiting in the farm's queue costs nothing while this machine is busy."""
        queued = self._execution.queued_since
        if time.monotonic() > self._latest_end:
            self._server.note(
                Use.EXECUTING, RemoteTrouble(Trouble.REMOTE_TIMEOUT, "a stage passed remote.stage_timeout")
            )
        elif queued and time.monotonic() - queued > self._queue_seconds and has_idle_core():
            self._server.note(
                Use.EXECUTING, RemoteTrouble(Trouble.REMOTE_QUEUED, "no worker took a stage while we were idle")
            )
        else:
            return False
        return True

    def wait(self) -> Result | None:
        while not select.select([self.descriptor], [], [], 0.2)[0]:
            if self.is_overdue(lambda: True):
                self.end()
                return None
        return self.collect()

    def end(self) -> None:
        self._is_wanted = False
        self._execution.cancel()
        os.close(self.descriptor)

    def collect(self) -> Result | None:
        """None if it must run here. A failure may be the worker's, so only a local one is believed."""
        from crosstool_shim.execution.farm.packing import NOT_STARTED, inside

        os.close(self.descriptor)
        if self._outcome is None:
            return None
        result, made = self._outcome
        outputs = [made.get(inside(path)) for path in self.stage.outputs]
        if result.status in NOT_STARTED or (not result.status and None in outputs):
            detail = f"a worker could not run {self.stage.name}, or returned no output: {result.text}"
            self._server.note(Use.EXECUTING, RemoteTrouble(Trouble.REMOTE_UNFIT, detail))
            return None
        self._server.health[Use.EXECUTING].worked()
        contents = [each or b"" for each in outputs]
        # On a terminal, the tool would have used colour.
        if result.status or (result.text and os.isatty(2)) or not self._command.is_exact(result, contents):
            self._server.traffic["stages_redone"] += 1
            return None
        for path, data in zip(self.stage.outputs, contents, strict=True):
            files.write(path, data)
        return result


class Farm:
    def __init__(self, context: Context, env: Mapping[str, str], *, afresh: bool) -> None:
        self.server = open_server("remote.executor", context.settings, context.store)
        self._context = context
        self._env = env
        self._afresh = afresh

    def send(self, stage: Stage) -> RemoteStage | None:
        """None if it must run here."""
        if not (stage.remote_command and self.server.admits(Use.EXECUTING)):
            return None
        try:
            command = stage.remote_command()
        except (Uncacheable, Unsplittable):
            command = None
        found = Accesses()
        execution = command and self.server.attempt(
            Use.EXECUTING, lambda: self._execution(command, stage.outputs, found)
        )
        if command and execution:
            return RemoteStage(stage, command, execution, self.server, found)
        self.server.traffic["stages_kept"] += 1
        return None

    def _execution(self, command: RemoteCommand, outputs: Sequence[str], found: Accesses) -> Execution | None:
        from crosstool_shim.execution.farm.operation import Execution
        from crosstool_shim.execution.farm.packing import Unsendable

        try:
            action = self._packer.action(command, outputs, found)
        except Unsendable:
            return None
        return Execution(
            action, self._channel, self.server.deadline(Use.EXECUTING), self._context.store, afresh=self._afresh
        )

    @functools.cached_property
    def _packer(self) -> Packer:
        from crosstool_shim.execution.farm.packing import Packer

        pairs = self._context.settings.text("remote.platform").split(",")
        return Packer(self._context.memo, self._env, [pair.split("=", 1) for pair in pairs if pair])

    @functools.cached_property
    def _channel(self) -> Channel:
        from crosstool_shim.cache.remote.reapi.channel import Channel

        return Channel(self.server.address, self.server.credentials)
