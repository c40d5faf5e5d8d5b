"""What Bazel's actions expect of a toolchain, beyond a compiler's own work."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.model.job import Job
from crosstool_shim.model.plan import Step
from crosstool_shim.util import files
from crosstool_shim.util.execroot import BAZEL_PWD, is_execroot
from crosstool_shim.util.system import System


def lacks_pwd(system: System) -> bool:
    """Bazel's C++ actions have one. Those of rules_cuda do not."""
    return is_execroot(os.getcwd()) and not system.variable("PWD") and system.is_folder(BAZEL_PWD)


def with_header_stamp(steps: Sequence[Step], job: Job) -> list[Step]:
    """For `parse_headers`. The compiler only checks the header, and Bazel wants an output all the same."""
    output = job.named_output or ""
    if job.stop != "-fsyntax-only" or not output.endswith(".processed"):
        return list(steps)
    return [*steps[:-1], steps[-1]._replace(finish=lambda _: files.write_atomically(output, b""))]
