"""Runs one action, and fetches what it made."""

from __future__ import annotations

import functools
import queue
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from crosstool_shim.cache.local.store import Store
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.reapi import messages_pb2 as messages
from crosstool_shim.cache.remote.reapi.blobs import Blobs, Digest, Upload
from crosstool_shim.cache.remote.reapi.channel import ATTEMPTS, Channel, RpcFailure
from crosstool_shim.cache.remote.transports.base import check_size
from crosstool_shim.model.statistics import RemoteTrouble, Trouble
from crosstool_shim.util.process import MAX_KEPT_BYTES, Result
from crosstool_shim.util.startup.tuples import NamedTuple

MAX_OUTPUT_BYTES = 1 << 30
#: A tool is this large, and all the compiles of a build would send it at once.
_SENT_BY_ONE_BYTES = 16 << 20
_NOT_YET_RUNNING = (1, 2)  # CACHE_CHECK and QUEUED
_MAX_QUIET_SECONDS = 30


class RemoteAction(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]
    inputs: Mapping[str, tuple[str, Digest]]  # by its path in the input root, each file's path here
    outputs: Sequence[str]
    platform: Sequence[Sequence[str]]


class Execution:
    """`run` blocks. Another thread may watch `queued_since`, and cancel."""

    def __init__(
        self, action: RemoteAction, channel: Channel, deadline: Deadline, store: Store, *, afresh: bool
    ) -> None:
        self._action = action
        self._channel = channel
        self._deadline = deadline
        self._store = store
        self._afresh = afresh
        self._blobs = Blobs(channel, deadline)
        self._upload = Upload()
        self._digest = _describe(action, self._upload)
        self._operation = ""
        self._stream: Any = None
        self._is_cancelled = False
        self.queued_since: float | None = None

    def run(self) -> tuple[Result, dict[str, bytes]]:
        capabilities = self._deadline.run(lambda: self._channel.capabilities(self._deadline))
        if not capabilities.execution_capabilities.exec_enabled:
            raise RemoteTrouble(Trouble.REMOTE_UNFIT, "it is a cache, and executes nothing")
        for attempt in range(ATTEMPTS):
            try:
                self._send_inputs()
                if fetched := self._deadline.run(functools.partial(self._fetch, self._execute())):
                    return fetched
                self._afresh = True  # An output was evicted, and the action cache may still name it.
            except RpcFailure as failure:
                # An input was evicted after we sent it, or the server forgot the operation.
                if failure.code not in ("FAILED_PRECONDITION", "NOT_FOUND") or attempt + 1 == ATTEMPTS:
                    failure.wait_or_raise(attempt, self._deadline)
        raise RemoteTrouble(Trouble.REMOTE_FULL, "it evicts outputs before they can be fetched")

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._stream:
            self._stream.cancel()
        if self._operation:
            self._channel.tell("CancelOperation", {"name": self._operation}, self._deadline)

    def _send_inputs(self) -> None:
        missing = self._deadline.run(lambda: self._blobs.missing(self._upload.sources))
        largest = max(missing, key=lambda digest: digest.size_bytes, default=Digest("", 0))
        lock = self._store.take_turn(largest.hash) if largest.size_bytes > _SENT_BY_ONE_BYTES else None
        try:
            self._deadline.run(
                lambda: self._blobs.upload(self._upload, self._blobs.missing(missing) if lock else missing)
            )
        finally:
            if lock:
                lock.remove()

    def _execute(self) -> Any:
        self._operation, self.queued_since = "", time.monotonic()
        request: tuple[str, dict[str, Any]] = (
            "Execute",
            {"action_digest": self._digest, "skip_cache_lookup": self._afresh},
        )
        breaks = 0
        while True:
            began = time.monotonic()
            try:
                operation = self._follow(*request)
                break
            except RpcFailure as failure:
                if not self._operation:
                    raise
                # A proxy may cut every long stream, while the action goes on.
                breaks = 0 if time.monotonic() - began > self._deadline.seconds else breaks + 1
                failure.wait_or_raise(breaks - 1, self._deadline)
                request = "WaitExecution", {"name": self._operation}
        self.queued_since = None
        response = messages.ExecuteResponse.FromString(operation.response.value)
        for status in (operation.error, response.status):
            if status.code:
                raise RpcFailure.of_status(status)
        return response.result

    def _follow(self, method: str, fields: Mapping[str, Any]) -> Any:
        """A long action says nothing, and nor does a hung server. Asking something else tells them apart."""
        if self._is_cancelled:
            raise RpcFailure("CANCELLED", "the stage was taken back")
        self._stream = self._channel.stream_from(method, fields, self._deadline)
        updates: queue.Queue[Any] = queue.Queue(16)
        threading.Thread(target=_relay, args=(self._stream, updates), daemon=True).start()
        quiet = self._deadline.seconds
        while True:
            try:
                update = updates.get(timeout=quiet)
            except queue.Empty:
                self._deadline.run(lambda: self._channel.capabilities(self._deadline, afresh=True))
                quiet = min(2 * quiet, _MAX_QUIET_SECONDS)
                continue
            if isinstance(update, RpcFailure):
                raise update
            if update.done:
                return update
            self._operation = update.name
            is_queued = messages.ExecuteOperationMetadata.FromString(update.metadata.value).stage in _NOT_YET_RUNNING
            self.queued_since = (self.queued_since or time.monotonic()) if is_queued else None

    def _fetch(self, result: Any) -> tuple[Result, dict[str, bytes]] | None:
        """Only the outputs that were asked for. None if one is no longer there."""
        outputs = {each.path: each for each in result.output_files if each.path in self._action.outputs}
        wanted = {Digest.of_message(each.digest): each.contents for each in outputs.values() if not result.exit_code}
        check_size(sum(abs(digest.size_bytes) for digest in wanted), MAX_OUTPUT_BYTES)
        streams = []
        for named, inline in ((result.stdout_digest, result.stdout_raw), (result.stderr_digest, result.stderr_raw)):
            streams.append(digest := Digest.of_message(named) if named.size_bytes else Digest.of(inline))
            check_size(digest.size_bytes, MAX_KEPT_BYTES)
            wanted.setdefault(digest, inline)
        found = self._blobs.download(wanted)
        if not found.keys() >= wanted.keys():
            return None
        made = {path: found[Digest.of_message(each.digest)] for path, each in outputs.items() if not result.exit_code}
        return Result(result.exit_code, found[streams[0]], found[streams[1]]), made


def _relay(stream: Any, updates: queue.Queue[Any]) -> None:
    try:
        for operation in stream:
            updates.put(operation)
        updates.put(RpcFailure("UNAVAILABLE", "the stream ended before the action did"))
    except Exception:
        updates.put(RpcFailure.of_call(stream))


def _describe(action: RemoteAction, upload: Upload) -> dict[str, Any]:
    """In the canonical form: every list is sorted. Older servers read the fields that newer ones ignore."""
    platform = {"properties": [{"name": name, "value": value} for name, value in sorted(map(tuple, action.platform))]}
    command = messages.Command(
        arguments=action.argv,
        environment_variables=[{"name": name, "value": value} for name, value in sorted(action.env.items())],
        output_paths=sorted(action.outputs),
        output_files=sorted(action.outputs),
        platform=platform,
    )
    root = _directory(action.inputs, upload)
    return upload.add_message(
        messages.Action(command_digest=upload.add_message(command), input_root_digest=root, platform=platform)
    )


def _directory(inputs: Mapping[str, tuple[str, Digest]], upload: Upload) -> dict[str, Any]:
    nodes = []
    below: dict[str, dict[str, tuple[str, Digest]]] = {}
    for path, source in sorted(inputs.items()):
        name, _, rest = path.partition("/")
        if rest:
            below.setdefault(name, {})[rest] = source
        else:
            nodes.append({"name": name, "digest": upload.add_file(*source), "is_executable": True})
    folders = [{"name": name, "digest": _directory(below[name], upload)} for name in sorted(below)]
    return upload.add_message(messages.Directory(files=nodes, directories=folders))
