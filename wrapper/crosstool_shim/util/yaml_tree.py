"""YAML as a tree of text with line numbers.

No scalar is given a type here, so `12.10` and `on` stay as written and no tag can run code.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

import yaml

from crosstool_shim.util.errors import UserError, did_you_mean
from crosstool_shim.util.startup.hints import Any, NoReturn

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
MAX_DEPTH = 40
MAX_VALUES = 500_000
_EMPTY = ("", "~", "null", "Null", "NULL")


class Node:
    def __init__(self, value: str | list[Node] | dict[str, Node], path: str, event: Any) -> None:
        self.value = value
        self.path = path
        self.line: int = event.start_mark.line + 1
        self.key_line = self.line
        self.span: tuple[int, int] = (event.start_mark.index, event.end_mark.index)
        self.plain = isinstance(value, str) and not event.style
        self.size = 1  # with aliases expanded

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def is_empty(self) -> bool:
        return self.plain and self.value in _EMPTY

    def fail(self, message: str) -> NoReturn:
        raise UserError(f"{self.where}: {message}")

    def text(self, what: str) -> str:
        if isinstance(self.value, dict):
            self.fail(f"{what} must be text, but YAML reads `: ` or braces as a mapping. Put the value in quotes.")
        if not isinstance(self.value, str):
            self.fail(f"{what} takes one value, not a list.")
        if self.is_empty:
            self.fail(f"{what} has no value. If it starts with #, put it in quotes.")
        if "\0" in self.value:
            self.fail(f"{what} holds a NUL character. Remove it.")
        return self.value

    def pairs(self, what: str) -> str:
        """`a=b,c=d`, which may be written as a mapping."""
        if isinstance(self.value, dict):
            return ",".join(f"{key}={item.text(key)}" for key, item in self.value.items())
        return self.text(what)

    def items(self) -> list[Node]:
        """A single value counts as a list of one."""
        return self.value if isinstance(self.value, list) else [] if self.is_empty else [self]

    def mapping(self, what: str, keys: Any = None) -> dict[str, Node]:
        """With `keys`, any other key is an error."""
        if self.is_empty:
            return {}
        if not isinstance(self.value, dict):
            self.fail(f"{what} must be a mapping of `key: value` lines, with a space after each colon.")
        for key, child in self.value.items():
            if keys is not None and ":" in key:  # What follows may be a secret.
                child.fail_at_key(f"'{key.partition(':')[0]}:' needs a space after its colon.")
            if keys is not None and key not in keys:
                child.fail_at_key(f"unknown key '{key}' in {what}. {did_you_mean(key, keys)}")
        return self.value

    def fail_at_key(self, message: str) -> NoReturn:
        raise UserError(f"{self.path}:{self.key_line}: {message}")


def parse(data: bytes, path: str) -> Node | None:
    try:
        return _Builder(yaml.parse(data, Loader=LOADER), path).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        began = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise UserError(f"{path}:{line}: invalid YAML: {error.problem}{began}. {_hint(data, line)}".strip()) from None
    except yaml.YAMLError as error:
        line = data.count(b"\n", 0, getattr(error, "position", 0)) + 1
        raise UserError(
            f"{path}:{line}: this is not UTF-8 text, or holds a control character. Save it as UTF-8."
        ) from None


def _hint(data: bytes, line: int) -> str:
    text = "".join(data.decode(errors="replace").splitlines()[line - 1 : line])
    if text.startswith("```"):
        return "Remove the Markdown fence."
    if "\xa0" in "".join(data.decode(errors="replace").splitlines()[max(0, line - 2) : line]):
        return "There is a no-break space here or just above. Type a plain one."
    if "\t" in text:
        return "Indent with spaces, not tabs."
    if re.search(r"(?:[:,\[-]\s+|\[)[>*@`%|!&]|\$\{", text):
        return "Put a value in quotes if it starts with > * @ ! or &, or holds braces."
    return "Put a value that holds a backslash in single quotes." if "\\" in text else ""


class _Builder:
    def __init__(self, events: Iterator[Any], path: str) -> None:
        self.events = events
        self.path = path
        self.anchors: dict[str, Node] = {}

    def document(self) -> Node | None:
        top = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if top is not None and not node.is_empty:
                    node.fail("a second YAML document starts here. Remove the `---` line and merge the two.")
                top = top or (None if node.is_empty else node)
        return top

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                self._fail(event, "a * must name an earlier anchor. If the value is text, put it in quotes.")
            return self.anchors[event.anchor or ""]
        if depth > MAX_DEPTH:
            self._fail(event, f"nested more than {MAX_DEPTH} levels deep. No setting needs that.")
        if event.tag and not re.fullmatch(r"tag:yaml.org,2002:(str|int|float|bool|seq|map)", event.tag):
            self._fail(event, "a tag, which starts with !, is not supported. If it is text, put it in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            # As an argument with the same bytes would be held, whatever the locale.
            node = Node(os.fsdecode(event.value.encode(errors="replace")), self.path, event)
        else:
            node = self._collection(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def _collection(self, start: Any, depth: int) -> Node:
        children: list[Node] = []
        size = 1
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
            size += children[-1].size
            if size > MAX_VALUES:
                self._fail(event, f"more than {MAX_VALUES:,} values once aliases are expanded. Use fewer aliases.")
        node = Node(children if isinstance(start, yaml.SequenceStartEvent) else _pairs(children), self.path, start)
        node.size = size
        return node

    def _fail(self, event: Any, message: str) -> NoReturn:
        raise UserError(f"{self.path}:{event.start_mark.line + 1}: {message}")


def _pairs(children: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        name = key.text("a key")
        if name == "<<" and key.plain:
            for source in value.items():
                merged = {**source.mapping("a merge"), **merged}
        elif name in own:
            key.fail(f"duplicate key '{name}', first given on line {own[name].key_line}. Merge the two.")
        else:
            value.key_line = key.line
            own[name] = value
    return {**merged, **own}
