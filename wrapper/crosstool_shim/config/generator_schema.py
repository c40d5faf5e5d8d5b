"""The keys of an entry of `generate:`, and how they become the fields of a `Generator`."""

from __future__ import annotations

import os
import re
import shlex

from crosstool_shim.config import shapes
from crosstool_shim.config.generator import Generator, named_files, overlap
from crosstool_shim.config.shapes import Key, Shape
from crosstool_shim.model.possible_inputs import Files
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.yaml_tree import Node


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
    given = shapes.read_mapping(node, "a generator", KEYS)
    outputs, inputs = given["outputs"], given.get("inputs", [])
    for base, glob in inputs:
        if not glob and overlap([[base, glob]], outputs):
            problem = f"{base} is both an input and an output, which is a cycle. Write to another file."
            node.mapping("a generator")["inputs"].fail(problem)
    folder, only_for, deterministic = (
        os.path.dirname(node.path),
        given.get("for", []),
        given.get("deterministic", False),
    )
    return Generator(outputs, inputs, given["command"], folder, node.where, only_for, deterministic)


def _outputs(node: Node, what: str) -> list[Files]:
    return [named_files(item.text(what), os.path.dirname(node.path)) for item in shapes.some(node, what)]


def _inputs(node: Node, what: str) -> list[Files]:
    return _outputs(node, what) if node.items() else []


def _command(node: Node, what: str) -> list[str]:
    if isinstance(node.value, list):
        return [item.text(what) for item in shapes.some(node, what)]
    text = node.text(what)
    try:
        if not re.search(r"[|&;<>$`*\n]", text) and (words := shlex.split(text)):
            return words
    except ValueError:
        pass
    return node.fail("no shell reads this command. Write its words as a list, or ask for a shell: [sh, -c, 'COMMAND'].")


KEYS = {
    "outputs": Key(Shape(_outputs, shapes.TEXTS), required=True),
    "command": Key(Shape(_command, shapes.TEXTS), required=True),
    "inputs": Key(Shape(_inputs, shapes.any_number(shapes.TEXT.schema))),
    "for": Key(shapes.SOURCES),
    "deterministic": Key(shapes.SWITCH),
}
