"""Gives the stages' folder the same name in every process."""

from __future__ import annotations

import os

from crosstool_shim.model.pipeline import FOLDER, FOLDER_DESCRIPTOR
from crosstool_shim.model.statistics import Unsplit, Unsplittable


def mount(folder: str) -> None:
    """Makes FOLDER lead to `folder`, here and in every tool that we start."""
    opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.dup2(opened, FOLDER_DESCRIPTOR)
    finally:
        os.close(opened)
    if not os.path.isdir(FOLDER):
        raise Unsplittable(Unsplit.NO_PROC)


def is_mounted() -> bool:
    return os.path.lexists(FOLDER)


def unmount() -> None:
    try:
        os.close(FOLDER_DESCRIPTOR)
    except OSError:
        pass
