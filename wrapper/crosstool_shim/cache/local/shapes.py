"""What a record from elsewhere must look like. Its names become paths in the local cache."""

from __future__ import annotations

import json
import re

from crosstool_shim.cache.local import layout
from crosstool_shim.model.entry import ADDED_FIELDS
from crosstool_shim.util.startup.hints import Any

_BLOB = rf"[0-9a-f]{{40}}\.{layout.BLOB}"
_ENTRY = {
    "conditions": [(str, str, str, str)],
    "names": [str],
    "missing": {str: [str]},
    "outputs": {str: _BLOB},
    "depfile_target": str,
    "stdout": str,
    "stderr": str,
    "bases": {str: str},
    "milliseconds": int,
    "status": int,
    "revision": int,
}
BY_KIND: dict[str, Any] = {
    layout.INDEX: [rf"[0-9a-f]{{40}}\.{layout.ENTRY}"],
    layout.STAGE: _ENTRY,
    layout.ENTRY: _ENTRY,
}


def parse(data: bytes, kind: str) -> Any:
    """None unless it has its kind's shape."""
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        return None
    if isinstance(record, dict):
        record = {**ADDED_FIELDS, **record}
    return record if fits(record, BY_KIND[kind]) else None


def fits(value: Any, shape: Any) -> bool:
    """A shape is a type, a pattern, a row of types, a list of one shape, a mapping to one shape, or named fields."""
    if isinstance(shape, type):
        return type(value) is shape
    if isinstance(shape, str):
        return isinstance(value, str) and bool(re.fullmatch(shape, value))
    if isinstance(shape, tuple):
        return isinstance(value, list) and tuple(map(type, value)) == shape
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(each, shape[0]) for each in value)
    if not isinstance(value, dict):
        return False
    if str in shape:
        return all(fits(each, shape[str]) for each in value.values())
    return value.keys() == shape.keys() and all(fits(value[name], shape[name]) for name in shape)
