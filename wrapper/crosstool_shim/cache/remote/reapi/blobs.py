"""The content-addressed store: small blobs go in batches, and large ones as streams."""

from __future__ import annotations

import functools
import hashlib
import io
import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.reapi import messages_pb2 as messages
from crosstool_shim.cache.remote.reapi.channel import CODES, Channel, RpcFailure, retried
from crosstool_shim.cache.remote.transports.base import CHUNK_BYTES, check_size
from crosstool_shim.model.statistics import RemoteTrouble, Trouble
from crosstool_shim.util import files
from crosstool_shim.util.startup.tuples import NamedTuple

#: A batch shows no progress, so it must be small enough to pass within a time-out.
_BATCH_BYTES = 1 << 20
_BYTES_AROUND_A_BLOB = 128
_SHA256 = 1


class Digest(NamedTuple):
    hash: str
    size_bytes: int

    @classmethod
    def of(cls, data: bytes) -> Digest:
        return cls(hashlib.sha256(data).hexdigest(), len(data))

    @classmethod
    def of_file(cls, path: str) -> Digest:
        hasher = hashlib.sha256()
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                hasher.update(block)
            return cls(hasher.hexdigest(), file.tell())

    @classmethod
    def of_message(cls, message: Any) -> Digest:
        return cls(message.hash, message.size_bytes)


class Upload:
    """Blobs that a request will refer to. Each `add` gives the fields of a digest."""

    def __init__(self) -> None:
        self.sources: dict[Digest, bytes | str] = {}  # the content, or its path

    def add(self, data: bytes) -> dict[str, Any]:
        self.sources[digest := Digest.of(data)] = data
        return digest._asdict()

    def add_message(self, message: Any) -> dict[str, Any]:
        return self.add(message.SerializeToString(deterministic=True))

    def add_file(self, path: str, digest: Digest) -> dict[str, Any]:
        self.sources[digest] = path
        return digest._asdict()


class Blobs:
    def __init__(self, channel: Channel, deadline: Deadline) -> None:
        self._channel = channel
        self._deadline = deadline

    def missing(self, digests: Iterable[Digest]) -> list[Digest]:
        """A server must act as if it always had the empty blob."""
        asked = [digest for digest in digests if digest.size_bytes]
        request = {"blob_digests": [digest._asdict() for digest in asked]}
        answer = self._channel.call("FindMissingBlobs", request, self._deadline)
        lacking = set(map(Digest.of_message, answer.missing_blob_digests))
        return [digest for digest in asked if digest in lacking]

    def upload(self, upload: Upload, digests: Iterable[Digest]) -> None:
        batches, large = self._split(digests)
        for batch in batches:
            retried(functools.partial(self._update, {each: upload.sources[each] for each in batch}), self._deadline)
        for digest in large:
            retried(functools.partial(self._write, digest, upload.sources[digest]), self._deadline)

    def download(self, inlined: Mapping[Digest, bytes]) -> dict[Digest, bytes]:
        """`inlined` holds what came with each digest, if anything. Blobs that were evicted are left out."""
        found = {digest: data for digest, data in inlined.items() if len(data) == digest.size_bytes}
        batches, large = self._split(digest for digest in inlined if digest not in found)
        for batch in batches:
            found.update(retried(functools.partial(self._read_batch, batch), self._deadline))
        for digest in large:
            try:
                found[digest] = retried(functools.partial(self._read, digest), self._deadline)
            except RpcFailure as failure:
                if failure.code != "NOT_FOUND":
                    raise
        if any(digest.size_bytes and Digest.of(data) != digest for digest, data in found.items()):
            raise RemoteTrouble(Trouble.REMOTE_DAMAGED, "a blob does not match its digest")
        return found

    def _split(self, digests: Iterable[Digest]) -> tuple[list[list[Digest]], list[Digest]]:
        batches: list[list[Digest]] = []
        large: list[Digest] = []
        room = 0
        for digest in digests:
            size = digest.size_bytes + _BYTES_AROUND_A_BLOB
            if size > self._batch_limit:
                large.append(digest)
                continue
            if size > room:
                batches.append([])
                room = self._batch_limit
            batches[-1].append(digest)
            room -= size
        return batches, large

    @functools.cached_property
    def _batch_limit(self) -> int:
        offered = self._channel.capabilities(self._deadline).cache_capabilities
        if offered.digest_functions and _SHA256 not in offered.digest_functions:
            raise RemoteTrouble(Trouble.REMOTE_UNFIT, "it does not take SHA-256 digests")
        return int(min(offered.max_batch_total_size_bytes or _BATCH_BYTES, _BATCH_BYTES))

    def _update(self, sources: Mapping[Digest, bytes | str]) -> None:
        requests = [
            {"digest": digest._asdict(), "data": source if isinstance(source, bytes) else files.read(source)}
            for digest, source in sources.items()
        ]
        for response in self._channel.call("BatchUpdateBlobs", {"requests": requests}, self._deadline).responses:
            if response.status.code:
                raise RpcFailure.of_status(response.status)

    def _read_batch(self, digests: list[Digest]) -> dict[Digest, bytes]:
        request = {"digests": [digest._asdict() for digest in digests]}
        responses = self._channel.call("BatchReadBlobs", request, self._deadline).responses
        for response in responses:
            if CODES.get(response.status.code) not in ("OK", "NOT_FOUND"):
                raise RpcFailure.of_status(response.status)
        return {Digest.of_message(each.digest): each.data for each in responses if not each.status.code}

    def _write(self, digest: Digest, source: bytes | str) -> None:
        def requests(file: io.BufferedIOBase) -> Iterator[Any]:
            name = self._resource(f"uploads/{uuid.uuid4()}/", digest)
            for offset in range(0, digest.size_bytes, size := min(CHUNK_BYTES, max(self._batch_limit, 1 << 16))):
                data, is_last = file.read(size), offset + size >= digest.size_bytes
                yield messages.WriteRequest(resource_name=name, write_offset=offset, finish_write=is_last, data=data)
                self._deadline.sent(len(data))

        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            # The server ends the call early, with the full size, if another client got there first.
            committed = self._channel.stream_to("Write", requests(file), self._deadline).committed_size
        if committed != digest.size_bytes:
            raise RpcFailure("ABORTED", f"{committed} of {digest.size_bytes} bytes were stored")

    def _read(self, digest: Digest) -> bytes:
        data = bytearray()
        stream = self._channel.stream_from("Read", {"resource_name": self._resource("", digest)}, self._deadline)
        try:
            for response in stream:
                self._deadline.received(len(response.data))
                data += response.data
                check_size(len(data), digest.size_bytes)
        finally:
            stream.cancel()
        return bytes(data)

    def _resource(self, upload: str, digest: Digest) -> str:
        return f"{self._channel.instance}/{upload}blobs/{digest.hash}/{digest.size_bytes}".lstrip("/")
