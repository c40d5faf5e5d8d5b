"""What every part of one call shares."""

from __future__ import annotations

import functools
import os

from crosstool_shim.cache.action_cache import ActionCache
from crosstool_shim.cache.launcher.recorder import Recorder
from crosstool_shim.cache.local.journal import Activity
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import open_store
from crosstool_shim.model.base_dirs import BaseDirs, is_within
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.trace import Trace
from crosstool_shim.util.lock_dir import LockDir
from crosstool_shim.util.scratch import Scratch


class Context:
    def __init__(
        self,
        settings: Settings,
        source_folder: str = "",
        *,
        compiler: str = "",
        shown_only: bool = False,
        recorder: Recorder | None = None,
    ) -> None:
        self.settings = settings
        self.system = settings.system
        self.recorder = recorder or Recorder()
        self.store = open_store(settings)
        self.memo = Memo(self.store, self.system)
        self.scratch = Scratch(shown_only=shown_only)
        self.recorder.exempt += (os.path.dirname(self.scratch.folder) + "/shim-",)
        root, external = settings.text("root") or None, _external_repositories(settings, compiler)
        self.base_dirs = BaseDirs(root, self.scratch.folder, source_folder, self.system, external)
        self.trace = Trace(wanted=shown_only or bool(settings.text("log")))
        #: The variables that every command gets from the shim itself.
        self.variables: dict[str, str] = {}
        #: Whether the call is `shim generate`, and no compile.
        self.generates_only = False
        self.caching = settings.switch("cache.enabled") and not self.system.switched_on("SHIM_NO_CACHE")
        #: Whether an enclosing shim, or none at all, sees to generators and cores.
        self.is_nested = self.system.switched_on("SHIM_DISABLE") or bool(self.system.active_compilers())
        #: What the running step has done, for the journal.
        self.activity = Activity()
        self.cache = ActionCache(self.memo, self.base_dirs, settings)

    @functools.cached_property
    def lock_dir(self) -> LockDir | None:
        try:
            return LockDir(self.settings.text("locks.dir"))
        except OSError:
            return None


def _external_repositories(settings: Settings, compiler: str) -> str:
    """Where `external/` leads, for a hermetic compiler. It differs between output bases, and tools resolve it."""
    names = ("toolchain.nvcc", "toolchain.hipcc", "toolchain.sycl", "toolchain.host_compiler")
    for path in (*map(settings.text, names), compiler.removeprefix("./")):
        if settings.has_sandbox_root and path.startswith("external/"):
            folder, found, _ = settings.system.real_path(path).rpartition(f"/{path.split('/')[1]}/")
            if found and not is_within(folder, os.getcwd()) and not is_within(os.getcwd(), folder):
                return folder
    return ""
