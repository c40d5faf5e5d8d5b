"""Edits to a project's own files, which keep the user's lines."""

from __future__ import annotations

import os
import re
import stat

from crosstool_shim.config import locate
from crosstool_shim.util import files
from crosstool_shim.util.errors import UserError

BAZEL_MARKERS = ("MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE")
_BEGIN, _END = b"# shim: begin. `shim bazel init` rewrites this block.", b"# shim: end"


def template(name: str) -> bytes:
    return files.read(f"{locate.data_folder('crosstool')}/{name}")


def write(path: str, data: bytes, *, executable: bool = False) -> None:
    """A file that is right already keeps its time."""
    real = os.path.realpath(path)
    try:
        if files.is_special(real):
            raise OSError(0, "it is not a regular file")
        mode = stat.S_IMODE(os.stat(real).st_mode) if os.path.exists(real) else None
        if mode is None or files.read(real) != data:
            os.makedirs(os.path.dirname(real), exist_ok=True)
            files.write_atomically(real, data, mode)
        if executable:
            mode = stat.S_IMODE(os.stat(real).st_mode)
            os.chmod(real, mode | (mode & 0o444) >> 2)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}. Check the path and its permissions.") from None


def write_own(path: str, data: bytes) -> None:
    """For a file that is all ours. Its first line shows that."""
    if os.path.isfile(path) and files.read(path) != data and b"ritten by `shim " not in files.head(path, 200):
        raise UserError(f"{path} exists, and the shim did not write it. Move it away, and run this again.")
    write(path, data)


def write_block(path: str, lines: list[str]) -> None:
    """Replaces our block, or else appends one."""
    try:
        old = files.read(path) if os.path.lexists(path) else b""
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    block = newline.join([_BEGIN, *map(os.fsencode, lines), _END])
    found = re.search(re.escape(_BEGIN) + b".*?" + re.escape(_END), old, re.S)
    if (old.count(_BEGIN), old.count(_END)) != ((1, 1) if found else (0, 0)):
        raise UserError(f"{path} has a damaged `# shim: begin` block. Delete what is left of it, and run this again.")
    if found:
        write(path, old[: found.start()] + block + old[found.end() :])
    else:
        ended = old if old.endswith(b"\n") else old + newline
        write(path, (ended + newline if old else b"") + block + newline)
