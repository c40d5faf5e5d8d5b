"""Asks a compiler that speaks gcc's dialect what a compile reads and runs. The compile itself is left untouched."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crosstool_shim.args import gcc_parser, languages
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import Trait
from crosstool_shim.discovery.evidence import Evidence
from crosstool_shim.errors import Uncacheable
from crosstool_shim.plan import Command
from crosstool_shim.system import files, process
from crosstool_shim.system.process import Result
from crosstool_shim.system.scratch import Scratch
from crosstool_shim.toolchain.identify import QUIET_ENVIRONMENT

if TYPE_CHECKING:
    from crosstool_shim.backends.gcc_like import GccLike

_ENDS_OR_WRITES = ("-c", "-S", "-o", "-emit-llvm", "-sycl-ih")


class GccScanner:
    def __init__(self, passes: Sequence[Command], launcher_words: int, backend: GccLike, job: Job) -> None:
        first, *later = passes
        self._passes = [first._replace(argv=first.argv[launcher_words - 1 :]), *later]
        self._backend = backend
        self._job = job
        self._scratch = backend.context.scratch
        self._evidence = Evidence()
        self._scanned = 0
        self._failure: Uncacheable | None = None

    def watched(self, commands: Sequence[Command]) -> Sequence[Command]:
        # Scanned before the compile, so that a header deleted in between is noticed.
        self._scan_up_to(1)
        return commands

    def evidence(self) -> Evidence:
        # A later pass may read what an earlier one wrote.
        self._scan_up_to(len(self._passes))
        if self._failure:
            raise self._failure
        return self._evidence

    def files_seen(self) -> list[str]:
        return list(self._evidence.files)

    def preprocess(self) -> Evidence:
        if len(self._passes) > 1:
            raise Uncacheable("hidden_inputs", "a macro names a header in __has_include")
        evidence = Evidence()
        self._preprocess(self._passes[0], evidence)
        return evidence

    def _scan_up_to(self, count: int) -> None:
        try:
            for command in self._passes[self._scanned : count] if not self._failure else ():
                self._scanned += 1
                self._scratch.make()
                command.prepare()
                self._preprocess(command, self._evidence)
                if self._job.phase == "compile":
                    add_listing(self._backend.spilled(command), self._evidence, self._scratch)
                self._backend.add_own_parts(self._evidence)
        except Uncacheable as failure:
            self._failure = failure

    def _preprocess(self, command: Command, evidence: Evidence) -> None:
        source = self._job.sources[0]
        is_plain_assembly = source.words[0].endswith(".s") or self._job.value("-x") == "assembler"
        is_preprocessed = source.words[0].endswith((".i", ".ii")) and "-x" not in self._job.names
        if is_preprocessed:
            evidence.add_text(re.sub(rb"(?m)^# \d.*", b"", files.read(source.words[0])))
        elif source.language == languages.ASSEMBLER and is_plain_assembly:
            evidence.add_text(files.read(source.words[0]))
        else:
            preprocess(self._backend.spilled(preprocessing(command)), evidence, self._scratch)


def preprocessing(command: Command) -> Command:
    args = gcc_parser.parse_words([(word, "") for word in command.argv[1:]])
    kept = (arg for arg in args if arg.name not in _ENDS_OR_WRITES and not arg.has(Trait.DEPFILE | Trait.SHAPES_TEXT))
    return command._replace(argv=[command.argv[0], *(word for arg in kept for word in arg.words), "-E", "-v", "-w"])


def preprocess(command: Command, evidence: Evidence, scratch: Scratch) -> None:
    output = scratch.path("scan.ii")
    try:
        result = ask(command, scratch, output)
    except Uncacheable:
        evidence.add_text(files.read(output))  # The header at fault may be one that is being written.
        raise
    verbose = os.fsdecode(result.stderr)
    if "End of search list." not in verbose:
        raise Uncacheable("unknown_compiler")
    evidence.add_text(files.read(output))
    evidence.add_search_paths(verbose)
    # Only -v names the gcc whose headers clang takes.
    evidence.listing += "".join(line for line in verbose.splitlines(True) if line.startswith("Selected GCC"))


def add_listing(command: Command, evidence: Evidence, scratch: Scratch) -> None:
    known = len(evidence.commands)
    evidence.add_listing(ask(command._replace(argv=[*command.argv, "-###"]), scratch).text)
    if len(evidence.commands) == known:
        raise Uncacheable("unknown_compiler")


def ask(command: Command, scratch: Scratch, stdout_path: str | None = None) -> Result:
    command.prepare()
    env = {**command.env, "CCACHE_DISABLE": QUIET_ENVIRONMENT["CCACHE_DISABLE"], "TMPDIR": scratch.folder}
    result = process.ask(command.argv, env, stdout_path)
    if result.status or result.truncated:
        raise Uncacheable("scan_failed", next((line for line in result.text.splitlines() if "error" in line), "")[:200])
    return result
