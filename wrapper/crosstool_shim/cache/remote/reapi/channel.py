"""Calls to a gRPC server, with the retries that the specification asks for."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import ROUND_TRIP_SECONDS, Deadline
from crosstool_shim.model.address import Address
from crosstool_shim.model.statistics import RemoteTrouble, Trouble
from crosstool_shim.util import environment, files

# gRPC's logs would land among the compiler's messages.
with environment.Defaults(GRPC_VERBOSITY="NONE", GRPC_ENABLE_FORK_SUPPORT="0"):
    import grpc

from crosstool_shim.cache.remote.reapi import messages_pb2 as messages
from crosstool_shim.cache.remote.reapi.methods import METHODS

CODES = {code.value[0]: code.name for code in grpc.StatusCode}
ATTEMPTS = 3
_TRANSIENT = ("UNAVAILABLE", "ABORTED", "INTERNAL", "UNKNOWN")
_COUNTERS = {
    **dict.fromkeys(("UNAUTHENTICATED", "PERMISSION_DENIED"), Trouble.REMOTE_REFUSED),
    "UNAVAILABLE": Trouble.REMOTE_DOWN,
    "RESOURCE_EXHAUSTED": Trouble.REMOTE_FULL,
    "DATA_LOSS": Trouble.REMOTE_DAMAGED,
}
_BACK_OFF_SECONDS = 0.04
_MAX_MESSAGE_BYTES = 64 << 20
T = TypeVar("T")


class RpcFailure(RemoteTrouble):
    """A status other than OK."""

    def __init__(self, code: str, text: str, details: Sequence[Any] = ()) -> None:
        is_tls = code == "UNAVAILABLE" and any(word in text.lower() for word in ("ssl", "handshake", "certificate"))
        super().__init__(Trouble.REMOTE_TLS if is_tls else _COUNTERS.get(code, Trouble.REMOTE_ERROR), f"{code}: {text}")
        self.code = code
        hints = [messages.RetryInfo.FromString(each.value) for each in details if each.type_url.endswith(".RetryInfo")]
        #: How long the server asks us to wait before we try again.
        self.delay = next((hint.retry_delay.seconds + hint.retry_delay.nanos / 1e9 for hint in hints), None)

    @classmethod
    def of_status(cls, status: Any) -> RpcFailure:
        return cls(CODES.get(status.code, "UNKNOWN"), status.message, status.details)

    @classmethod
    def of_call(cls, error: Any) -> RpcFailure:
        packed = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
        return cls(error.code().name, error.details() or "", messages.Status.FromString(packed).details)

    def wait_or_raise(self, attempt: int, deadline: Deadline) -> None:
        delay = _BACK_OFF_SECONDS * 2**attempt if self.delay is None else self.delay
        is_transient = self.code in _TRANSIENT or self.delay is not None
        if not is_transient or attempt + 1 >= ATTEMPTS or not 0 <= delay < deadline.seconds:
            raise self
        time.sleep(delay)


def retried(work: Callable[[], T], deadline: Deadline) -> T:
    attempt = 0
    while True:
        try:
            return work()
        except grpc.RpcError as error:
            RpcFailure.of_call(error).wait_or_raise(attempt, deadline)
        except RpcFailure as failure:
            failure.wait_or_raise(attempt, deadline)
        attempt += 1


class Channel:
    def __init__(self, address: Address, credentials: Credentials) -> None:
        self.instance = address.path
        self._metadata = list(credentials.request_headers.items())
        self._capabilities: Any = None
        target = f"[{address.host}]:{address.port}" if ":" in address.host else f"{address.host}:{address.port}"
        options = [
            ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
            ("grpc.enable_http_proxy", int(not address.is_loopback)),
        ]
        with environment.Defaults(GRPC_VERBOSITY="NONE"):
            if address.uses_tls:
                self._channel = grpc.secure_channel(f"dns:///{target}", _tls(credentials), options)
            else:
                self._channel = grpc.insecure_channel(f"dns:///{target}", options)

    def capabilities(self, deadline: Deadline, *, afresh: bool = False) -> Any:
        if afresh or self._capabilities is None:
            self._capabilities = self.call("GetCapabilities", {}, deadline)
        return self._capabilities

    def call(self, method: str, fields: Mapping[str, Any], deadline: Deadline) -> Any:
        return self.call_each(method, [fields], deadline)[0]

    def call_each(self, method: str, requests: Sequence[Mapping[str, Any]], deadline: Deadline) -> list[Any]:
        """All at once. An action that the cache lacks gives None."""

        def answer(future: Any) -> Any:
            if method == "GetActionResult" and future.code() == grpc.StatusCode.NOT_FOUND:
                return None
            deadline.received(future.result().ByteSize())
            return future.result()

        def attempt() -> list[Any]:
            deadline.asked()
            return list(map(answer, [self._start(method, fields, deadline) for fields in requests]))

        return retried(attempt, deadline)

    def tell(self, method: str, fields: Mapping[str, Any], deadline: Deadline) -> None:
        """For a call that a server need not support. It gets the time of one round trip."""
        with contextlib.suppress(grpc.FutureTimeoutError):
            self._start(method, fields, deadline).exception(ROUND_TRIP_SECONDS)

    def _start(self, method: str, fields: Mapping[str, Any], deadline: Deadline) -> Any:
        request = self._request(method, fields)
        deadline.sent(request.ByteSize())
        return self._channel.unary_unary(*_signature(method)).future(request, metadata=tuple(self._metadata))

    def stream_from(self, method: str, fields: Mapping[str, Any], deadline: Deadline) -> Any:
        deadline.asked()
        request = self._request(method, fields)
        return self._channel.unary_stream(*_signature(method))(request, metadata=tuple(self._metadata))

    def stream_to(self, method: str, requests: Iterator[Any], deadline: Deadline) -> Any:
        deadline.asked()
        return self._channel.stream_unary(*_signature(method))(requests, metadata=tuple(self._metadata))

    def _request(self, method: str, fields: Mapping[str, Any]) -> Any:
        request = METHODS[method].request(**fields)
        if hasattr(request, "instance_name"):
            request.instance_name = self.instance
        return request


def _signature(name: str) -> tuple[str, Any, Any]:
    method = METHODS[name]
    return f"/{method.service}/{name}", method.request.SerializeToString, method.response.FromString


def _tls(credentials: Credentials) -> Any:
    """gRPC would trust only the authorities that it ships with, and not this machine's."""
    import ssl

    if credentials.ca_file or credentials.client_cert:
        credentials.tls()  # It says what is wrong with a file, where gRPC would only fail.
    named = credentials.ca_file or os.environ.get("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")
    authorities = named or ssl.get_default_verify_paths().cafile
    own = files.read(credentials.client_cert) if credentials.client_cert else None
    return grpc.ssl_channel_credentials(files.read(authorities) if authorities else None, own, own)
