"""The package that has a common library's files, by this system's own package manager."""

from __future__ import annotations

import glob
import shutil

from crosstool_shim.compilers.installation import tables
from crosstool_shim.util import process
from crosstool_shim.util.system import System


def command_for(file: str, system: System) -> str:
    """`file` is a header's name, or a -l flag. Empty if no package is known."""
    row = next((row for row in tables.read("packages") if tables.matches(file, row["files"])), None)
    if not row:
        return ""
    if system.variable("CONDA_PREFIX") and "conda" in system.variable("CC") and "conda" in row:
        return f"conda install -c conda-forge {row['conda']}"
    if shutil.which("apt-get"):
        return "" if apt_lacks(row["apt"]) else f"sudo apt-get install {row['apt']}"
    return f"sudo dnf install {row['dnf']}" if shutil.which("dnf") else ""


def apt_lacks(package: str) -> bool:
    """False where apt has no lists to tell by, as in a new container."""
    cache = shutil.which("apt-cache")
    if not (cache and glob.glob("/var/lib/apt/lists/*_Packages*")):
        return False
    return (
        "Candidate:" not in (answer := process.ask([cache, "policy", "--", package]).text)
        or "Candidate: (none)" in answer
    )
