"""Appends each call's explanation to the file that SHIM_LOG names."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Sequence

from crosstool_shim.config.context import Context
from crosstool_shim.driver.explanation import record, text
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.model.plan import Step
from crosstool_shim.util import files, locks
from crosstool_shim.util.errors import say

#: Past this, the log is renamed to NAME.1 and a new one begins.
MAX_BYTES = 64 << 20


def append(invocation: Invocation, context: Context, plan: Sequence[Step], outcomes: Sequence[str]) -> None:
    path = context.settings.text("log")
    explained = {"time": time.strftime("%Y-%m-%dT%H:%M:%S%z"), **record.of(invocation, context, plan, outcomes)}
    if path.endswith((".json", ".jsonl")):
        entry = json.dumps(explained) + "\n"
    else:
        entry = "\n".join([f"=== {explained['time']}", *text.lines(explained), "\n"])
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o666)
        try:
            # One write, which the kernel keeps whole among parallel compiles.
            files.write_all(descriptor, os.fsencode(entry))
            if os.fstat(descriptor).st_size > MAX_BYTES:
                _rotate(path, descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        say(f"warning: cannot write the log {path}: {error.strerror}")


def _rotate(path: str, descriptor: int) -> None:
    try:
        with contextlib.closing(locks.take(path)) as lock:
            if os.path.sameopenfile(descriptor, lock.descriptor):
                os.replace(path, f"{path}.1")
    except OSError:
        pass  # Another compile is doing it, or the log is a link, which must stay.
