"""Stands in for the blake3 package on a remote worker. No digest outlives the process there, so any hash serves."""

import hashlib


class blake3:
    def __init__(self, data: bytes = b"") -> None:
        self._hash = hashlib.sha256(data)

    def update(self, data: bytes) -> None:
        self._hash.update(data)

    def hexdigest(self, length: int) -> str:
        return self._hash.digest()[:length].hex()
