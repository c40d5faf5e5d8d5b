"""Puts the shim in front of a toolchain that is not ours, as `shim run` does. Bazel has no setting for a launcher."""

from __future__ import annotations

import json
import os

from crosstool_shim.cli.build_systems import workspace, wrapper_script
from crosstool_shim.compilers import registry
from crosstool_shim.config import locate
from crosstool_shim.config.context import Context
from crosstool_shim.driver.presets import preset_of
from crosstool_shim.execution.observer import building, library
from crosstool_shim.model.preset import SHAPING
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import environment, files
from crosstool_shim.util.errors import UserError

#: With no rule to apply and nothing to cache, a plain compile needs no Python. Its words are only matched.
_STEP_ASIDE = """case " $* " in
  *nvcc*|*hipcc*|*cuda*|*" -x hip"*|*" -xhip"*|*.cu" "*|*.hip" "*|*offload*|*sycl*|*" @"*) ;;
  *) unset SHIM_INTERCEPTED; SHIM_ACTIVE=$1 exec "$@" ;;
esac
"""


def variables(settings: Settings) -> dict[str, str]:
    """For each action. They name a folder that follows the settings, so that Bazel rebuilds when those change."""
    preset = preset_of("", settings, None, sealed=True)
    is_idle = settings.switch("cache.only_gpu") and not changes_commands(settings)
    start = wrapper_script.starting_line(preset, '"$0"', "shim")
    script = os.fsencode(
        f"{wrapper_script.HEAD}{_STEP_ASIDE if is_idle else ''}{start}\n#{json.dumps(preset._asdict())}\n"
    )
    try:
        interposer = library.find(Context(settings).memo, building.INTERPOSER, retry=True)
    except Uncacheable as refusal:
        raise UserError(f"{refusal.detail}.") from None
    top = locate.xdg_folder("XDG_STATE_HOME", ".local/state", settings.system) or ""
    if not top or set(top) & set(" :"):
        raise UserError("the shim needs a folder with no space or colon in its path. Set XDG_STATE_HOME to one.")
    folder = f"{top}/bazel/{files.digest(script)[:16]}"
    workspace.write(program := f"{folder}/shim", script, executable=True)
    workspace.write(preloaded := f"{folder}/{os.path.basename(interposer)}", files.read(interposer))
    return {
        "LD_PRELOAD": preloaded,
        environment.PROGRAM: program,
        environment.COMPILERS: " ".join(registry.COMMANDS),
        environment.KEPT: " ".join([environment.PROGRAM, environment.COMPILERS, environment.KEPT]),
    }


def changes_commands(settings: Settings) -> bool:
    given = (
        name for name in settings.values if name.startswith(SHAPING) and settings.text(name) not in ("", "off", "False")
    )
    return bool(settings.own_rules or settings.enabled or any(given))
