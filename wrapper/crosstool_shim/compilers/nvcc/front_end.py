"""The point where cicc's front end is done and its optimiser has not begun."""

from __future__ import annotations

from collections.abc import Callable

from crosstool_shim.compilers.nvcc.dry_run import MAKES_ID, Line
from crosstool_shim.model.pipeline import Pause
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

_STUB_START, _STUB_END = b"#pragma GCC diagnostic push\n", b"\n#pragma GCC diagnostic pop\n"


def pause(line: Line, goes_on: Callable[[Result], bool]) -> Pause:
    return Pause(".module_id" if MAKES_ID in line.argv else ".cudafe1.c", goes_on)


def finished(path: str) -> bytes:
    """A file of the front end's, as it will be in the end. A stub's last line may be yet to come."""
    text = files.read(path)
    return text + _STUB_END if text.startswith(_STUB_START) and not text.endswith(_STUB_END) else text
