"""In a fork of `shim run`'s server, the launcher is the process that the build knows, and ends in our place."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Mapping, Sequence

#: Set in a fork: the launcher's parent, and what sends it the last word.
parent = 0
reply: Callable[[bytes], None] | None = None


def tell_to_exit(status: int) -> None:
    """This and `tell_to_run` return only if we are the build's own child."""
    _tell(status, "", "", "")


def tell_to_run(program: str, words: Sequence[str], env: Mapping[str, str]) -> None:
    assignments = (f"{name}={value}\0" for name, value in env.items())
    _tell(0, program, "".join(f"{word}\0" for word in words), "".join(assignments))


def _tell(status: int, *texts: str) -> None:
    if reply:
        fields = (struct.pack("=q", len(data)) + data + b"\0" for data in map(os.fsencode, texts))
        try:
            reply(struct.pack("=q", status) + b"".join(fields))
        finally:
            os._exit(0)
