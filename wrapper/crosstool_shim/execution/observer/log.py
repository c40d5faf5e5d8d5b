"""The shared memory that the preloaded library appends its records to. log.h has the other side."""

from __future__ import annotations

import ctypes
import functools
import os
import resource
import struct
from collections.abc import Iterator

from crosstool_shim.model.statistics import Refusal, Uncacheable

#: Room for about two million lookups. Pages are taken only as they are written.
MAX_BYTES = 256 << 20
#: Under `ulimit -v` all of it counts against each tool.
_BYTES_UNDER_A_LIMIT = 4 << 20
_PIECE_BYTES = 4 << 20
_MAX_PROCESSES = 1 << 16
_HEADER = struct.Struct("=QQQQ4096s")  # token, room, used, processes, working folder
_IPC_PRIVATE, _IPC_RMID, _IPC_STAT, _SHM_NORESERVE = 0, 0, 2, 0o10000
#: Where `struct shmid_ds` has the number of attached processes, on 64-bit Linux.
_ATTACHED = struct.Struct("=88xQ")


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.shmat.restype = ctypes.c_ssize_t
    return libc


class Log:
    def __init__(self) -> None:
        is_limited = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
        size = _BYTES_UNDER_A_LIMIT if is_limited else MAX_BYTES
        self._id = _libc().shmget(_IPC_PRIVATE, ctypes.c_size_t(size), _SHM_NORESERVE | 0o600)
        self._address = _libc().shmat(self._id, None, 0) if self._id >= 0 else -1
        error = ctypes.get_errno()
        # Linux keeps it, and lets processes attach, until the last one has gone.
        _libc().shmctl(self._id, _IPC_RMID, None)
        if self._address == -1:
            raise Uncacheable(Refusal.NO_OBSERVER, f"there is no shared memory for its log: {os.strerror(error)}")
        token = int.from_bytes(os.urandom(8), "little") | 1
        header = _HEADER.pack(token, size - _HEADER.size, 0, 0, os.getcwdb())
        ctypes.memmove(self._address, header, len(header))
        #: The value of `environment.OBSERVER`.
        self.name = f"{self._id:08x}{token:016x}"

    def has_writers(self) -> bool:
        status = ctypes.create_string_buffer(256)
        _libc().shmctl(self._id, _IPC_STAT, status)
        return bool(_ATTACHED.unpack_from(status)[0] > 1)

    def is_whole(self) -> bool:
        _, room, used, processes, _ = self._header()
        return bool(used <= room and processes <= _MAX_PROCESSES)

    def records(self) -> Iterator[str]:
        """A piece at a time, to bound our memory."""
        _, room, used, _, _ = self._header()
        rest = b""
        for start in range(0, min(used, room), _PIECE_BYTES):
            size = min(_PIECE_BYTES, min(used, room) - start)
            whole, _, rest = (rest + ctypes.string_at(self._address + _HEADER.size + start, size)).rpartition(b"\0")
            yield from filter(None, os.fsdecode(whole).split("\0"))

    def close(self) -> None:
        """A daemon that was started under it stops logging."""
        ctypes.memset(self._address, 0, 8)
        _libc().shmdt(ctypes.c_void_p(self._address))

    def _header(self) -> tuple[int, int, int, int, bytes]:
        return _HEADER.unpack(ctypes.string_at(self._address, _HEADER.size))
