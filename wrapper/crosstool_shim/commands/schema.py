"""`shim schema`: a JSON Schema for editors, made from the tables that the parser reads."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection
from typing import Any

from crosstool_shim.args import job, languages
from crosstool_shim.commands import output
from crosstool_shim.rules.model import COMPILERS
from crosstool_shim.settings import model, rule_schema

Schema = dict[str, Any]
#: The shim reads every scalar as text, where an editor's YAML gives it a type.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_SWITCH: Schema = {"enum": [True, False, "true", "false", "yes", "no", "on", "off", 1, 0]}
_VARIABLES: Schema = {"type": "object", "additionalProperties": {"type": [*_TEXT["type"], "null"]}}


def _some(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _any_number(item: Schema) -> Schema:
    return {"anyOf": [*_some(item)["anyOf"], {"type": "null"}]}


def _choice(known: Collection[str]) -> Schema:
    return _some({"enum": [*known, *(name for name, meant in rule_schema.SYNONYMS.items() if meant in known)]})


def _fields(properties: dict[str, Schema], *required: str) -> Schema:
    kind = {"type": "object", "required": list(required)} if required else {"type": ["object", "null"]}
    return {**kind, "properties": properties, "additionalProperties": False}


_WORDS = _some(_TEXT)
_REPLACEMENTS = _some({"type": "object", "additionalProperties": _WORDS})
_TIME: Schema = {"type": ["number", "string"], "pattern": "^[0-9.]+ ?(s|m|min|h|d)?$"}
_BY_KIND = {
    model.SWITCH: _SWITCH,
    model.MODE: {"enum": [*_SWITCH["enum"], "check"]},
    model.COUNT: {"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$"},
    model.PATH: {"type": "string"},
    model.PROGRAM: {"type": "string"},
    model.SECONDS: _TIME,
    model.TIME_OUT: _TIME,
    model.SIZE: {"type": ["number", "string"], "pattern": "^[0-9.]+ ?([kKmMgGtT][iI]?)?[bB]?$"},
    model.CUDA_ARCHS: _WORDS,
    model.HIP_ARCHS: _WORDS,
    model.PAIRS: {"type": ["string", "object"], "additionalProperties": _TEXT},
}
_KEYWORDS: dict[str, tuple[Schema, str]] = {
    "compiler": (_choice(COMPILERS), "The compiler that runs"),
    "language": (_choice(languages.ALL), "The source's language"),
    "phase": (_choice(job.PHASES), "What the command does"),
    "host": (_choice(rule_schema.HOSTS), "The host compiler's family"),
    "version": (_WORDS, "The compiler's or the toolkit's version, as in \">=12, <13\""),
    "host_version": (_WORDS, "The host compiler's version"),
    "libc": (_WORDS, "glibc's version"),
    "flags": (_WORDS, "All of these flags are given"),
    "any_flag": (_WORDS, "One of these flags is given"),
    "no_flag": (_WORDS, "None of these flags is given"),
    "gpu": (_SWITCH, "Whether this machine has a GPU"),
    "map_paths": (_SWITCH, "Whether cache.map_paths is on"),
    "arch": (_WORDS, "An architecture that the command names"),
    "source": (_WORDS, "A pattern for the source's path"),
    "env": (_VARIABLES, "Patterns for variables"),
    "fails": (_fields({"code": _TEXT, "error": _TEXT}, "code", "error"), "This code fails with this error"),
    "add": (_WORDS, "Flags to put last"),
    "prepend": (_WORDS, "Flags to put first"),
    "remove": (_WORDS, "Patterns of flags to take out"),
    "keep_last": (_WORDS, "Patterns of flags of which only the last is kept"),
    "host_only": (_WORDS, "Patterns of flags for the host pass alone"),
    "device_only": (_WORDS, "Patterns of flags for the device passes alone"),
    "warn": (_TEXT, "A warning to print"),
    "refuse": (_TEXT, "Fails the call with this message"),
    "where_exists": (_TEXT, "Replaces only where this path exists"),
    "replace": (_REPLACEMENTS, "Each pattern, and what stands in its place"),
    "cancel": (_REPLACEMENTS, "Each pattern, and the flags that it takes out with it"),
    "show_commands": (_SWITCH, "Prints the commands that run"),
    "set_env": (_VARIABLES, "Variables for the compiler"),
    "host_compiler": (_TEXT, "Pins the host compiler"),
}


def run(_: Namespace) -> int:
    output.print_json(document())
    return 0


def document() -> Schema:
    when = {"$ref": "#/definitions/conditions"}
    rule = {"id": _TEXT, "reason": _TEXT, "when": when, "unless": when, "enabled": _SWITCH, "tested": _TEXT}
    advice = {"id": _TEXT, "error": _TEXT, "say": _TEXT, "when": when}
    generator = {**dict.fromkeys(("outputs", "command", "for"), _WORDS), "inputs": _any_number(_TEXT)}
    lists = {
        "rules": (_fields(rule | _described(rule_schema.ACTIONS), "id", "reason"), "Rewrites, in their order"),
        "advice": (_fields(advice, "id", "error", "say"), "What to say when the compiler fails in a known way"),
        "generate": (_fields(generator | {"deterministic": _SWITCH}, "outputs", "command"), "Header generators"),
        "enable": (_TEXT, "The ids of rules to turn on"),
        "disable": (_TEXT, "The ids of rules to turn off"),
    }
    top = _settings() | {name: {**_any_number(item), "description": text} for name, (item, text) in lists.items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "shim.yaml",
        **_fields(top),
        "definitions": {"conditions": _fields(_described(rule_schema.CONDITIONS))},
    }


def _described(names: Collection[str]) -> dict[str, Schema]:
    return {name: {**_KEYWORDS[name][0], "description": _KEYWORDS[name][1]} for name in names}


def _settings() -> dict[str, Schema]:
    top: dict[str, Schema] = {}
    for name, key in model.KEYS.items():
        section, _, leaf = name.rpartition(".")
        properties = top.setdefault(section, _fields({}))["properties"] if section else top
        description = key.meaning[0].upper() + key.meaning[1:] + f" ({key.variable})" * bool(key.variable)
        properties[leaf] = {**_BY_KIND.get(key.kind, _TEXT), "description": description}
    return top
