"""What `-ffile-prefix-map` and its kin make of a folder."""

from __future__ import annotations

from crosstool_shim.model.arguments import values_of
from crosstool_shim.model.job import Job

DEBUG_MAP, MACRO_MAP = "-fdebug-prefix-map", "-fmacro-prefix-map"


def mapped(path: str, job: Job, option: str) -> str:
    """What the compiler writes for a folder. Where compilers differ in which map wins, each is named."""
    return " or ".join(new + path[len(old) :] for old, new in _winners(path, job, option)) or path


def hides(folder: str, job: Job, option: str) -> bool:
    """Whether nothing of the folder's path is left. A map for a folder above it leaves the rest."""
    winners = _winners(folder, job, option)
    return bool(winners) and all(old == folder for old, _ in winners)


def _winners(path: str, job: Job, option: str) -> list[tuple[str, str]]:
    """Some compilers take the last map that applies, and some the longest."""
    maps = (value.partition("=")[::2] for value in values_of(job.args, "-ffile-prefix-map", option))
    applying = [(old, new) for old, new in maps if old and path.startswith(old)]
    is_agreed = applying and all(len(old) < len(applying[-1][0]) for old, _ in applying[:-1])
    return applying[-1:] if is_agreed else applying
