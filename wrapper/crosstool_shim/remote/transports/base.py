"""What a transport is, and which one an address calls for."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from crosstool_shim.errors import RemoteTrouble
from crosstool_shim.remote.credentials import Credentials
from crosstool_shim.remote.patience import Patience
from crosstool_shim.settings.address import Address

CHUNK_BYTES = 1 << 18
_MODULES = {"file": "folder", "rediss": "redis", "https": "http", "grpc": "action_cache", "grpcs": "action_cache"}


class Transport(Protocol):
    """It blocks, reports its progress to a `Patience`, and raises on trouble. Making one sends nothing."""

    def get(self, names: Sequence[str], limit: int) -> list[bytes | None]:
        """None for what is absent. `limit` is the most bytes for each."""

    def put(self, items: Mapping[str, bytes]) -> None:
        """In their order."""


def connect(address: Address, credentials: Credentials, patience: Patience) -> Transport:
    module = importlib.import_module(f"{__package__}.{_MODULES.get(address.scheme, address.scheme)}")
    transport: Transport = module.Client(address, credentials, patience)
    return transport


def read_up_to(limit: int, read: Callable[[int], bytes], patience: Patience) -> bytes:
    data = bytearray()
    while chunk := read(CHUNK_BYTES):
        patience.received(len(chunk))
        data += chunk
        check_size(len(data), limit)
    return bytes(data)


def check_size(size: int, limit: int) -> None:
    if not 0 <= size <= limit:
        raise RemoteTrouble("remote_damaged", f"it offered a file of more than {limit} bytes")


def chunks(data: bytes, patience: Patience) -> Iterator[bytes]:
    for start in range(0, len(data), CHUNK_BYTES):
        yield (chunk := data[start : start + CHUNK_BYTES])
        patience.sent(len(chunk))
