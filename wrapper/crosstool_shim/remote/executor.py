"""Sends stages to a farm. One that does not come back right is run here."""

from __future__ import annotations

import functools
import os
import select
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from crosstool_shim.context import Context
from crosstool_shim.errors import RemoteTrouble, Uncacheable, Unsplittable
from crosstool_shim.found import Discovery
from crosstool_shim.pipeline import Parcel, Stage
from crosstool_shim.remote.health import EXECUTING
from crosstool_shim.remote.server import Server, open_server
from crosstool_shim.system import files
from crosstool_shim.system.process import Result

if TYPE_CHECKING:
    from crosstool_shim.remote.packing import Packer
    from crosstool_shim.remote.reapi.channel import Channel
    from crosstool_shim.remote.reapi.execution import Execution


class Away:
    """A stage on the farm. `descriptor` becomes readable once it is over. Only `collect` writes files."""

    def __init__(self, stage: Stage, parcel: Parcel, execution: Execution, server: Server, found: Discovery) -> None:
        self.stage = stage
        #: Its inputs are what was sent.
        self.found = found
        self.began = time.time()
        self._parcel = parcel
        self._execution = execution
        self._server = server
        self._queue_seconds = server.patience(EXECUTING).seconds
        self._deadline = time.monotonic() + server.settings.number("remote.stage_timeout")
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
            self._outcome = self._server.attempt(EXECUTING, run)
        finally:
            os.close(writer)

    def is_overdue(self, has_idle_core: Callable[[], bool]) -> bool:
        """Waiting in the farm's queue costs nothing while this machine is busy."""
        queued = self._execution.queued_since
        if time.monotonic() > self._deadline:
            self._server.note(EXECUTING, RemoteTrouble("remote_timeout", "a stage passed remote.stage_timeout"))
        elif queued and time.monotonic() - queued > self._queue_seconds and has_idle_core():
            self._server.note(EXECUTING, RemoteTrouble("remote_queued", "no worker took a stage while we were idle"))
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
        from crosstool_shim.remote.packing import NOT_STARTED, inside

        os.close(self.descriptor)
        if self._outcome is None:
            return None
        result, made = self._outcome
        outputs = [made.get(inside(path)) for path in self.stage.outputs]
        if result.status in NOT_STARTED or (not result.status and None in outputs):
            detail = f"a worker could not run {self.stage.name}, or returned no output: {result.text}"
            self._server.note(EXECUTING, RemoteTrouble("remote_unfit", detail))
            return None
        self._server.health[EXECUTING].worked()
        contents = [each or b"" for each in outputs]
        # On a terminal, the tool would have used colour.
        if result.status or (result.text and os.isatty(2)) or not self._parcel.is_exact(result, contents):
            self._server.traffic["stages_redone"] += 1
            return None
        for path, data in zip(self.stage.outputs, contents, strict=True):
            files.write(path, data)
        return result


class Executor:
    def __init__(self, context: Context, env: Mapping[str, str], *, afresh: bool) -> None:
        self.server = open_server("remote.executor", context.settings, context.store)
        self._context = context
        self._env = env
        self._afresh = afresh

    def send(self, stage: Stage) -> Away | None:
        """None if it must run here."""
        if not (stage.parcel and self.server.admits(EXECUTING)):
            return None
        try:
            parcel = stage.parcel()
        except (Uncacheable, Unsplittable):
            parcel = None
        found = Discovery()
        execution = parcel and self.server.attempt(EXECUTING, lambda: self._execution(parcel, stage.outputs, found))
        if parcel and execution:
            return Away(stage, parcel, execution, self.server, found)
        self.server.traffic["stages_kept"] += 1
        return None

    def _execution(self, parcel: Parcel, outputs: Sequence[str], found: Discovery) -> Execution | None:
        from crosstool_shim.remote.packing import Unsendable
        from crosstool_shim.remote.reapi.execution import Execution

        try:
            action = self._packer.action(parcel, outputs, found)
        except Unsendable:
            return None
        return Execution(
            action, self._channel, self.server.patience(EXECUTING), self._context.store, afresh=self._afresh
        )

    @functools.cached_property
    def _packer(self) -> Packer:
        from crosstool_shim.remote.packing import Packer

        pairs = self._context.settings.text("remote.platform").split(",")
        return Packer(self._context.memo, self._env, [pair.split("=", 1) for pair in pairs if pair])

    @functools.cached_property
    def _channel(self) -> Channel:
        from crosstool_shim.remote.reapi.channel import Channel

        return Channel(self.server.address, self.server.credentials)
