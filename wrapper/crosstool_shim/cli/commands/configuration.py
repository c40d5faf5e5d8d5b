"""`shim rules` and `shim config`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from crosstool_shim.cli import output
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import changes
from crosstool_shim.model import settings as model
from crosstool_shim.model.rules import Rule
from crosstool_shim.model.settings import ValueType
from crosstool_shim.util import units
from crosstool_shim.util.errors import UserError, did_you_mean

_BYPASSES = ("SHIM_DISABLE", "SHIM_NO_CACHE", "SHIM_RECACHE")
_PATTERN_LISTS = ("flags", "any_flag", "no_flag", "remove", "keep_last", "host_only", "device_only", "source")


def rules(options: Namespace) -> int:
    settings = load_settings()
    known = {rule.id: rule for rule in (*settings.rules, *_of_back_ends(settings))}
    for name in options.ids:
        if name not in known:
            raise UserError(f"there is no rule '{name}'. {did_you_mean(name, known) or 'See `shim rules`.'}")
    chosen = [known[name] for name in options.ids or known]
    if options.json:
        output.print_json([as_written(rule) for rule in chosen])
    else:
        output.print_lines(line for rule in chosen for line in _rule_lines(rule, in_full=bool(options.ids)))
    return 0


def _of_back_ends(settings: model.Settings) -> Iterator[Rule]:
    """Their conditions and actions are code."""
    for each in changes.DECLARED.values():
        is_on = each.id not in settings.disabled
        yield Rule(each.id, each.reason, changes.__file__, {}, {}, {}, [], is_on, error=each.error, kind=each.kind)


def as_written(rule: Rule) -> dict[str, Any]:
    def plain(clause: dict[str, Any]) -> dict[str, Any]:
        shown = {
            name: [each[0] for each in value] if name in _PATTERN_LISTS else value for name, value in clause.items()
        }
        return shown | {
            name: {old[0]: new for old, new in clause[name]} for name in ("replace", "cancel") if name in clause
        }

    clauses = {"when": plain(rule.when), "unless": plain(rule.unless), "actions": plain(rule.actions)}
    return {
        "id": rule.id,
        "enabled": rule.enabled,
        "source": rule.source,
        "reason": rule.reason,
        **clauses,
        "tested": rule.tested,
        "class": rule.kind,
        "error": rule.error,
        "confirm": rule.confirm,
    }


def _rule_lines(rule: Rule, *, in_full: bool) -> Iterator[str]:
    yield f"{rule.id}  {'on' if rule.enabled else 'off'}  {rule.source}"
    yield f"    {rule.reason}"
    if in_full:
        written = as_written(rule)
        yield from (f"    {name}: {written[name]}" for name in ("class", "error", "confirm") if written[name])
        for clause, prefix in (("when", "when "), ("unless", "unless "), ("actions", "")):
            yield from (f"    {prefix}{name}: {_shown(value)}" for name, value in written[clause].items())


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name} -> {_shown(each)}" for name, each in value.items())
    return " ".join(value) if isinstance(value, list) else str(value).lower() if isinstance(value, bool) else str(value)


def config(options: Namespace) -> int:
    settings = load_settings()
    bypasses = [name for name in _BYPASSES if settings.system.switched_on(name)]
    if options.json:
        values = {name: value._asdict() for name, value in settings.values.items()}
        output.print_json({"files": settings.files, "settings": values, "bypasses": bypasses})
        return 0
    rows = [("setting", "value", "from")]
    for name, (value, origin) in settings.values.items():
        shown = units.size(value) if model.KEYS[name].kind == ValueType.SIZE else _shown(value)
        rows.append((name, shown or "(not set)", origin))
    output.print_lines([f"Settings files: {', '.join(settings.files) or 'none'}", "", *output.table(rows)])
    output.print_lines(f"\n{name} is set." for name in bypasses)
    return 0
