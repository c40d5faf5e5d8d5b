"""Learns what an nvcc compile reads and runs. Its own intermediate files show every pass, at no further cost."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NoReturn

from crosstool_shim import depfiles
from crosstool_shim.args import gcc_parser, languages
from crosstool_shim.args import job as jobs
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import values_of, words_of
from crosstool_shim.args.nvcc_values import shell_words
from crosstool_shim.backends import gcc_scan
from crosstool_shim.backends.nvcc_translation import for_host
from crosstool_shim.discovery.evidence import Evidence
from crosstool_shim.discovery.preprocessed import Preprocessed
from crosstool_shim.errors import Uncacheable
from crosstool_shim.plan import Command
from crosstool_shim.system import files
from crosstool_shim.system.scratch import Scratch
from crosstool_shim.toolchain import cuda, programs


class NvccScanner:
    def __init__(self, command: Command, job: Job, scratch: Scratch) -> None:
        self._command = command
        self._job = job
        self._scratch = scratch
        self.kept = scratch.fresh_path("kept")
        self._host_depfile = f"{self.kept}/host.d"
        self._is_cuda = any(source.language == languages.CUDA for source in job.sources)
        self._evidence = Evidence()
        self._listed: tuple[dict[str, str], list[list[str]]] | None = None
        self._texts: dict[str, tuple[str, Preprocessed]] = {}

    def adopt(self, variables: dict[str, str], commands: list[list[str]]) -> None:
        """A dry run that has been made already."""
        self._listed = variables, commands

    def text_of(self, name: str) -> Preprocessed:
        stamp = files.stamp(path := f"{self.kept}/{name}")
        if self._texts.get(name, ("", None))[0] != stamp:
            self._texts[name] = stamp, Preprocessed(files.read(path))
        return self._texts[name][1]

    def watched(self, commands: Sequence[Command]) -> Sequence[Command]:
        os.mkdir(self.kept)
        if self._job.sources and not self._is_cuda:
            self._evidence = self.preprocess()
            return commands
        # The last host compile reads headers that no preprocessed file shows.
        words = ["--keep", "--keep-dir", self.kept, *for_host(["-MD", "-MF", self._host_depfile])]
        return [command._replace(argv=[*command.argv, *words]) for command in commands]

    def evidence(self) -> Evidence:
        evidence = self._evidence
        if self._is_cuda:
            names = [name for name in files.listing(self.kept) if re.search(r"\.cpp\d\.ii$", name)]
            for name in names or _unknown():
                evidence.add(self.text_of(name))
        if self._is_cuda or not self._job.sources:
            read_by_host = depfiles.prerequisites(files.read_text(self._host_depfile))
            evidence.files.update(
                (path, True) for path in read_by_host if path not in evidence.files and os.path.exists(path)
            )
        variables, commands = self._dry_run()
        if any(map(_is_host, commands)):
            evidence.search_paths += self.host_evidence.search_paths
            evidence.listing += self.host_evidence.listing
            evidence.commands += self.host_evidence.commands
        elif self._job.sources:
            _unknown()
        evidence.commands += commands
        here = variables.get("_HERE_", "")
        evidence.sought += [f"{here}/nvcc", f"{here}/nvcc.profile", f"{here}/gcc"]
        self.add_device_libraries(evidence)
        if self._job.phase == jobs.DEVICE_LINK:
            evidence.sought += _libraries(commands, self._job)
        return evidence

    def add_device_libraries(self, evidence: Evidence) -> None:
        variables = self._dry_run()[0]
        for folder in filter(
            None, (variables.get("NVVMIR_LIBRARY_DIR"), f"{variables.get('_HERE_', '')}/../nvvm/lib64")
        ):
            evidence.tool_folders.append(folder)
            evidence.tools += [
                f"{folder}/{name}" for name in files.listing(folder) if re.search(r"\.(bc|so(\.\d+)?)$", name)
            ]

    def files_seen(self) -> list[str]:
        names = [name for name in files.listing(self.kept) if name.endswith(".ii")] * (not self._evidence.files)
        texts = (Preprocessed(files.read(f"{self.kept}/{name}")) for name in names)
        return [*self._evidence.files, *(path for text in texts for path in text.files)]

    def preprocess(self) -> Evidence:
        evidence = Evidence()
        host_commands = [argv for argv in self._dry_run()[1] if _is_host(argv)]
        for argv in [argv for argv in host_commands if "-E" in argv] if self._is_cuda else host_commands[-1:]:
            command = Command([programs.resolve(argv[0]) or argv[0], *argv[1:]], self._command.env)
            gcc_scan.preprocess(gcc_scan.preprocessing(command), evidence, self._scratch)
        return evidence

    def _dry_run(self) -> tuple[dict[str, str], list[list[str]]]:
        if self._listed is None:
            text = gcc_scan.ask(self._command._replace(argv=[*self._command.argv, "--dryrun"]), self._scratch).text
            self._listed = cuda.dryrun_variables(text), list(dry_run_commands(text)) or _unknown()
        return self._listed

    @functools.cached_property
    def host_evidence(self) -> Evidence:
        """The host compiler's search path and parts, from a run on an empty file."""
        argv = [argv for argv in self._dry_run()[1] if _is_host(argv)][-1]
        args = gcc_parser.parse_words([(word, "") for word in argv[1:]])
        flags = words_of(
            arg for arg in args if not arg.is_input and arg.name not in ("-include", "-imacros", "-o", "-E", "-c")
        )
        program = programs.resolve(argv[0]) or argv[0]
        empty = Command([program, *flags, "-c", os.devnull, "-o", self._scratch.path("empty.o")])
        probe = Evidence()
        gcc_scan.preprocess(gcc_scan.preprocessing(empty), probe, self._scratch)
        gcc_scan.add_listing(empty, probe, self._scratch)
        probe.commands.append([argv[0]])
        return probe


def dry_run_commands(text: str) -> Iterator[list[str]]:
    """The tools that nvcc would run, each by the path that nvcc's own PATH gives it."""
    variables = cuda.dryrun_variables(text)
    own_folders = [folder for folder in variables.get("PATH", "").split(":") if folder not in programs.search_path()]
    for line in re.findall(r"(?m)^#\$ (?!\w+=|--|rm )(.+)$", text):
        name, *words = shell_words(line) or [""]
        name = re.sub(r"\$(\w+)", lambda found: variables.get(found[1], found[0]), name)
        own = next(programs.usable(f"{folder}/{name}" for folder in own_folders), None) if "/" not in name else None
        yield [own or name, *words]


def _is_host(argv: list[str]) -> bool:
    return "-x" in argv and ("-E" in argv or "-c" in argv)


def _libraries(commands: list[list[str]], job: Job) -> Iterator[str]:
    """Each place where nvlink may find a library."""
    for argv in (argv for argv in commands if os.path.basename(argv[0]) == "nvlink"):
        args = gcc_parser.parse_words([(word, "") for word in argv[1:]])
        folders = [*values_of(args, "-L"), *os.environ.get("LIBRARY_PATH", "").split(":")]
        names = [name[1:] if name.startswith(":") else f"lib{name}.a" for name in values_of(args, "-l")]
        paths = [os.path.join(folder, name) for folder in folders for name in names]
        for path in (*paths, *(arg.words[0] for arg in job.link_inputs)):
            if path.endswith(".a") and files.head(path, 8) == b"!<thin>\n":
                raise Uncacheable("hidden_inputs", f"{path} is a thin archive")
        yield from paths


def _unknown() -> NoReturn:
    raise Uncacheable("unknown_compiler")
