"""Where the HIP and SYCL runtimes are. Each raises MissingTool."""

from __future__ import annotations

import os

from crosstool_shim.settings.model import Settings
from crosstool_shim.storage.memo import Memo
from crosstool_shim.toolchain import identify, rocm, search


def hip_library(settings: Settings, memo: Memo) -> str:
    tool = search.find(search.ROCM, settings)
    hipcc = tool if identify.kind_of(tool.path, memo) == "hipcc" else search.discover(search.ROCM, memo.system)
    return rocm.installation(hipcc.path, memo).runtime


def sycl_folder(settings: Settings) -> str:
    return os.path.dirname(os.path.dirname(settings.system.real_path(search.find(search.SYCL, settings).path))) + "/lib"
