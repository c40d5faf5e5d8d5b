"""Sends stages to a farm. One that does not come back right is run here."""

from __future__ import annotations

import functools
import os
import select
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from crosstool_shim.cache.remote.health import Use
from crosstool_shim.cache.remote.server import open_server
from crosstool_shim.config.context import Context
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import Action, Observed, RemoteCommand
from crosstool_shim.model.statistics import RemoteTrouble, StageOutcome, Trouble, Uncacheable, Unsplittable
from crosstool_shim.util import files, heartbeat
from crosstool_shim.util.lock_dir import Topic
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.process import Result

if TYPE_CHECKING:
    from crosstool_shim.cache.remote.reapi.channel import Channel
    from crosstool_shim.execution.farm.operation import Execution
    from crosstool_shim.execution.farm.packing import Packer


class RemoteStage:
    """An action on the farm. Only `step` writes files."""

    is_our_descendant = False

    def __init__(
        self, action: Action, command: RemoteCommand, execution: Execution, farm: Farm, found: Accesses
    ) -> None:
        """`found` is what was sent, and so what its result rests on."""
        self._action, self._found = action, found
        self.observed: Observed | None = None
        server, self._has_idle_core = farm.server, farm.has_idle_core
        self._command = command
        self._execution = execution
        self._server = server
        self._queue_seconds = server.deadline(Use.EXECUTING).seconds
        self._latest_end = time.monotonic() + server.settings.number("remote.stage_timeout")
        self._outcome: tuple[Result, dict[str, bytes]] | None = None
        self._is_wanted = True
        self._place = farm.hand_out_place()
        reader, writer = os.pipe()
        self.descriptors = [reader]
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

    def _is_overdue(self) -> bool:
        """Waiting in the farm's queue costs nothing while this machine is busy."""
        queued = self._execution.queued_since
        if time.monotonic() > self._latest_end:
            self._server.note(
                Use.EXECUTING, RemoteTrouble(Trouble.REMOTE_TIMEOUT, "a stage passed remote.stage_timeout")
            )
        elif queued and time.monotonic() - queued > self._queue_seconds and self._has_idle_core():
            self._server.note(
                Use.EXECUTING, RemoteTrouble(Trouble.REMOTE_QUEUED, "no worker took a stage while we were idle")
            )
        else:
            return False
        return True

    def step(self, readable: Collection[int]) -> bool:
        if self.descriptors[0] not in readable:
            return self._is_overdue() and self.end()
        self._leave()
        if result := self._collect():
            self.observed = result, self._found
        return True

    def wait(self) -> Result | None:
        while not self.step(select.select(self.descriptors, [], [], 0.2)[0]):
            pass
        return self.observed[0] if self.observed else None

    def end(self, signal_number: int = 0) -> bool:
        self._is_wanted = False
        self._execution.cancel()
        self._leave()
        return True

    def _leave(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.pop())
        if self._place:
            self._place.close()

    def _collect(self) -> Result | None:
        """None if it must run here. A failure may be the worker's, so only a local one is believed."""
        from crosstool_shim.execution.farm.packing import NOT_STARTED, inside

        if self._outcome is None:
            return None
        result, made = self._outcome
        outputs = [made.get(inside(path)) for path in self._command.outputs or self._action.writes]
        if result.status in NOT_STARTED or (not result.status and None in outputs):
            detail = f"a worker could not run {self._action.name}, or returned no output: {result.text}"
            self._server.note(Use.EXECUTING, RemoteTrouble(Trouble.REMOTE_UNFIT, detail))
            return None
        self._server.health[Use.EXECUTING].worked()
        contents = [each or b"" for each in outputs]
        # On a terminal, the tool would have used colour.
        if result.status or (result.text and os.isatty(2)) or not self._command.is_exact(result, contents):
            self._server.traffic["stages_redone"] += 1
            return None
        for path, data in zip(self._action.writes, contents, strict=False):
            files.write(path, data)
        return result


class Farm:
    outcome = StageOutcome.REMOTE

    def __init__(
        self,
        context: Context,
        env: Mapping[str, str],
        has_idle_core: Callable[[], bool] = lambda: True,
        *,
        afresh: bool,
    ) -> None:
        self.has_idle_core = has_idle_core
        self.server = open_server("remote.executor", context.settings, context.store)
        self._context = context
        self._env = env
        self._afresh = afresh
        self._place: LockFile | None = None

    def has_room(self) -> bool:
        """One user's compiles share `remote.jobs` places. One that this takes is kept for the next start."""
        lock_dir, number, count = self._context.lock_dir, 0, self._context.settings.number("remote.jobs")
        while lock_dir and count and not self._place:
            if number == count:
                return False
            try:
                heartbeat.keep_alive(place := lock_dir.hold(Topic.FARM, str(number), wait=False))
            except BlockingIOError:
                count += heartbeat.has_lapsed(lock_dir.path(Topic.FARM, str(number)))
                number += 1
            except OSError:
                break
            else:
                self._place = place
        return True

    def hand_out_place(self) -> LockFile | None:
        place, self._place = self._place, None
        return place

    def start(self, action: Action) -> RemoteStage | None:
        """None if it must run here."""
        try:
            return self._start(action)
        finally:
            if unused := self.hand_out_place():
                unused.close()

    def _start(self, action: Action) -> RemoteStage | None:
        if not (action.remote_command and self.server.admits(Use.EXECUTING)):
            return None
        try:
            command = action.remote_command()
        except (Uncacheable, Unsplittable):
            command = None
        found = Accesses()
        execution = command and self.server.attempt(
            Use.EXECUTING, lambda: self._execution(command, command.outputs or action.writes, found)
        )
        if command and execution:
            return RemoteStage(action, command, execution, self, found)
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
