"""One tool's run under the observer."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping

from crosstool_shim.execution.observer import records
from crosstool_shim.execution.observer.log import MAX_BYTES, Log
from crosstool_shim.execution.observer.records import ProcessTree
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import environment

#: A helper may end a moment after the tool that started it.
_LINGERING_SECONDS = 0.1


class Watch:
    def __init__(self, library: str, program: str, env: Mapping[str, str]) -> None:
        """`env` is what the tool gets on top of ours. Raises Uncacheable."""
        self._log = Log()
        self._library = library
        self._program = program
        self._search_path = env.get("PATH") or os.environ.get("PATH", os.defpath)
        #: Whether a loader refused the library, as it does for a 32-bit program or one with another libc.
        self.was_refused = False
        others = env.get("LD_PRELOAD", os.environ.get("LD_PRELOAD"))
        preload = f"{library}:{others}" if others else library
        self.env = {**env, "LD_PRELOAD": preload, environment.OBSERVER: self._log.name}

    def without_refusals(self, messages: bytes) -> bytes:
        """The loader's complaints about our library are not the tool's."""
        name = os.fsencode(self._library)
        if name not in messages:
            return messages
        complaint = (
            rb"(?m)^(?=.*%s).*(ld\.so|Error relocating|Error loading|while loading|required by|lookup error).*\n?"
        )
        kept = re.sub(complaint % re.escape(name), b"", messages)
        self.was_refused |= kept != messages
        return kept

    def finish(self) -> tuple[ProcessTree, Uncacheable | None]:
        """What was seen, and why that is not all."""
        try:
            deadline = time.monotonic() + _LINGERING_SECONDS
            while (is_running := self._log.has_writers()) and time.monotonic() < deadline:
                time.sleep(0.002)
            program, passed_over = self._search()
            tree = ProcessTree(self._log.records(), program)
            for process in tree.processes[:1]:
                process.did[records.TESTED].update(dict.fromkeys(passed_over))
            if not self._log.is_whole():
                return tree, Uncacheable(
                    Refusal.ESCAPED, f"its log passed {MAX_BYTES >> 20} MiB, or less under ulimit -v"
                )
            if escaped := tree.escaped():
                return tree, Uncacheable(Refusal.ESCAPED, f"{escaped[0]} is static, or can't load the observer")
            return tree, Uncacheable(Refusal.ESCAPED, "a process outlived the compile") if is_running else None
        finally:
            self._log.close()

    def _search(self) -> tuple[str, list[str]]:
        """A bare name was looked up by us, out of the observer's sight."""
        if "/" in self._program:
            return self._program, []
        paths = [f"{folder or '.'}/{self._program}" for folder in self._search_path.split(":")]
        found = next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), paths[-1])
        return found, paths[: paths.index(found) + 1]
