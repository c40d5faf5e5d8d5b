"""A generator, its files, and the stamp that says that they are up to date."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence

from crosstool_shim.model import possible_inputs
from crosstool_shim.model.possible_inputs import Files
from crosstool_shim.util import file_clock, files
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.file_clock import FileClock
from crosstool_shim.util.globs import WILDCARD
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

_INTERPRETERS = r"(python|pypy|perl|ruby|lua|tclsh)[\d.]*|(ba|da|z|k)?sh|node|g?awk|sed|m4"

#: Each file's digest, and its stamp where that can stand for the digest.
Contents = dict[str, list[str]]


class Generator(NamedTuple):
    outputs: list[Files]
    inputs: list[Files]
    command: list[str]
    folder: str
    source: str = ""  # file:line; empty for `shim generate`
    only_for: Sequence[Any] = ()
    deterministic: bool = False

    @staticmethod
    def of(fields: dict[str, Any], system: System) -> Generator:
        made = Generator(**fields)
        return made._replace(
            outputs=possible_inputs.settled(made.outputs, system), inputs=possible_inputs.settled(made.inputs, system)
        )

    @property
    def id(self) -> str:
        return files.digest_text(*sorted(f"{base}/{glob}" for base, glob in self.outputs))[:16]

    @property
    def name(self) -> str:
        return shown(os.path.join(*filter(None, self.outputs[0])))

    @property
    def title(self) -> str:
        return f"the generator of {self.name} ({self.source or shlex.join(self.command)})"

    @property
    def stamp_path(self) -> str:
        base, glob = min(map(tuple, self.outputs))
        return f"{base if glob else os.path.dirname(base)}/.shim-{self.id}.stamp"

    def input_paths(self) -> list[str]:
        """Its script counts too, whether it is run by its path or by an interpreter."""
        name, *words = self.command
        scripts = [name] if "/" in name else []
        if re.fullmatch(_INTERPRETERS, os.path.basename(name)):
            scripts += [word for word in words if not word.startswith("-")][:1]
        paths = (os.path.normpath(os.path.join(self.folder, script)) for script in scripts)
        named = [*expand(self.inputs), *filter(os.path.isfile, paths)]
        return [path for path in dict.fromkeys(named) if not self.writes(path)]

    def writes(self, path: str) -> bool:
        return any(possible_inputs.holds(each, path) for each in self.outputs)

    def read_stamp(self) -> dict[str, Any] | None:
        seal, _, text = files.read_text(self.stamp_path).partition("\n")
        return json.loads(text) if seal == files.digest_text(text) else None

    def write_stamp(self, inputs: Contents, outputs: Contents) -> None:
        text = json.dumps({"command": self.command, "inputs": inputs, "outputs": outputs})
        files.write_atomically(self.stamp_path, f"{files.digest_text(text)}\n{text}".encode())

    def why_stale(self) -> str:
        """Empty if it is up to date."""
        stamp = self.read_stamp()
        if stamp is None:
            return "it has not run to its end yet"
        if stamp["command"] != self.command:
            return "its command changed"
        now = self.input_paths()
        for path in sorted(stamp["inputs"].keys() ^ set(now)):
            return f"its input {shown(path)} is {'new' if path in now else 'gone'}"
        for kind in ("input", "output"):
            for path, (digest, status) in stamp[kind + "s"].items():
                if files.stamp(path) != status and _digest(path) != digest:
                    return f"its {kind} {shown(path)} {'changed' if os.path.exists(path) else 'is gone'}"
        return ""


def named_files(text: str, folder: str) -> Files:
    """A path or a pattern as it was written. A trailing slash means all under it."""
    if text.endswith("/"):
        text += "**"
    wild = re.search(WILDCARD, text)
    cut = text.rfind("/", 0, wild.start()) + 1 if wild else len(text)
    base, glob = text[:cut], text[cut:]
    return [os.path.normpath(os.path.join(folder, os.path.expanduser(base))), glob]


def expand(sets: Sequence[Files]) -> Iterator[str]:
    """A plain name comes whether or not its file exists. Wildcards pass over hidden names, as a shell's do."""
    for base, glob in sets:
        if not glob and not os.path.isdir(base):
            yield base
            continue
        some = [base, glob or "**"]
        for top, folders, names in os.walk(base):
            deeper = "**" in some[1] or top[len(base) :].count("/") < glob.count("/")
            folders[:] = sorted(name for name in folders if deeper and name[0] != ".")
            yield from (
                path
                for name in sorted(names)
                if name[0] != "." and possible_inputs.holds(some, path := f"{top}/{name}")
            )


def overlap(first: Sequence[Files], second: Sequence[Files]) -> bool:
    """Two patterns overlap if either matches the other's simplest instance."""

    def instance(some: Files) -> str:
        return os.path.join(some[0], re.sub(WILDCARD, simplest, some[1])) if some[1] else some[0]

    def simplest(wild: re.Match[str]) -> str:
        return {"{": wild[0][1:].partition(",")[0], "[": wild[0][1:2]}.get(wild[0][0], "" if wild[0] == "**/" else "x")

    pairs = ((one, other) for one in first for other in second)
    return any(
        possible_inputs.holds(one, instance(other)) or possible_inputs.holds(other, instance(one))
        for one, other in pairs
    )


def contents_of(paths: Sequence[str]) -> Contents:
    found, clock = {}, FileClock()
    file_clock.wait_for_next_tick()  # A generator may have written them just now.
    for path in paths:
        try:
            status = os.stat(path)
        except OSError as error:
            raise UserError(f"cannot read {shown(path)}: {error.strerror}") from None
        found[path] = [_digest(path), files.stamp_of(status) if clock.is_settled(path, status) else ""]
    return found


def shown(path: str) -> str:
    relative = os.path.relpath(path)
    return path if relative.startswith("../../") else relative


def _digest(path: str) -> str:
    try:
        return files.digest_file(path) if os.path.isfile(path) else "absent"
    except OSError:
        return "unreadable"
