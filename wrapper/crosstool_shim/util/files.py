"""Digests, stamps and atomic writes."""

from __future__ import annotations

import os
import stat

from blake3 import blake3

from crosstool_shim.util.startup.hints import BinaryIO

DIGEST_BYTES = 20
#: A larger block would be mapped and unmapped for each file.
_BLOCK_BYTES = 64 << 10


def digest(data: bytes | memoryview) -> str:
    return blake3(data).hexdigest(DIGEST_BYTES)


def digest_text(*parts: str) -> str:
    return digest(os.fsencode("\0".join(parts)))


def digest_file(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return digest_stream(file)


def digest_stream(file: BinaryIO) -> str:
    hasher = blake3()
    while block := file.read(_BLOCK_BYTES):
        hasher.update(block)
    return hasher.hexdigest(DIGEST_BYTES)


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def head(path: str, size: int) -> bytes:
    """The start of a regular file, or all of it for -1. Nothing for a device or a pipe, which may never end."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return b""
        with open(path, "rb", buffering=0) as file:
            # Python takes room for all that is asked for. A file in /proc has no size.
            return file.read(min(size, status.st_size or size))
    except OSError:
        return b""


def read_text(path: str) -> str:
    """A regular file's text, or nothing if it can't be read."""
    return os.fsdecode(head(path, -1))


def stamp_of(status: os.stat_result) -> str:
    """Changes whenever the file does: unlike mtime, ctime can't be set back."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def stamp(path: str) -> str:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return "absent"


def is_special(path: str) -> bool:
    """Whether something other than a regular file stands there, so that replacing it would destroy it."""
    try:
        return not stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return False


def listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder or "."))
    except OSError:
        return []


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass


def remove_file_or_empty_folder(path: str) -> None:
    try:
        os.rmdir(path)
    except OSError:
        remove(path)


def in_real_folder(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def write(path: str, data: bytes) -> None:
    """For a file that no one else can see."""
    with open(path, "wb") as file:
        file.write(data)


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])


def write_atomically(path: str, data: bytes, mode: int | None = None) -> None:
    """Replace `path` in one step. Without `mode`, the umask decides."""
    folder = os.path.dirname(path) or "."
    temporary = os.path.join(folder, f".shim-{os.urandom(8).hex()}.tmp")
    try:
        try:
            # A file with no name leaves nothing behind if we are killed while writing it.
            _write(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), data, mode, link_as=temporary)
        except OSError:
            _write(os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666), data, mode)
        os.replace(temporary, path)
    except BaseException:
        remove(temporary)
        raise


def _write(descriptor: int, data: bytes, mode: int | None, link_as: str | None = None) -> None:
    try:
        if mode is not None:
            os.fchmod(descriptor, mode)
        write_all(descriptor, data)
        if link_as:
            # The folder descriptor is ignored for an absolute path, but makes Python call linkat.
            os.link(f"/proc/self/fd/{descriptor}", link_as, src_dir_fd=descriptor, follow_symlinks=True)
    finally:
        os.close(descriptor)
