"""Calls to a gRPC server, with the retries that the specification asks for."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from crosstool_shim.errors import RemoteTrouble
from crosstool_shim.remote.credentials import Credentials
from crosstool_shim.remote.patience import ROUND_TRIP_SECONDS, Patience
from crosstool_shim.settings.address import Address
from crosstool_shim.system import environment, files

# Its logs would land among the compiler's messages.
with environment.Defaults(GRPC_VERBOSITY="NONE", GRPC_ENABLE_FORK_SUPPORT="0"):
    import grpc

from crosstool_shim.remote.reapi import messages

CODES = {code.value[0]: code.name for code in grpc.StatusCode}
ATTEMPTS = 3
_TRANSIENT = ("UNAVAILABLE", "ABORTED", "INTERNAL", "UNKNOWN")
_COUNTERS = {
    **dict.fromkeys(("UNAUTHENTICATED", "PERMISSION_DENIED"), "remote_refused"),
    "UNAVAILABLE": "remote_down",
    "RESOURCE_EXHAUSTED": "remote_full",
    "DATA_LOSS": "remote_damaged",
}
_BACK_OFF_SECONDS = 0.04
_MAX_MESSAGE_BYTES = 64 << 20
T = TypeVar("T")


class Failure(RemoteTrouble):
    """A status other than OK."""

    def __init__(self, code: str, text: str, details: Sequence[Any] = ()) -> None:
        is_tls = code == "UNAVAILABLE" and any(word in text.lower() for word in ("ssl", "handshake", "certificate"))
        super().__init__("remote_tls" if is_tls else _COUNTERS.get(code, "remote_error"), f"{code}: {text}")
        self.code = code
        hints = [messages.parse("RetryInfo", each.value) for each in details if each.type_url.endswith(".RetryInfo")]
        #: How long the server asks us to wait before we try again.
        self.delay = next((hint.retry_delay.seconds + hint.retry_delay.nanos / 1e9 for hint in hints), None)

    @classmethod
    def of_status(cls, status: Any) -> Failure:
        return cls(CODES.get(status.code, "UNKNOWN"), status.message, status.details)

    @classmethod
    def of_call(cls, error: Any) -> Failure:
        packed = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
        return cls(error.code().name, error.details() or "", messages.parse("Status", packed).details)

    def wait_or_raise(self, attempt: int, patience: Patience) -> None:
        delay = _BACK_OFF_SECONDS * 2**attempt if self.delay is None else self.delay
        is_transient = self.code in _TRANSIENT or self.delay is not None
        if not is_transient or attempt + 1 >= ATTEMPTS or not 0 <= delay < patience.seconds:
            raise self
        time.sleep(delay)


def retried(work: Callable[[], T], patience: Patience) -> T:
    attempt = 0
    while True:
        try:
            return work()
        except grpc.RpcError as error:
            Failure.of_call(error).wait_or_raise(attempt, patience)
        except Failure as failure:
            failure.wait_or_raise(attempt, patience)
        attempt += 1


class Channel:
    def __init__(self, address: Address, credentials: Credentials) -> None:
        self.instance = address.path
        self._metadata = [("authorization", credentials.authorization)] * bool(credentials.authorization)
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

    def capabilities(self, patience: Patience, *, afresh: bool = False) -> Any:
        if afresh or self._capabilities is None:
            self._capabilities = self.call("GetCapabilities", {}, patience)
        return self._capabilities

    def call(self, method: str, fields: Mapping[str, Any], patience: Patience) -> Any:
        return self.call_each(method, [fields], patience)[0]

    def call_each(self, method: str, requests: Sequence[Mapping[str, Any]], patience: Patience) -> list[Any]:
        """All at once. An action that the cache lacks gives None."""

        def answer(future: Any) -> Any:
            if method == "GetActionResult" and future.code() == grpc.StatusCode.NOT_FOUND:
                return None
            patience.received(future.result().ByteSize())
            return future.result()

        def attempt() -> list[Any]:
            patience.asked()
            return list(map(answer, [self._start(method, fields, patience) for fields in requests]))

        return retried(attempt, patience)

    def tell(self, method: str, fields: Mapping[str, Any], patience: Patience) -> None:
        """For a call that a server need not support. It gets the time of one round trip."""
        with contextlib.suppress(grpc.FutureTimeoutError):
            self._start(method, fields, patience).exception(ROUND_TRIP_SECONDS)

    def _start(self, method: str, fields: Mapping[str, Any], patience: Patience) -> Any:
        request = self._request(method, fields)
        patience.sent(request.ByteSize())
        return self._channel.unary_unary(*_signature(method)).future(request, metadata=tuple(self._metadata))

    def stream_from(self, method: str, fields: Mapping[str, Any], patience: Patience) -> Any:
        patience.asked()
        request = self._request(method, fields)
        return self._channel.unary_stream(*_signature(method))(request, metadata=tuple(self._metadata))

    def stream_to(self, method: str, requests: Iterator[Any], patience: Patience) -> Any:
        patience.asked()
        return self._channel.stream_unary(*_signature(method))(requests, metadata=tuple(self._metadata))

    def _request(self, method: str, fields: Mapping[str, Any]) -> Any:
        is_named = "instance_name" in messages.FIELDS[f"{method}Request"]
        return messages.make(f"{method}Request", **fields, **({"instance_name": self.instance} if is_named else {}))


def _signature(method: str) -> tuple[str, Any, Any]:
    service, answer = messages.METHODS[method]
    serialise = messages.type_of(f"{method}Request").SerializeToString
    return f"/{service}/{method}", serialise, messages.type_of(answer).FromString


def _tls(credentials: Credentials) -> Any:
    """gRPC would trust only the authorities that it ships with, and not this machine's."""
    import ssl

    if credentials.ca_file or credentials.client_cert:
        credentials.tls()  # It says what is wrong with a file, where gRPC would only fail.
    named = credentials.ca_file or os.environ.get("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")
    authorities = named or ssl.get_default_verify_paths().cafile
    own = files.read(credentials.client_cert) if credentials.client_cert else None
    return grpc.ssl_channel_credentials(files.read(authorities) if authorities else None, own, own)
