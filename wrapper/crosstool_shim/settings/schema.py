"""Checks one settings file, and turns it into plain data."""

from __future__ import annotations

import os
from typing import Any

from crosstool_shim.errors import did_you_mean
from crosstool_shim.settings import generator_schema, model, rule_schema, values, yaml_tree
from crosstool_shim.settings.yaml_tree import Node

_LISTS = ("rules", "advice", "generate", "enable", "disable")
_TOP_KEYS = sorted({name.partition(".")[0] for name in model.KEYS} | set(_LISTS))


def read(data: bytes, path: str) -> dict[str, Any]:
    layer: dict[str, Any] = {"values": {}, "rules": [], "advice": [], "switches": [], "generators": []}
    top = yaml_tree.parse(data, path)
    for key, node in (top.mapping("the file") if top else {}).items():
        if key not in _TOP_KEYS:
            _unknown(key, node)
        elif key == "rules":
            layer["rules"] = _unique([rule_schema.rule(item) for item in node.items()], node)
        elif key == "advice":
            layer["advice"] = _unique([rule_schema.advice(item) for item in node.items()], node)
        elif key == "generate":
            layer["generators"] = generator_schema.generators(node)
        elif key in _LISTS:
            layer["switches"] += [(item.text(key), key == "enable", item.where) for item in node.items()]
        elif key in model.KEYS:
            _set(layer, key, node)
        else:
            names = [name.partition(".")[2] for name in model.KEYS if name.startswith(key + ".")]
            for name, child in node.mapping(f"`{key}`", names).items():
                _set(layer, f"{key}.{name}", child)
    return layer


def _unknown(key: str, node: Node) -> None:
    for name in model.KEYS:
        section, _, leaf = name.partition(".")
        if key in (name, leaf):
            node.fail_at_key(f"unknown key '{key}'. Write `{leaf}:` indented under `{section}:`.")
    node.fail_at_key(f"unknown key '{key}'. {did_you_mean(key, _TOP_KEYS)}")


def _set(layer: dict[str, Any], name: str, node: Node) -> None:
    kind = model.KEYS[name].kind
    is_list = kind in (model.CUDA_ARCHS, model.HIP_ARCHS)
    if kind == model.PAIRS and isinstance(node.value, dict):
        text = ",".join(f"{key}={item.text(key)}" for key, item in node.value.items())
    else:
        text = ";".join(item.text(name) for item in node.items()) if is_list else node.text(name)
    try:
        layer["values"][name] = (values.convert(kind, text, os.path.dirname(node.path)), node.where)
    except ValueError as error:
        node.fail(f"{name}: {error}.")


def _unique(entries: list[Any], node: Node) -> list[Any]:
    seen: dict[str, str] = {}
    for entry, item in zip(entries, node.items(), strict=True):
        if entry.id in seen:
            item.fail(f"the id '{entry.id}' is already used at {seen[entry.id]}. Rename one.")
        seen[entry.id] = entry.source
    return entries
