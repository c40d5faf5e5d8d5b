"""What to do about a fault of our own before there is a plan. It must never build a different program."""

from __future__ import annotations

import os

from crosstool_shim.config import locate
from crosstool_shim.driver import bypass
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.model import settings as model
from crosstool_shim.model.preset import SHAPING
from crosstool_shim.model.settings import Settings
from crosstool_shim.util.errors import UserError, own_fault, say
from crosstool_shim.util.startup.hints import NoReturn


def run_plain_or_fail(invocation: Invocation, settings: Settings | None, error: Exception) -> NoReturn:
    """`settings` is None if the fault came before they were loaded."""
    try:
        skipped = what_would_be_skipped(invocation, settings)
    except UserError:
        raise
    except Exception:
        skipped = "your settings could not be looked at"
    if skipped:
        raise own_fault(error, skipped)
    say(f"a fault of our own ({error!r}), so the plain compiler runs, without rules. SHIM_DEBUG=1 shows more.")
    bypass.run_plain(invocation)


def what_would_be_skipped(invocation: Invocation, settings: Settings | None) -> str:
    system, preset = invocation.system, invocation.preset
    if preset and (preset.kind or preset.files or preset.values):
        return "the plain compiler would lack this wrapper's settings"
    if bypass.needs_a_gpu_compiler(invocation):
        return "the plain compiler can't build GPU code"
    if settings is None:
        variables = (key.variable for name, key in model.KEYS.items() if name.startswith(SHAPING))
        folders = (os.path.dirname(os.path.abspath(word)) for word in _paths_among(invocation))
        starts = [os.getcwd(), *dict.fromkeys(folders)]
        given = [locate.project_file(starts, system), locate.user_file(system), *filter(system.variable, variables)]
    else:
        values = (value for name, value in settings.values.items() if name.startswith(SHAPING))
        given = [origin for value, origin in values if value and origin != model.BUILT_IN]
        given += [rule.source for rule in settings.own_rules if rule.enabled]
        given += [*settings.switches, *(each["source"] for each in settings.generators)]
    return next((f"the plain compiler would ignore {each}" for each in given if each), "")


def _paths_among(invocation: Invocation) -> list[str]:
    """Any of them may be a source, beside which settings are looked for."""
    listed = (invocation.system.read_text(word[1:]).split() for word in invocation.words if word.startswith("@"))
    words = [*invocation.words, *(word.strip("'\"") for words in listed for word in words)]
    return [word for word in words if not word.startswith("-")]
