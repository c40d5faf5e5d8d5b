"""How a compile is cached."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.queries import answer_of, gathering, unobserved
from crosstool_shim.config import project
from crosstool_shim.model import dependencies, key_fields
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.job import Phase
from crosstool_shim.model.key_fields import Field, FieldKind, Fields
from crosstool_shim.model.plan import DEPFILE, Recipe
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import bundles, depfiles, files
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.compilers.keys.preprocessed import Preprocessed


class Preprocessor:
    """A back end's way to see a compile's preprocessed text, for the few questions that watching can't answer."""

    def is_complete(self) -> bool:
        """Whether `commands` show every pass."""
        return False

    def commands(self, ask: Ask) -> list[Command]:
        """Each prints one or more passes' text. Raises Uncacheable."""
        return []

    def keeping(self, commands: Sequence[Command]) -> Sequence[Command]:
        """The compile's commands, with whatever makes them leave their text at no cost."""
        return commands

    def kept(self) -> Iterable[Preprocessed] | None:
        """One at a time, since each may be large."""
        return None


class CompileRecipe(Recipe):
    epoch = layout.EPOCH

    def __init__(self, key: CompileKey, preprocessor: Preprocessor) -> None:
        self.key = key
        self.job = key.job
        self.context = key.context
        self.preprocessor = preprocessor
        #: Set by stages that kept the checkout's path out of device code.
        self.paths_are_mapped = False
        #: Whether the first epoch's entries for such a command can be trusted once they are confirmed.
        self.was_sound: Callable[[], bool] = lambda: True
        #: Those that the compiler reads after preprocessing, which a confirmation can't observe.
        self.late_variables: Sequence[str] = ()
        self._texts: list[Preprocessed] = []
        self._fields: Fields = {}

    def key_fields(self) -> Fields:
        self._fields = self.key.fields()
        return self._fields

    def keyed(self, kind: FieldKind) -> dict[str, str]:
        """The fields of a kind that can't change during a call, by their subjects."""
        return key_fields.subjects(self._fields or self.key_fields(), kind)

    def released_key_fields(self) -> Fields:
        return self.key.released_fields()

    def mappable_fields(self) -> Sequence[Field]:
        return self.key.mappable_fields()

    def unit(self) -> str:
        source = self.job.sources[0].words[0] if self.job.sources else ""
        return project.unit(source, self.job.output or "", self.context.settings, self.context.base_dirs)

    def holds_times(self) -> bool:
        """ptxas records each source's time for the debugger, unless it is given a name that leads nowhere."""
        has_lines = not self.job.names.isdisjoint(("-G", "-lineinfo")) and self.key.embeds_device_paths
        return has_lines and not (self.key.maps_device_paths or self.context.settings.has_sandbox_root)

    def before_miss(self, commands: Sequence[Command]) -> Sequence[Command]:
        self._texts = []
        return self.preprocessor.keeping(commands)

    def complete(
        self, found: Accesses, outputs: Mapping[str, bytes], messages: str, texts: Sequence[Preprocessed] = ()
    ) -> None:
        """`texts` are every pass's, where the caller has them."""
        from crosstool_shim.compilers.keys import paths, unit_ids

        job, base_dirs = self.job, self.context.base_dirs
        keyed = self.keyed(FieldKind.VARIABLE)
        for name in (*self.key.variables, *keyed):
            found.dependencies.pop((Dependency.VARIABLE, name), None)
        read = found.texts_read()
        _check_depfile(os.fsdecode(outputs.get(DEPFILE, b"")), found, read)
        if any(
            re.search(rb"pragma\s+(GCC|clang)\s+dependency", text) for text in read.values() if b"dependency" in text
        ):
            raise Uncacheable(Refusal.HIDDEN_INPUTS, "#pragma GCC dependency")
        if any(b"=native" in text for text in read.values()):
            found.add(Dependency.CPU, "")

        result = b"\0".join(data for role, data in outputs.items() if role != DEPFILE)
        values = [*keyed.values(), *map(self.context.system.variable, found.subjects(Dependency.VARIABLE))]
        values += self.keyed(FieldKind.FLAGS).values()
        in_outputs = paths.PathDependencies(self.key, found, read, result)
        in_outputs.add_folders(values, messages, lambda may_run: texts or self._preprocessed(may_run))
        in_outputs.add_output_name(job.output or "", messages)
        if self.holds_times():
            own = (path for path in read if not os.path.isabs(base_dirs.portable(path)))
            found.add(Dependency.MODIFIED, *own)
        if self.key.maps_device_paths and not self.paths_are_mapped:
            found.add(Dependency.BASE_DIR, *base_dirs.bases, dependencies.CWD)
        if job.phase is not Phase.DEPENDENCIES and unit_ids.is_exported(job, next(iter(outputs.values()))):
            found.add(Dependency.UNIT, "")

    def confirm(self, entry: Entry, outputs: Mapping[str, bytes], ask: Ask) -> Accesses:
        from crosstool_shim.cache import migration

        is_pch = self.job.precompiles or any(arg.text == "-fpch-preprocess" for arg in self.job.args)
        if is_pch or not (self.preprocessor.is_complete() and self.was_sound()):
            migration.refuse("its kind was not cached soundly")
        found = Accesses()
        texts = self.preprocess(gathering(ask, found))
        headers = [path for text in texts for path in text.files if not path.startswith(self.context.scratch.prefix)]
        migration.check_reads(entry, found, headers, base_dirs := self.context.base_dirs.as_released())
        found.add(Dependency.VARIABLE, *self.late_variables)
        self.complete(found, outputs, entry.stdout + entry.stderr, texts)
        migration.check_dependencies(entry, found, base_dirs)
        return found

    def preprocess(self, ask: Ask = unobserved) -> list[Preprocessed]:
        """Raises Uncacheable."""
        from crosstool_shim.compilers.keys.preprocessed import Preprocessed

        self.context.scratch.make()
        texts, path = [], self.context.scratch.path("preprocessed")
        try:
            for command in self.preprocessor.commands(ask):
                answer_of(command, ask, path)
                if (text := files.read(path)).startswith(bundles.COMPRESSED):
                    raise Uncacheable(Refusal.SCAN_FAILED, "the text is compressed")
                texts.append(Preprocessed(text))
        finally:
            files.remove(path)
        return texts

    def _preprocessed(self, may_run: bool) -> Iterable[Preprocessed] | None:
        if kept := self.preprocessor.kept():
            return kept
        try:
            if may_run and not self._texts and self.preprocessor.is_complete():
                self._texts = self.preprocess()
        except Uncacheable:
            pass
        return self._texts or None


def _check_depfile(text: str, found: Accesses, read: Mapping[str, bytes]) -> None:
    """A file that the compiler says it read, and that we did not see it read, shows that the observer is blind."""
    seen = {*found.subjects(*dependencies.ON_FILES)}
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
            raise Uncacheable(Refusal.ESCAPED, f"the depfile names {path}, which no process was seen to read")
        found.add(Dependency.FILE, path)
