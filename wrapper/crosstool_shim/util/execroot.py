"""The folders in which Bazel runs actions: OUTPUT_BASE/execroot/NAME, and a copy of it in each sandbox."""

from __future__ import annotations

import re

#: Bazel gives compilers this as their working folder, to keep the sandbox's path out of objects.
BAZEL_PWD = "/proc/self/cwd"
_IN_SANDBOX = r"(?s)(.*sandbox/)(\d+)(/execroot/[^/]+)"


def is_execroot(folder: str) -> bool:
    return folder.rpartition("/")[0].endswith("/execroot")


def sandbox_of(execroot: str) -> str:
    """The sandbox's own folder, such as OUTPUT_BASE/sandbox/linux-sandbox/12. Empty for any other folder."""
    found = re.fullmatch(_IN_SANDBOX, execroot) if is_execroot(execroot) else None
    return found[1] + found[2] if found else ""


def any_sandbox(execroot: str) -> str:
    """A name that all the sandboxes of one output base share. The launcher makes the same."""
    return re.sub(_IN_SANDBOX, r"\1\3", execroot)


def outside_sandbox(path: str) -> str:
    """Where a sandbox's file is once its action has ended."""
    return re.sub(r"(/sandbox)?/[\w-]*sandbox/\d+(?=/execroot/)", "", path) if "/execroot/" in path else path
