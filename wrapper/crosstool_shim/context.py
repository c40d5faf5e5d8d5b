"""What every part of one call shares."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from crosstool_shim.places import Places
from crosstool_shim.replay_records.recorder import Recorder
from crosstool_shim.settings import load
from crosstool_shim.settings.model import Settings
from crosstool_shim.storage.journal import Activity
from crosstool_shim.storage.memo import Memo
from crosstool_shim.system.scratch import Scratch
from crosstool_shim.trace import Trace

if TYPE_CHECKING:
    from crosstool_shim.remote.shared_cache import SharedCache


class Context:
    def __init__(
        self, settings: Settings, source_folder: str = "", *, shown_only: bool = False, recorder: Recorder | None = None
    ) -> None:
        self.settings = settings
        self.system = settings.system
        self.recorder = recorder or Recorder()
        self.store = load.open_store(settings)
        self.memo = Memo(self.store, self.system)
        self.scratch = Scratch(shown_only=shown_only)
        self.recorder.exempt += (os.path.dirname(self.scratch.folder) + "/shim-",)
        self.places = Places(settings.text("root") or None, self.scratch.folder, source_folder, self.system)
        self.trace = Trace(wanted=shown_only or bool(settings.text("log")))
        #: Whether the call is `shim generate`, and no compile.
        self.generates_only = False
        self.caching = settings.switch("cache.enabled") and not self.system.switched_on("SHIM_NO_CACHE")
        #: Whether an enclosing shim, or none at all, sees to generators and cores.
        self.is_nested = self.system.switched_on("SHIM_DISABLE") or bool(self.system.active_compilers())
        #: Of the step that is running.
        self.activity = Activity()
        #: The runner opens it at the first local miss.
        self.shared_cache: SharedCache | None = None
