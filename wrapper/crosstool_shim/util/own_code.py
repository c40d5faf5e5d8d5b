"""The shim's own files. What it keeps for itself expires with each install, and each edit of an editable one."""

from __future__ import annotations

import functools
import os

from crosstool_shim import __version__
from crosstool_shim.util import files

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def sources() -> list[str]:
    found: list[str] = []
    folders = [PACKAGE]
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith((".py", ".c", ".h")):
                    found.append(entry.path)
                elif entry.name != "__pycache__" and entry.is_dir():
                    folders.append(entry.path)
    return found


@functools.cache
def statuses() -> dict[str, os.stat_result]:
    """An installer writes its list of a wheel's files anew with each install, so that one stands for them all."""
    installed = f"{PACKAGE}-{__version__}.dist-info/RECORD"
    return {path: os.stat(path) for path in ([installed] if os.path.isfile(installed) else sources())}


@functools.cache
def fingerprint() -> str:
    return files.digest_text(*sorted(f"{path} {files.stamp_of(status)}" for path, status in statuses().items()))


def is_unchanged() -> bool:
    """For a process that has run for a while."""
    return all(files.stamp(path) == files.stamp_of(status) for path, status in statuses().items())
