"""Checks an entry of `generate:`, and turns it into the fields of a `Generator`."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any

from crosstool_shim.settings import rule_schema
from crosstool_shim.settings.generator import Generator, named_files, overlap
from crosstool_shim.settings.yaml_tree import Node


def generators(node: Node) -> list[dict[str, Any]]:
    found: list[Generator] = []
    plain_outputs: dict[str, Generator] = {}
    for item in node.items():
        found.append(new := _generator(item))
        rivals = [plain_outputs[base] for base, _ in new.outputs if base in plain_outputs]
        rivals += [each for each in found[:-1] if each.outputs == new.outputs]
        if rivals:
            item.fail(f"the generator at {rivals[0].source} has the same output. Give each file one generator.")
        plain_outputs.update((base, new) for base, glob in new.outputs if not glob)
    return [each._asdict() for each in found]


def _generator(node: Node) -> Generator:
    fields = rule_schema.required(node, "a generator", ("outputs", "command"), ("inputs", "for", "deterministic"))
    folder = os.path.dirname(node.path)
    outputs = [named_files(item.text("outputs"), folder) for item in rule_schema.some(fields["outputs"], "outputs")]
    inputs = (
        [named_files(item.text("inputs"), folder) for item in fields["inputs"].items()] if "inputs" in fields else []
    )
    for base, _ in (each for each in inputs if not each[1] and overlap([each], outputs)):
        fields["inputs"].fail(f"{base} is both an input and an output, which is a cycle. Write to another file.")
    return Generator(
        outputs,
        inputs,
        _command(fields["command"]),
        folder,
        node.where,
        rule_schema.sources(fields["for"], "for") if "for" in fields else [],
        rule_schema.switch(fields["deterministic"], "deterministic") if "deterministic" in fields else False,
    )


def _command(node: Node) -> list[str]:
    if isinstance(node.value, list):
        return [item.text("command") for item in rule_schema.some(node, "command")]
    text = node.text("command")
    try:
        if not re.search(r"[|&;<>$`*\n]", text) and (words := shlex.split(text)):
            return words
    except ValueError:
        pass
    return node.fail("no shell reads this command. Write its words as a list, or ask for a shell: [sh, -c, 'COMMAND'].")
