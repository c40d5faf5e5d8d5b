"""What a transport is, and which one an address calls for."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.model.address import Address
from crosstool_shim.model.statistics import RemoteTrouble, Trouble

CHUNK_BYTES = 1 << 18
_MODULES = {"file": "folder", "rediss": "redis", "https": "http", "grpc": "action_cache", "grpcs": "action_cache"}


class Transport(Protocol):
    """It blocks, reports its progress to a `Deadline`, and raises on trouble. Making one sends nothing."""

    def get(self, names: Sequence[str], limit: int) -> list[bytes | None]:
        """None for what is absent. `limit` is the most bytes for each."""

    def put(self, items: Mapping[str, bytes]) -> None:
        """In their order."""


def connect(address: Address, credentials: Credentials, deadline: Deadline) -> Transport:
    module = importlib.import_module(f"{__package__}.{_MODULES.get(address.scheme, address.scheme)}")
    transport: Transport = module.Client(address, credentials, deadline)
    return transport


def read_up_to(limit: int, read: Callable[[int], bytes], deadline: Deadline) -> bytes:
    data = bytearray()
    while chunk := read(CHUNK_BYTES):
        deadline.received(len(chunk))
        data += chunk
        check_size(len(data), limit)
    return bytes(data)


def check_size(size: int, limit: int) -> None:
    if not 0 <= size <= limit:
        raise RemoteTrouble(Trouble.REMOTE_DAMAGED, f"it offered a file of more than {limit} bytes")


def chunks(data: bytes, deadline: Deadline) -> Iterator[bytes]:
    for start in range(0, len(data), CHUNK_BYTES):
        yield (chunk := data[start : start + CHUNK_BYTES])
        deadline.sent(len(chunk))
