"""Paths among the runfiles of a Bazel tool."""

from __future__ import annotations

import os
import sys


def locate(path: str) -> str | None:
    """Where a runfiles path such as `my_repo/bin/nvcc` leads. None outside Bazel."""
    beside = f"{os.path.abspath(sys.argv[0])}.runfiles"
    named = os.environ.get("RUNFILES_DIR") or os.environ.get("RUNFILES_MANIFEST_FILE")
    if os.path.isabs(path) or not (named or os.path.isdir(beside) or os.path.isfile(beside + "_manifest")):
        return None
    from runfiles import Runfiles

    try:
        # A tool in an action gets no variable, only the tree beside it.
        trees = [Runfiles.Create(dict(os.environ))] if named else []
        trees += [Runfiles.CreateDirectoryBased(beside)] if os.path.isdir(beside) else []
        trees += [Runfiles.CreateManifestBased(f"{beside}_manifest")] if os.path.isfile(f"{beside}_manifest") else []
        found = (tree.Rlocation(path, source_repo="") for tree in trees if tree)
        return next((os.path.abspath(each) for each in found if each and os.path.exists(each)), None)
    except (OSError, ValueError):
        return None  # The manifest is gone, or the path is not in normal form.
