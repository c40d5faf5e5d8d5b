"""The shapes of the values in a settings file. Each has its reader, and its JSON Schema for editors."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping

from crosstool_shim.model.settings import parse_switch
from crosstool_shim.util.errors import did_you_mean
from crosstool_shim.util.globs import source_regex
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.yaml_tree import Node

Schema = dict[str, Any]

_SYNONYMS = {"g++": "gcc", "clang++": "clang", "icx": "icpx", "compute++": "computecpp", "cpp": "c++", "cxx": "c++"}


class Shape(NamedTuple):
    read: Callable[[Node, str], Any]  # given the value, and what to call it in an error
    schema: Schema


class Key(NamedTuple):
    shape: Shape
    meaning: str = ""
    required: bool = False


def one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def any_number(item: Schema) -> Schema:
    return {"anyOf": [*one_or_more(item)["anyOf"], {"type": "null"}]}


def schema_of(keys: Mapping[str, Key]) -> Schema:
    """For a mapping with these keys."""
    required = [name for name, key in keys.items() if key.required]
    properties = {
        name: {**key.shape.schema, "description": key.meaning} if key.meaning else key.shape.schema
        for name, key in keys.items()
    }
    kind = {"type": "object", "required": required} if required else {"type": ["object", "null"]}
    return {**kind, "properties": properties, "additionalProperties": False}


def read_mapping(node: Node, what: str, keys: Mapping[str, Key]) -> dict[str, Any]:
    given = node.mapping(what, keys)
    for name, key in keys.items():
        if key.required and name not in given:
            node.fail(f"{what} needs `{name}:`.")
    return {name: keys[name].shape.read(child, name) for name, child in given.items()}


def mapping(keys: Mapping[str, Key]) -> Shape:
    return Shape(lambda node, what: read_mapping(node, what, keys), schema_of(keys))


def some(node: Node, what: str) -> list[Node]:
    return node.items() or node.fail(f"{what} has no value. Give one, or remove the key.")


def choices(known: Collection[str]) -> Shape:
    def read(node: Node, what: str) -> list[str]:
        chosen = []
        for item in some(node, what):
            text = item.text(what).lower()
            chosen.append(_SYNONYMS.get(text, text))
            if chosen[-1] not in known:
                item.fail(f"unknown {what} '{text}'. {did_you_mean(text, known)}")
        return chosen

    synonyms = (name for name, meant in _SYNONYMS.items() if meant in known)
    return Shape(read, one_or_more({"enum": [*known, *synonyms]}))


def _switch(node: Node, what: str) -> bool:
    try:
        return parse_switch(node.text(what))
    except ValueError as error:
        node.fail(f"{what}: {error}.")


def _sources(node: Node, what: str) -> list[tuple[str, str]]:
    def regex(glob: str) -> str:
        glob += "**" if glob.endswith("/") else ""
        if "/" not in glob or glob.startswith("**/"):
            return ".*/" + source_regex(glob)
        folder = os.path.realpath(os.path.dirname(node.path))
        glob = os.path.normpath(glob)
        while glob.startswith("../"):
            folder, glob = os.path.dirname(folder), glob[3:]
        return ("" if glob.startswith("/") else re.escape(folder.rstrip("/") + "/")) + source_regex(glob)

    return [(item.text(what), regex(item.text(what))) for item in some(node, what)]


def _variables(node: Node, what: str) -> dict[str, str]:
    mapping = node.mapping(what)
    for name, child in mapping.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.A):
            child.fail_at_key(f"'{name}' is not a variable's name. Write `NAME: value`.")
    return {name: "" if child.is_empty else child.text(name) for name, child in mapping.items()}


#: The shim reads every scalar as text, where an editor's YAML gives it a type.
TEXT = Shape(Node.text, {"type": ["string", "number", "boolean"]})
TEXTS = one_or_more(TEXT.schema)
SWITCH = Shape(_switch, {"enum": [True, False, "true", "false", "yes", "no", "on", "off", 1, 0]})
SOURCES = Shape(_sources, TEXTS)
VARIABLES = Shape(_variables, {"type": "object", "additionalProperties": {"type": [*TEXT.schema["type"], "null"]}})
