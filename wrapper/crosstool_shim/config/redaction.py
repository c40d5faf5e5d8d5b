"""A copy of a settings file that others may read. It means the same, and its lines keep their numbers."""

from __future__ import annotations

import json
import os
import re

import yaml

from crosstool_shim.config import values
from crosstool_shim.model import address
from crosstool_shim.model import settings as model
from crosstool_shim.util import yaml_tree

_BREAKS = "\r\n\x85\u2028\u2029"


def without_secrets(data: bytes, path: str) -> bytes:
    text: str = yaml.reader.Reader(data).prefix(len(data)).strip("\ufeff\0")
    hidden = _hidden_values(text, path)
    pieces, done = [], 0
    # Only the scanner knows which `#` is inside a value.
    for token in yaml.scan(text, Loader=yaml_tree.LOADER):
        if not (isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark):
            continue
        start, end = token.start_mark.index, token.end_mark.index
        written = text[start:end]
        if end in hidden:
            written = json.dumps(hidden[end], ensure_ascii=False) + re.sub(f"[^{_BREAKS}]", "", written)
        elif token.style in ("|", ">"):
            written = re.sub(f"^[^{_BREAKS}]*", lambda header: _without_comments(header[0]), written)
        pieces += [_without_comments(text[done:start]), written]
        done = end
    return "".join([*pieces, _without_comments(text[done:])]).encode(errors="surrogateescape")


def _hidden_values(text: str, path: str) -> dict[int, str]:
    """What stands in for each secret, by where the secret ends: its start may be an anchor, which must stay."""
    top = yaml_tree.parse(text.encode(), path)
    remote = top.mapping("the file").get("remote") if top else None
    hidden: dict[int, str] = {}
    for key, node in (remote.mapping("remote") if remote else {}).items():
        kind = model.KEYS[f"remote.{key}"].kind
        if kind is model.ValueType.HEADERS and isinstance(node.value, dict):
            hidden.update((value.span[1], address.HIDDEN) for value in node.value.values())
        elif kind in model.MAY_HOLD_A_SECRET:
            shown = values.convert(kind, node.text(key), os.path.dirname(path))
            if address.HIDDEN in shown:
                hidden[node.span[1]] = shown
    return hidden


def _without_comments(between_values: str) -> str:
    """A comment may hold an earlier secret. Its `#` stays, since an empty line would lengthen a `|+` block."""
    return re.sub(f"#[^{_BREAKS}]*", "#", between_values)
