"""The preprocessed text of an nvcc compile. Its own intermediate files hold every pass's, at no further cost."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers.keys.recipe import Preprocessor
from crosstool_shim.config.context import Context
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.util import files
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.compilers.keys.preprocessed import Preprocessed


class NvccPreprocessor(Preprocessor):
    def __init__(self, command: Command, job: Job, context: Context) -> None:
        self._command = command
        self._system = context.system
        self._is_cuda = any(source.language == Language.CUDA for source in job.sources)
        self.folder = context.scratch.fresh_path("kept")
        self._scratch = context.scratch

    def is_complete(self) -> bool:
        return True

    def commands(self, ask: Ask) -> list[Command]:
        from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
        from crosstool_shim.compilers.nvcc import dry_run
        from crosstool_shim.compilers.queries import answer_of
        from crosstool_shim.util import programs

        text = answer_of(self._command._replace(argv=dry_run.asking(self._command.argv)), ask).text
        hosts = [argv for argv in dry_run.commands_in(text, self._system) if "-x" in argv]
        passes = [argv for argv in hosts if "-E" in argv] if self._is_cuda else hosts[-1:]
        if not self._is_cuda and any(os.path.basename(word).endswith("link.stub") for argv in passes for word in argv):
            return []  # A device link has no text of the user's.
        found = (
            Command([programs.resolve(argv[0], self._system) or argv[0], *argv[1:]], self._command.env)
            for argv in passes
        )
        return list(map(gcc_preprocessing.preprocessing, found))

    def keeping(self, commands: Sequence[Command]) -> Sequence[Command]:
        self._scratch.make()
        os.makedirs(self.folder, exist_ok=True)
        return [command._replace(argv=[*command.argv, "--keep", "--keep-dir", self.folder]) for command in commands]

    def kept(self) -> Iterator[Preprocessed] | None:
        names = [name for name in files.listing(self.folder) if re.search(r"\.cpp\d\.ii$", name)]
        return map(self.text_of, names) if names else None

    def text_of(self, name: str) -> Preprocessed:
        from crosstool_shim.compilers.keys.preprocessed import Preprocessed

        return Preprocessed(files.read(f"{self.folder}/{name}"))
