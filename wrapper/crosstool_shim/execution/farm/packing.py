"""Turns a stage into an action that uses no file of the worker's: each tool goes with its loader and its libraries."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.remote.reapi.blobs import Digest
from crosstool_shim.execution.farm.operation import RemoteAction
from crosstool_shim.model.accesses import Accesses, ProgramRun
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.pipeline import FOLDER, RemoteCommand
from crosstool_shim.util import environment, files, process, programs

_TOOLS = ".tools"
#: Gives the stage's files the names that they have here, which tools write into their outputs. After the working
#: folder, each command follows its count of words, and those stay arguments: the shell never reads them as code.
_RUNNER = (
    f'exec {os.path.basename(FOLDER)}<. && cd {FOLDER} && cd "$1" && shift || exit 126; '
    'while (($#)); do "${@:2:$1}" || exit; shift "$(($1 + 1))"; done'
)
#: What a shell gives when it could not start a program.
NOT_STARTED = (126, 127)


class Unsendable(Exception):
    pass


class Packer:
    def __init__(self, memo: Memo, env: Mapping[str, str], platform: Sequence[Sequence[str]]) -> None:
        """`env` is what the stages would have on top of ours."""
        self._memo = memo
        self._env = {**os.environ, **env}
        self._platform = platform

    def action(self, command: RemoteCommand, outputs: Sequence[str], found: Accesses) -> RemoteAction:
        """`found` gets what is sent, as the dependencies of the result. Raises Unsendable."""
        if environment.others_preloaded(self._env.get("LD_PRELOAD", "")) or self._env.get("LD_AUDIT"):
            raise Unsendable
        sent = {**command.copies, **{path: path for path in command.reads}}
        inputs = {inside(place): (path, Digest.of_file(path)) for place, path in sent.items()}
        argv = [*self._tool("bash", ".", inputs, Accesses()), "--norc", "-c", _RUNNER, "stage", command.cwd]
        for program, *words in command.commands:
            started = [*self._tool(program, FOLDER, inputs, found), *words]
            found.runs.append(ProgramRun([program, *words], []))
            argv += [str(len(started)), *started]
        env = {**command.env, "TMPDIR": FOLDER, "LC_ALL": "C"}
        for variable, folder in command.folders.items():
            env[variable] = f"{FOLDER}/{_TOOLS}/{variable}"
            found.add(Dependency.LISTING, folder)
            for name in files.listing(folder):
                inputs[f"{_TOOLS}/{variable}/{name}"] = self._lasting(f"{folder}/{name}", found)
        if command.found:
            found.update(command.found)
        try:
            "".join([*argv, *inputs, *outputs, *env.values()]).encode()
        except UnicodeError:
            raise Unsendable from None  # The protocol's strings are UTF-8.
        return RemoteAction(argv, env, inputs, list(map(inside, outputs)), self._platform)

    def _tool(self, name: str, top: str, inputs: dict[str, tuple[str, Digest]], found: Accesses) -> list[str]:
        """Adds a program to `inputs`, and returns the words that start it."""
        folders = self._env.get("PATH", os.defpath).split(":")
        path = name if "/" in name else programs.on_path(name, self._memo.system, first=folders) or ""
        if files.head(path, 4) != b"\x7fELF":
            raise Unsendable
        if "/" not in name:
            found.add(Dependency.PROGRAM, name)
            for folder in itertools.takewhile(lambda folder: f"{folder}/{name}" != path, folders):
                found.add(Dependency.TYPE, f"{folder}/{name}")
        home = f"{_TOOLS}/{os.path.basename(name)}"
        inputs[program := f"{home}/bin/{os.path.basename(name)}"] = self._lasting(path, found)
        loader, libraries = self._needs(os.path.realpath(path))
        inputs.update((f"{home}/lib/{library}", self._lasting(where, found)) for library, where in libraries)
        found.add(Dependency.LIBRARY, *(library for library, _ in libraries))
        if not loader:
            return [f"{top}/{program}"]
        inputs[f"{home}/bin/loader"] = self._lasting(loader, found)
        options = ["--inhibit-cache", "--inhibit-rpath", "", "--library-path", f"{top}/{home}/lib"]
        return [f"{top}/{home}/bin/loader", *options, f"{top}/{program}"]

    def _needs(self, program: str) -> tuple[str, list[tuple[str, str]]]:
        search = self._env.get("LD_LIBRARY_PATH", "")

        def ask() -> tuple[tuple[str, list[tuple[str, str]]], list[str]]:
            ldd = programs.on_path("ldd", self._memo.system, first=["/usr/bin"])
            text = process.ask([ldd, program], {"LD_LIBRARY_PATH": search}).text if ldd else "not found"
            if "not found" in text:
                raise Unsendable
            libraries = re.findall(r"(?m)^\s+([^/\s]+) => (/.*) \(0x", text)
            loader = "".join(re.findall(r"(?m)^\s+(/\S*/ld-\S+) ", text)[:1])
            rests_on = [program, "/etc/ld.so.cache", *search.split(":"), *(path for _, path in libraries)]
            return (loader, libraries), rests_on

        return self._memo.remember(["loader and libraries", program, search], ask)

    def _lasting(self, path: str, found: Accesses) -> tuple[str, Digest]:
        found.add(Dependency.TOOL, path)
        found.stamps[path] = files.stamp(path)
        real = os.path.realpath(path)
        return real, Digest(
            *self._memo.remember(["sha256", real], lambda: (Digest.of_file(real), ()), files.stamp(real))
        )


def inside(path: str) -> str:
    return path.removeprefix(f"{FOLDER}/")
