"""Redis. Four commands are written out here: redis-py takes longer to import than a hit takes, and bounds no reply."""

from __future__ import annotations

import io
import os
import socket
from collections.abc import Mapping, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.transports import base
from crosstool_shim.model.address import Address
from crosstool_shim.model.statistics import RemoteTrouble, Trouble

_COUNTERS = dict.fromkeys(("NOAUTH", "WRONGPASS", "NOPERM", "READONLY", "DENIED"), Trouble.REMOTE_REFUSED)
_COUNTERS.update(OOM=Trouble.REMOTE_FULL, MISCONF=Trouble.REMOTE_FULL, LOADING=Trouble.REMOTE_DOWN)
_MAX_LINE_BYTES = 1024


class Client:
    def __init__(self, address: Address, credentials: Credentials, deadline: Deadline) -> None:
        self._address = address
        self._deadline = deadline
        self._tls = credentials.tls() if address.uses_tls else None
        self._connection: tuple[socket.socket, io.BufferedReader] | None = None
        user, password, token = credentials.user, credentials.password, credentials.token
        login = [word for word in (user, password) if word] or ([token] if token else [])
        # One word is a password, as for redis-cli. Beside a token it is a user, unless the token is the farm's.
        self._logins = [[user, token], login] if user and token and not password else [login]

    @property
    def _greeting(self) -> list[list[bytes]]:
        greeting = [["AUTH", *self._logins[0]]] if self._logins[0] else []
        if self._address.path:
            greeting.append(["SELECT", self._address.path])
        return [list(map(os.fsencode, words)) for words in greeting]

    def get(self, names: Sequence[str], limit: int) -> list[bytes | None]:
        return self._ask([[b"GET", _key(name)] for name in names], limit)

    def put(self, items: Mapping[str, bytes]) -> None:
        if self._connection is None and self._greeting:
            self._ask([], 0)  # If SELECT fails, nothing may go to another database.
        self._ask([[b"SET", _key(name), data] for name, data in items.items()], 0)

    def _ask(self, commands: list[list[bytes]], limit: int) -> list[bytes | None]:
        try:
            return self._exchange(commands, limit)
        except RemoteTrouble as trouble:
            if not (trouble.detail.startswith("WRONGPASS") and self._logins[1:]):
                raise
        self._logins, self._connection = self._logins[1:], None
        return self._exchange(commands, limit)

    def _exchange(self, commands: list[list[bytes]], limit: int) -> list[bytes | None]:
        """All in one round trip."""
        greeting = [] if self._connection else self._greeting
        connection, reader = self._connection = self._connection or self._connect()
        self._deadline.asked()
        request = b"".join(
            b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
            for words in (*greeting, *commands)
        )
        for chunk in base.chunks(request, self._deadline):
            connection.sendall(chunk)
        return [self._reply(reader, limit) for _ in (*greeting, *commands)][len(greeting) :]

    def _connect(self) -> tuple[socket.socket, io.BufferedReader]:
        # As bytes, which spares the import of the IDNA codec.
        connection = socket.create_connection((self._address.host.encode(), self._address.port))  # type: ignore[arg-type]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_hostname=self._address.host)
        return connection, connection.makefile("rb")

    def _reply(self, reader: io.BufferedReader, limit: int) -> bytes | None:
        line = reader.readline(_MAX_LINE_BYTES).decode(errors="replace").rstrip()
        if not line:
            raise ConnectionResetError("the server closed the connection")
        if line.startswith("+") or line == "$-1":
            return None
        if line.startswith("-"):
            raise RemoteTrouble(_COUNTERS.get(line[1:].partition(" ")[0], Trouble.REMOTE_ERROR), line[1:])
        if not (line.startswith("$") and line[1:].isdecimal()):
            raise RemoteTrouble(Trouble.REMOTE_ERROR, "it does not answer as Redis does")
        base.check_size(size := int(line[1:]), limit)
        data = bytearray()
        while len(data) < size + 2:
            if not (chunk := reader.read1(min(size + 2 - len(data), base.CHUNK_BYTES))):
                raise ConnectionResetError("the server closed the connection")
            self._deadline.received(len(chunk))
            data += chunk
        return bytes(memoryview(data)[:size])


def _key(name: str) -> bytes:
    return f"shim:{layout.FORMAT}:{name}".encode()
