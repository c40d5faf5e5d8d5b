"""Where the SYCL runtime is."""

from __future__ import annotations

import os

from crosstool_shim.compilers.detect import search
from crosstool_shim.compilers.sycl import SYCL
from crosstool_shim.model.settings import Settings


def library_folder(settings: Settings) -> str:
    """Raises MissingTool."""
    return os.path.dirname(os.path.dirname(settings.system.real_path(search.find(SYCL, settings).path))) + "/lib"
