"""What a resumed compile gets from the process that was parked, and so must have in common with its caller."""

from __future__ import annotations

import os

from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.util import environment, execroot, surroundings


def describe(cwd: str) -> list[str]:
    """Raises RunsCold where no process should be left behind."""
    try:
        ours = surroundings.of(os.getpid())
    except OSError:
        raise RunsCold(Cold.SANDBOX) from None
    if b"TracerPid:\t0" not in ours or execroot.is_execroot(cwd):
        raise RunsCold(Cold.SANDBOX)
    preloaded = environment.others_preloaded(os.environ.get("LD_PRELOAD", ""))
    return [*map(os.fsdecode, ours), *surroundings.masks(os.getpid()).values(), preloaded]
