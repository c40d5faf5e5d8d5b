"""Named files in Bazel's HTTP cache: each is a blob under cas/, and the one output of a result under ac/."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable

from crosstool_shim.cache.local import layout
from crosstool_shim.model.statistics import RemoteTrouble, Trouble

#: Takes a method, a path, a body and the most bytes of the answer.
Request = Callable[[str, str, bytes, int], bytes | None]
_MAX_RESULT_BYTES = 1 << 16
#: The output's path, and the start of its digest.
_OUTPUT = rb"\x0a\x04data\x12.\x0a\x40([0-9a-f]{64})"


def get(request: Request, name: str, limit: int) -> bytes | None:
    if (result := request("GET", _result_path(name), b"", _MAX_RESULT_BYTES)) is None:
        return None
    if not (found := re.search(_OUTPUT, result, re.S)):
        raise RemoteTrouble(Trouble.REMOTE_DAMAGED, "it sent a result that is not the shim's")
    return request("GET", f"cas/{found[1].decode()}", b"", limit)


def put(request: Request, name: str, data: bytes) -> None:
    """The server checks that the result is an ActionResult. Its four fields are written here, to spare protobuf."""
    blob = hashlib.sha256(data).hexdigest()
    digest = _field(1, blob.encode()) + b"\x10" + _varint(len(data))
    request("PUT", f"cas/{blob}", data, _MAX_RESULT_BYTES)
    request("PUT", _result_path(name), _field(2, _field(1, b"data") + _field(2, digest)), _MAX_RESULT_BYTES)


def _result_path(name: str) -> str:
    return "ac/" + hashlib.sha256(f"crosstool-shim {layout.FORMAT} {name}".encode()).hexdigest()


def _field(number: int, data: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
