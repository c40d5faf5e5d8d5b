"""Paths among the runfiles of a Bazel tool."""

from __future__ import annotations

import os
import sys

from crosstool_shim.util.system import System


def locate(path: str, system: System) -> str | None:
    """Where a runfiles path such as `my_repo/bin/nvcc` leads. None outside Bazel."""
    beside = f"{os.path.abspath(sys.argv[0])}.runfiles"
    named = system.variable("RUNFILES_DIR") or system.variable("RUNFILES_MANIFEST_FILE")
    if os.path.isabs(path) or not (named or system.is_folder(beside) or system.is_file(beside + "_manifest")):
        return None
    from runfiles import Runfiles

    system.depends_on_more("runfiles")
    try:
        # A tool in an action gets no variable, only the tree beside it.
        trees = [Runfiles.Create(dict(os.environ))] if named else []
        trees += [Runfiles.CreateDirectoryBased(beside)] if system.is_folder(beside) else []
        trees += [Runfiles.CreateManifestBased(f"{beside}_manifest")] if system.is_file(f"{beside}_manifest") else []
        found = (tree.Rlocation(path, source_repo="") for tree in trees if tree)
        return next((os.path.abspath(each) for each in found if each and system.exists(each)), None)
    except (OSError, ValueError):
        return None  # The manifest is gone, or the path is not in normal form.
