"""A private folder for one call's temporary files."""

from __future__ import annotations

import os
import re

from crosstool_shim.util import process_table
from crosstool_shim.util.locks import LockFile


class Scratch:
    """Named at once, so that a plan can mention it, and made only when something runs."""

    def __init__(self, *, shown_only: bool = False) -> None:
        # A random name, because PIDs repeat between sandboxes that share /tmp.
        self.folder = os.path.join(_temporary_folder(), f"shim-{os.urandom(6).hex()}")
        # Commands that are only shown use the name as a prefix, so that they run when pasted.
        self.prefix = self.folder + ("-" if shown_only else "/")
        self._made = False
        self._handed_out = 0
        #: Says that the folder is in use, so that it is swept only if we are killed.
        self.lock: LockFile | None = None
        self._processes_before: set[int] | None = None

    def fresh_path(self, name: str) -> str:
        self._handed_out += 1
        return self.path(f"{self._handed_out}-{name}")

    def path(self, name: str) -> str:
        return self.prefix + name

    def make(self) -> None:
        if not self._made:
            os.mkdir(self.folder, 0o700)
            self._made = True

    def lend(self) -> dict[str, str]:
        """The variable that gives a tool a temporary folder which no other call shares. Empty if there is no room."""
        folder = f"{self.folder}-tmp"
        if self._processes_before is None:
            try:
                os.mkdir(folder, 0o700)
            except OSError:
                return {}
            self._processes_before = process_table.pids()
        return {"TMPDIR": folder}

    def remove(self) -> None:
        if self._made:
            _remove_tree(self.folder)
        if self._processes_before is not None:
            _remove_lent(self.folder, self._processes_before)
        if self.lock:
            self.lock.remove()
        self._made, self._processes_before, self.lock = False, None, None

    def __enter__(self) -> Scratch:
        self.make()
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def remove_abandoned(folder: str) -> None:
    """The name comes from a file that others may have written."""
    if re.fullmatch(r"(/.*)?/shim-[0-9a-f]{12}", folder):
        _remove_tree(folder)
        _remove_lent(folder, set())


def _remove_lent(folder: str, processes_before: set[int]) -> None:
    """A daemon that the tool started goes on using the folder, which is then its own."""
    if not process_table.started_with(f"TMPDIR={folder}-tmp", processes_before):
        _remove_tree(f"{folder}-tmp")


def _remove_tree(folder: str) -> None:
    try:
        os.rmdir(folder)  # It is often empty, and shutil is slow to import.
    except OSError:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def _temporary_folder() -> str:
    for folder in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp", "/dev/shm"):
        # nvcc and hipcc pass these paths to a shell.
        if re.fullmatch(r"/[\w./+@=-]*", folder) and os.access(folder, os.W_OK | os.X_OK) and os.path.isdir(folder):
            return folder
    return "."
