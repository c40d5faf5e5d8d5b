"""How a compile is cached."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from crosstool_shim import conditions, depfiles
from crosstool_shim.args.job import Job
from crosstool_shim.cache import history
from crosstool_shim.cache.entry import Entry
from crosstool_shim.context import Context
from crosstool_shim.discovery import key
from crosstool_shim.errors import Uncacheable
from crosstool_shim.found import Discovery
from crosstool_shim.plan import DEPFILE, Command
from crosstool_shim.settings import project
from crosstool_shim.storage import layout
from crosstool_shim.system import files

if TYPE_CHECKING:
    from crosstool_shim.discovery.observation import Observation
    from crosstool_shim.discovery.preprocessed import Preprocessed

#: A larger file that a compile reads is a precompiled header, or data.
_MAX_TEXT_BYTES = 32 << 20


class Preprocessor:
    """A back end's way to see a compile's preprocessed text, for the few questions that watching can't answer."""

    def is_complete(self) -> bool:
        """Whether `commands` show every pass."""
        return False

    def commands(self, observation: Observation | None) -> list[Command]:
        """Each prints one or more passes' text. Raises Uncacheable."""
        return []

    def keeping(self, commands: Sequence[Command]) -> Sequence[Command]:
        """The compile's commands, with whatever makes them leave their text at no cost."""
        return commands

    def kept(self) -> list[Preprocessed]:
        return []


class CompileRecipe:
    epoch = layout.EPOCH

    def __init__(self, job: Job, commands: Sequence[Command], context: Context, preprocessor: Preprocessor) -> None:
        """`job` is the commands as the compiler will read them."""
        self.job = job
        self.commands = commands
        self.context = context
        self.preprocessor = preprocessor
        #: In the key, so that `shim why` can show their values and a farm can be sent them.
        self.variables: Sequence[str] = ()
        #: Set by stages that kept the checkout's path out of device code.
        self.paths_are_mapped = False
        self.more_fields: Callable[[], Mapping[str, str]] = dict
        #: Whether the first epoch's entries for such a command can be trusted once they are confirmed.
        self.was_sound: Callable[[], bool] = lambda: True
        #: Those that the compiler reads after preprocessing, which a confirmation can't observe.
        self.late_variables: Sequence[str] = ()

    def key_fields(self) -> dict[str, str]:
        key.check_arguments(self.job.args, self.context.system)
        return {**key.fields(self.job, self.commands, self.variables, self.context), **self.more_fields()}

    def unit(self) -> str:
        source = self.job.sources[0].words[0] if self.job.sources else ""
        return project.unit(source, self.job.output or "", self.context.settings, self.context.places)

    def watched(self, commands: Sequence[Command]) -> Sequence[Command]:
        return self.preprocessor.keeping(commands)

    def complete(
        self, found: Discovery, outputs: Mapping[str, bytes], messages: str, texts: Sequence[Preprocessed] = ()
    ) -> None:
        """`texts` are every pass's, where the caller has them."""
        from crosstool_shim.discovery import paths, unit_ids

        job, places = self.job, self.context.places
        keyed = {
            label.partition(" ")[2]: value
            for label, value in self.key_fields().items()
            if label.startswith(history.VARIABLE)
        }
        for name in (*key.VARIABLES, *self.variables, *keyed):
            found.conditions.pop((conditions.VARIABLE, name), None)
        read = texts_read(found)
        _check_depfile(os.fsdecode(outputs.get(DEPFILE, b"")), found, read)
        if any(
            re.search(rb"pragma\s+(GCC|clang)\s+dependency", text) for text in read.values() if b"dependency" in text
        ):
            raise Uncacheable("hidden_inputs", "#pragma GCC dependency")
        if any(b"=native" in text for text in read.values()):
            found.add(conditions.CPU, "")

        result = b"\0".join(data for role, data in outputs.items() if role != DEPFILE)
        values = [*keyed.values(), *map(self.context.system.variable, found.subjects(conditions.VARIABLE))]
        binder = paths.Binder(job, found, read, result, places)
        binder.bind_folders("\n".join(values), messages, lambda may_run: texts or self._preprocessed(may_run))
        binder.bind_output(job.output or "", messages)
        if key.maps_device_paths(job, self.context.settings) and not self.paths_are_mapped:
            found.add(conditions.PLACE, *places.bases, conditions.CWD)
        if unit_ids.is_exported(job, next(iter(outputs.values()))):
            found.add(conditions.UNIT, "")

    def confirm(self, entry: Entry, outputs: Mapping[str, bytes]) -> Discovery:
        from crosstool_shim.discovery import migration

        return migration.confirm(self, entry, outputs)

    def preprocess(self, observation: Observation | None = None) -> list[Preprocessed]:
        """Raises Uncacheable."""
        from crosstool_shim.discovery.observation import answer_of
        from crosstool_shim.discovery.preprocessed import Preprocessed

        self.context.scratch.make()
        texts, path = [], self.context.scratch.path("preprocessed")
        try:
            for command in self.preprocessor.commands(observation):
                answer_of(command, observation, path)
                texts.append(Preprocessed(files.read(path)))
        finally:
            files.remove(path)
        return texts

    def _preprocessed(self, may_run: bool) -> list[Preprocessed] | None:
        if kept := self.preprocessor.kept():
            return kept
        try:
            return self.preprocess() if may_run and self.preprocessor.is_complete() else None
        except Uncacheable:
            return None


def texts_read(found: Discovery) -> dict[str, bytes]:
    """The files that were read, and the scripts that were run."""
    scripts = (path for path in found.subjects(conditions.TOOL) if files.head(path, 4) != b"\x7fELF")
    paths = dict.fromkeys([*(path for run in found.runs for path in run.reads), *scripts])
    return {path: files.head(path, _MAX_TEXT_BYTES) for path in paths}


def _check_depfile(text: str, found: Discovery, read: Mapping[str, bytes]) -> None:
    """A file that the compiler says it read, and that we did not see it read, shows that the observer is blind."""
    seen = {*found.subjects(*conditions.ON_FILES)}
    unknown = [path for path in depfiles.prerequisites(text) if path not in seen and os.path.isfile(path)]
    inodes = {stamp.rpartition(":")[2] for stamp in found.stamps.values()} if unknown else set()
    for path in unknown:
        if files.stamp(path).rpartition(":")[2] in inodes:
            continue
        # A precompiled header lists its sources, and nvcc lists the files that `#line` names.
        name = os.fsencode(os.path.basename(path))
        named = (text for text in read.values() if name in text)
        if not any(
            b"\0" in text or re.search(rb'#\s*(line\s+)?\d+\s+"[^"\n]*' + re.escape(name), text) for text in named
        ):
            raise Uncacheable("escaped", f"the depfile names {path}, which no process was seen to read")
        found.add(conditions.FILE, path)
