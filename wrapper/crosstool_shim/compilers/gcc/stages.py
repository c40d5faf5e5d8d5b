"""What the expansions of clang's offloading drivers share: the listed commands, and keys for their passes."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Collection, Sequence

from crosstool_shim.compilers.gcc import options as gcc_options
from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.keys import file_names, staging
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.pipeline import FOLDER, Action, StageInputs, typed
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.model.ties import Evidence, IsSearchable
from crosstool_shim.util import files

_BANNER = (
    r".*clang version .*|Intel\(R\) oneAPI .*|(Target|Thread model|InstalledDir|Configuration file|Build config): .*"
    r'| [("].*|'
)
#: The driver's own, such as of an unused flag, and hipcc's.
_WARNING = r"(?m)^(?:\S+: \S*warning: |Warning: ).*\n"
#: With those that only the driver gives.
_PATH_OPTIONS = {
    *gcc_options.PATH_OPTIONS,
    *("-internal-isystem", "-internal-externc-isystem", "-resource-dir", "-mlink-builtin-bitcode", "-MT"),
    *("-fdebug-compilation-dir", "-fcoverage-compilation-dir", "-fcoverage-prefix-map", "-full-main-file-name"),
}
#: Peak memory, until it has been measured.
_COMPILE_BYTES = 400 << 20
_COMPILE_COST = 10


class ClangExpansion:
    #: The driver has turned these variables into words of the stages' commands.
    spent_variables: Collection[str] = ()

    def __init__(self, command: Command, recipe: CompileRecipe) -> None:
        self._command = command
        self._recipe = recipe
        self._scratch = recipe.context.scratch
        os.mkdir(folder := self._scratch.fresh_path("stages"))
        self.folder = folder

    def abandon(self) -> None:
        pass

    def _check_options(self) -> None:
        if any(arg.option.side_output or arg.has(Trait.OUTPUT_IN_OBJECT) for arg in leaves(self._recipe.job.args)):
            raise Unsplittable(Unsplit.OPTION)

    def _commands(self, command: Command, ask: Ask) -> list[list[str]]:
        """With their temporary files in FOLDER. Asked on our terminal, since the driver chooses the colours."""
        self._check_options()
        self._keyed = staging.keyed_variables(self._recipe, self.spent_variables)
        os.mkdir(temporary := self._scratch.fresh_path("listed"))
        env = {**command.env, "TMPDIR": temporary}
        result, _ = ask(command._replace(argv=[*command.argv, "-###"], env=env), as_caller=True)
        self._warnings = b"".join(re.findall(_WARNING.encode(), result.stderr))
        rest = os.fsdecode(result.stdout + re.sub(_WARNING.encode(), b"", result.stderr))
        if result.status or not all(re.fullmatch(_BANNER, line) for line in rest.split("\n")):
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
        is_searchable = None if hides_paths else _names_no_files
        return action._replace(
            inputs=lambda: self._inputs(action, [source, *reads], is_searchable),
            likely_bytes=lambda: _COMPILE_BYTES,
            cost=_COMPILE_COST,
        )

    def _inputs(self, action: Action, paths: Sequence[str], is_searchable: IsSearchable | None) -> StageInputs:
        words = typed(action.argv, _PATH_OPTIONS, paths)
        return StageInputs([*words, *self._keyed, *map(files.digest_file, paths)], (), is_searchable)


def _names_no_files(evidence: Evidence, _: str, own: list[str]) -> bool:
    return not own or not (
        file_names.names_unnamed_types(evidence.read, own)
        or file_names.may_be_expanded(evidence.read, own, evidence.found.words, evidence.outputs[0])
    )


def outputs_in(argv: Sequence[str]) -> list[str]:
    named = [word for before, word in itertools.pairwise(argv) if before in ("-o", "--output-file", "--create")]
    return named + [word.partition("=")[2] for word in argv if word.startswith(("-output=", "-outputs="))]


def intermediates_in(argv: Sequence[str]) -> list[str]:
    return [path for word in argv for path in re.findall(re.escape(FOLDER) + "/[^,]*", word)]


def without_depfile(argv: list[str]) -> list[str]:
    """Every pass writes the same file, and the host's comes last."""
    return gcc_preprocessing.without(argv, ("-dependency-file", "-MT"), "-sys-header-deps|-MP")
