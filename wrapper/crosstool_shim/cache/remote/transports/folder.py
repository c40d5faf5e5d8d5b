"""A folder that several machines mount."""

from __future__ import annotations

import contextlib
import functools
import os
import stat
from collections.abc import Mapping, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.transports import base
from crosstool_shim.model.address import Address
from crosstool_shim.util import files


class Client:
    def __init__(self, address: Address, _: Credentials, deadline: Deadline) -> None:
        self._top = address.path
        self._deadline = deadline

    def get(self, names: Sequence[str], limit: int) -> list[bytes | None]:
        return [self._read(self._path(name), limit) for name in names]

    def _read(self, path: str, limit: int) -> bytes | None:
        self._deadline.asked()
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except FileNotFoundError:
            return None
        try:
            if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                return None
            base.check_size(status.st_size, limit)
            with contextlib.suppress(OSError):
                os.utime(descriptor)  # Lets the folder's keeper remove what is not used.
            return base.read_up_to(limit, functools.partial(os.read, descriptor), self._deadline)
        finally:
            os.close(descriptor)

    def put(self, items: Mapping[str, bytes]) -> None:
        """What is made inside gets the folder's own permissions, whatever the umask."""
        os.makedirs(self._top, exist_ok=True)
        mode = stat.S_IMODE(os.stat(self._top).st_mode) & ~stat.S_ISVTX
        for name, data in items.items():
            self._deadline.asked()
            shard = os.path.dirname(path := self._path(name))
            for folder in (os.path.dirname(shard), shard):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(folder)
                    os.chmod(folder, mode)
            files.write_atomically(path, data, mode & 0o666)
            self._deadline.sent(len(data))

    def _path(self, name: str) -> str:
        return f"{self._top}/{layout.FORMAT}/{name[:2]}/{name}"
