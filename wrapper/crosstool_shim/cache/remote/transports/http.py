"""GET and PUT. Redirects are not followed, so credentials go nowhere else."""

from __future__ import annotations

import http.client
import os
import time
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.transports import base, bazel_layout
from crosstool_shim.model import address as addresses
from crosstool_shim.model.address import Address
from crosstool_shim.model.statistics import RemoteTrouble, Trouble

_COUNTERS = dict.fromkeys((401, 403, 405), Trouble.REMOTE_REFUSED) | dict.fromkeys((413, 507), Trouble.REMOTE_FULL)
_MAX_ERROR_BYTES = 4 << 20
_SUCCESSES = (200, 201, 204)
_TRANSIENT = (429, 500, 502, 503, 504)
_PAUSES_SECONDS = (0.04, 0.12)


class BadRequest(RemoteTrouble):
    """The status 400."""


class FlatFiles:
    """With no folders, which a WebDAV server would want made first."""

    def __init__(self, address: Address, credentials: Credentials, deadline: Deadline) -> None:
        self.address = address
        self.credentials = credentials
        self._deadline = deadline
        self._connection = _connection(address, credentials)

    def get(self, names: Sequence[str], limit: int) -> list[bytes | None]:
        return [self.request("GET", f"{layout.FORMAT}-{name}", b"", limit) for name in names]

    def put(self, items: Mapping[str, bytes]) -> None:
        for name, data in items.items():
            self.request("PUT", f"{layout.FORMAT}-{name}", data)

    def headers(self, method: str, path: str, body: bytes) -> dict[str, str]:
        return {name.title(): value for name, value in self.credentials.request_headers.items()}

    def complaint(self, status: int, body: bytes) -> str:
        """What an error's body adds to its status."""
        return ""

    def request(self, method: str, name: str, body: bytes, limit: int = _MAX_ERROR_BYTES) -> bytes | None:
        """None for what is absent."""
        path = quote("/" + f"{self.address.path}/{name}".lstrip("/"))
        for pause in (*_PAUSES_SECONDS, 0):
            response, data = self._exchange(method, path, body, limit)
            if response.status not in _TRANSIENT or not pause:
                break
            time.sleep(pause)
        if response.status in _SUCCESSES:
            return data
        complaint = self.complaint(response.status, data)
        if method == "GET" and response.status == 404 and not complaint:
            return None
        detail = f"{method} gave {response.status} {response.reason} {complaint}"
        kind = BadRequest if response.status == 400 else RemoteTrouble
        raise kind(_COUNTERS.get(response.status, Trouble.REMOTE_ERROR), detail)

    def _exchange(self, method: str, path: str, body: bytes, limit: int) -> tuple[http.client.HTTPResponse, bytes]:
        headers = self.headers(method, path, body) | ({"Content-Length": str(len(body))} if body else {})
        self._deadline.asked()
        try:
            self._connection.request(method, path, base.chunks(body, self._deadline) if body else None, headers)
        except (BrokenPipeError, ConnectionResetError):
            if not self._connection.sock:
                raise
            # A server that refuses a body may have said why before it hung up.
        response = self._connection.getresponse()
        base.check_size(response.length or 0, limit := limit if response.status in _SUCCESSES else _MAX_ERROR_BYTES)
        data = base.read_up_to(limit, response.read1, self._deadline)
        response.close()
        return response, data


class Client(FlatFiles):
    """bazel-remote takes any other name than its own for a bad request, and then gets its own."""

    def __init__(self, address: Address, credentials: Credentials, deadline: Deadline) -> None:
        super().__init__(address, credentials, deadline)
        self._is_bazels = address.options.get("layout") == "bazel"

    def get(self, names: Sequence[str], limit: int) -> list[bytes | None]:
        if not self._is_bazels:
            try:
                return super().get(names, limit)
            except BadRequest:
                self._is_bazels = True
        return [bazel_layout.get(self.request, name, limit) for name in names]

    def put(self, items: Mapping[str, bytes]) -> None:
        if not self._is_bazels:
            try:
                return super().put(items)
            except BadRequest:
                self._is_bazels = True
        for name, data in items.items():
            bazel_layout.put(self.request, name, data)
        return None


def _connection(address: Address, credentials: Credentials) -> http.client.HTTPConnection:
    if not address.uses_tls:
        return http.client.HTTPConnection(address.host, address.port)
    proxy = _proxy_for(address)
    first = proxy or address
    connection = http.client.HTTPSConnection(first.host, first.port, context=credentials.tls())
    if proxy:
        user, _, password = map(addresses.unquoted, proxy.login.partition(":"))
        login = Credentials(user, password).authorization
        connection.set_tunnel(address.host, address.port, {"Proxy-Authorization": login} if login else {})
    return connection


def _proxy_for(address: Address) -> Address | None:
    named = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not named or address.is_loopback:
        return None
    from urllib.request import proxy_bypass

    return None if proxy_bypass(address.host) else addresses.parse(named if "://" in named else f"http://{named}")
