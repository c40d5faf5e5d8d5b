"""The shim's own files. What it keeps for itself expires when any of them changes, in an editable install too."""

from __future__ import annotations

import functools
import os

from crosstool_shim.util import files

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


@functools.cache
def statuses() -> dict[str, os.stat_result]:
    found: dict[str, os.stat_result] = {}
    folders = [PACKAGE]
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith((".py", ".c", ".h")):
                    found[entry.path] = entry.stat()
                elif entry.name != "__pycache__" and entry.is_dir():
                    folders.append(entry.path)
    return found


@functools.cache
def fingerprint() -> str:
    return files.digest_text(*sorted(f"{path} {files.stamp_of(status)}" for path, status in statuses().items()))
