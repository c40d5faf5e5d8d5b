"""What the expansions of clang's offloading drivers share: the listed commands, and keys for their passes."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Collection, Sequence

from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.keys import file_names, staging
from crosstool_shim.compilers.keys.recipe import CompileRecipe, texts_read
from crosstool_shim.config.context import Context
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.base_dirs import mentions
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.key_fields import FieldKind
from crosstool_shim.model.pipeline import FOLDER, Action, StageInputs
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files

_BANNER = (
    r".*clang version .*|Intel\(R\) oneAPI .*|(Target|Thread model|InstalledDir|Configuration file|Build config): .*"
    r'| [("].*|'
)
_DEPFILE_OPTIONS, _DEPFILE_FLAGS = ("-dependency-file", "-MT"), ("-sys-header-deps", "-MP")
#: Peak memory, until it has been measured.
_COMPILE_BYTES = 400 << 20
_COMPILE_COST = 10


class ClangExpansion:
    #: The driver has turned these variables into words of the stages' commands.
    spent_variables: Collection[str] = ()

    def __init__(self, command: Command, recipe: CompileRecipe, context: Context) -> None:
        self._command = command
        self._recipe = recipe
        self._context = context
        os.mkdir(folder := context.scratch.fresh_path("stages"))
        self.folder = folder

    def abandon(self) -> None:
        pass

    def _commands(self, command: Command, ask: Ask) -> list[list[str]]:
        """With their temporary files in FOLDER. Asked on our terminal, since the driver chooses the colours."""
        if any(arg.option.side_output or arg.has(Trait.OUTPUT_IN_OBJECT) for arg in leaves(self._recipe.job.args)):
            raise Unsplittable(Unsplit.OPTION)
        self._keyed = staging.keyed_variables(self._recipe, self.spent_variables)
        os.mkdir(temporary := self._context.scratch.fresh_path("listed"))
        env = {**command.env, "TMPDIR": temporary}
        result, _ = ask(command._replace(argv=[*command.argv, "-###"], env=env), as_caller=True)
        if result.status or not all(re.fullmatch(_BANNER, line) for line in result.text.split("\n")):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        names: dict[str, str] = {}

        def lasting(found: re.Match[str]) -> str:
            name = re.sub(r"-[0-9a-f]{6}(?=\.\w+$)", "", os.path.basename(found[0]))
            free = name if name not in names.values() else f"{len(names)}-{name}"
            return f"{FOLDER}/{names.setdefault(found[0], free)}"

        commands = gcc_preprocessing.listed_commands(result.text)
        return [[re.sub(re.escape(temporary) + "/[^,]*", lasting, word) for word in argv] for argv in commands]

    def _keyed_on_sources(self, action: Action, reads: Sequence[str] = ()) -> Action:
        """clang preprocesses as it compiles, so the headers are dependencies, which the observer finds."""
        source = self._recipe.job.sources[0].words[0]
        # Bitcode packs its strings, and compressed debug information hides them.
        hides_paths = self._recipe.job.any_has(Trait.RAW_PATHS) or any(
            re.match("-emit-llvm|-+compress", word) for word in action.argv
        )
        # The key has made each path portable. One that is left, as in a macro's value, is text.
        keyed = os.fsencode(
            "\0".join([*self._recipe.keyed(FieldKind.FLAGS).values(), *self._recipe.keyed(FieldKind.VARIABLE).values()])
        )
        macros = os.fsencode(
            "\0".join(word for before, word in itertools.pairwise(action.argv) if "-D" in (before, word[:2]))
        )
        hides_paths |= any(
            mentions(keyed + b"\0" + macros, folder) for folder in self._context.base_dirs.bases.values()
        )
        return action._replace(
            inputs=lambda: self._inputs(action, [source, *reads])._replace(portable=not hides_paths),
            is_portable=self._names_no_files,
            likely_bytes=lambda: _COMPILE_BYTES,
            cost=_COMPILE_COST,
        )

    def _inputs(self, action: Action, paths: Sequence[str]) -> StageInputs:
        return StageInputs([*action.argv, *self._keyed, *map(files.digest_file, paths)])

    def _names_no_files(self, found: Accesses, outputs: Sequence[bytes]) -> bool:
        texts = texts_read(found)
        own = [path for path in texts if path.startswith(tuple(self._context.base_dirs.bases.values()))]
        return not own or not (
            file_names.names_unnamed_types(texts, own)
            or file_names.may_be_expanded(texts, own, found.words, outputs[0])
        )


def outputs_in(argv: Sequence[str]) -> list[str]:
    named = [word for before, word in itertools.pairwise(argv) if before == "-o"]
    return named + [word.partition("=")[2] for word in argv if word.startswith(("-output=", "-outputs="))]


def intermediates_in(argv: Sequence[str]) -> list[str]:
    return [path for word in argv for path in re.findall(re.escape(FOLDER) + "/[^,]*", word)]


def without_depfile(argv: list[str]) -> list[str]:
    """Every pass writes the same file, and the host's comes last."""
    pairs = zip(["", *argv], argv, strict=False)
    return [
        word
        for before, word in pairs
        if before not in _DEPFILE_OPTIONS and word not in (*_DEPFILE_OPTIONS, *_DEPFILE_FLAGS)
    ]
