"""The keys at the top of a settings file. One table serves the reader and the JSON Schema."""

from __future__ import annotations

import os
from collections.abc import Callable

from crosstool_shim.config import generator_schema, shapes, values
from crosstool_shim.config.rule_schema import RuleSchema
from crosstool_shim.config.shapes import Key, Schema, Shape, any_number, schema_of
from crosstool_shim.model import settings as model
from crosstool_shim.model.rules import Advice, Rule, Vocabulary
from crosstool_shim.model.settings import Setting, ValueType
from crosstool_shim.util import yaml_tree
from crosstool_shim.util.errors import did_you_mean
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.yaml_tree import Node

_TIME: Schema = {"type": ["number", "string"], "pattern": "^[0-9.]+ ?(s|m|min|h|d)?$"}
_PAIRS: Schema = {"type": ["string", "object"], "additionalProperties": shapes.TEXT.schema}
_SCHEMAS = {
    ValueType.SWITCH: shapes.SWITCH.schema,
    **{kind: {"enum": [*shapes.SWITCH.schema["enum"], third]} for kind, third in model.THIRD_VALUES.items()},
    ValueType.COUNT: {"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$"},
    ValueType.PATH: {"type": "string"},
    ValueType.PROGRAM: {"type": "string"},
    ValueType.SECONDS: _TIME,
    ValueType.TIME_OUT: _TIME,
    ValueType.SIZE: {"type": ["number", "string"], "pattern": "^[0-9.]+ ?([kKmMgGtT][iI]?)?[bB]?$"},
    ValueType.CUDA_ARCHS: shapes.TEXTS,
    ValueType.HIP_ARCHS: shapes.TEXTS,
    ValueType.GPUS: shapes.TEXTS,
    ValueType.PAIRS: _PAIRS,
    ValueType.HEADERS: _PAIRS,
}


def read(data: bytes, path: str, vocabulary: Vocabulary) -> dict[str, Any]:
    """One file, as plain data. Raises UserError."""
    layer: dict[str, Any] = {"values": {}, "rules": [], "advice": [], "switches": [], "generators": []}
    keys = _top_keys(RuleSchema(vocabulary))
    top = yaml_tree.parse(data, path)
    for name, node in (top.mapping("the file") if top else {}).items():
        if name not in keys:
            node.fail_at_key(f"unknown key '{name}'. {_hint(name, sorted(keys))}")
        value = keys[name].shape.read(node, name)
        if name in ("rules", "advice"):
            layer[name] = value
        elif name == "generate":
            layer["generators"] = value
        elif name in ("enable", "disable"):
            layer["switches"] += value
        elif name in model.KEYS:
            layer["values"][name] = value
        else:
            layer["values"].update((f"{name}.{leaf}", each) for leaf, each in value.items())
    return layer


def json_schema(vocabulary: Vocabulary) -> Schema:
    rules = RuleSchema(vocabulary)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "shim.yaml",
        **schema_of(_top_keys(rules)),
        "definitions": {"conditions": schema_of(rules.conditions)},
    }


def _top_keys(rules: RuleSchema) -> dict[str, Key]:
    sections: dict[str, dict[str, Key]] = {}
    for name, setting in model.KEYS.items():
        section, _, leaf = name.rpartition(".")
        sections.setdefault(section, {})[leaf] = _setting(name, setting)
    generators = Shape(lambda node, _: generator_schema.generators(node), any_number(schema_of(generator_schema.KEYS)))
    switches = Shape(_switches, any_number(shapes.TEXT.schema))
    return {
        **sections.pop(""),
        **{name: Key(_section(keys)) for name, keys in sections.items()},
        "rules": Key(_entries(rules.rule, rules.rule_keys), "Rewrites, in their order"),
        "advice": Key(_entries(rules.advice, rules.advice_keys), "What to say when the compiler fails in a known way"),
        "generate": Key(generators, "Header generators"),
        "enable": Key(switches, "The ids of rules to turn on"),
        "disable": Key(switches, "The ids of rules to turn off"),
    }


def _hint(unknown: str, known: list[str]) -> str:
    for name in model.KEYS:
        section, _, leaf = name.partition(".")
        if unknown in (name, leaf):
            return f"Write `{leaf}:` indented under `{section}:`."
    return did_you_mean(unknown, known)


def _section(keys: dict[str, Key]) -> Shape:
    return Shape(lambda node, what: shapes.read_mapping(node, f"`{what}`", keys), schema_of(keys))


def _setting(name: str, setting: Setting) -> Key:
    def read_value(node: Node, _: str) -> tuple[Any, str]:
        if setting.kind in (ValueType.PAIRS, ValueType.HEADERS):
            text = node.pairs(name)
        elif setting.kind in (ValueType.CUDA_ARCHS, ValueType.HIP_ARCHS, ValueType.GPUS):
            text = ";".join(item.text(name) for item in node.items())
        else:
            text = node.text(name)
        try:
            return values.convert(setting.kind, text, os.path.dirname(node.path)), node.where
        except ValueError as error:
            node.fail(f"{name}: {error}.")

    meaning = setting.meaning[0].upper() + setting.meaning[1:]
    shape = Shape(read_value, _SCHEMAS.get(setting.kind, shapes.TEXT.schema))
    return Key(shape, f"{meaning} ({setting.variable})" if setting.variable else meaning)


def _switches(node: Node, what: str) -> list[tuple[str, bool, str]]:
    return [(item.text(what), what == "enable", item.where) for item in node.items()]


def _entries(read_one: Callable[[Node], Rule | Advice], keys: dict[str, Key]) -> Shape:
    def read_all(node: Node, _: str) -> list[Rule | Advice]:
        by_id: dict[str, Rule | Advice] = {}
        for item in node.items():
            entry = read_one(item)
            if entry.id in by_id:
                item.fail(f"the id '{entry.id}' is already used at {by_id[entry.id].source}. Rename one.")
            by_id[entry.id] = entry
        return list(by_id.values())

    return Shape(read_all, any_number(schema_of(keys)))
