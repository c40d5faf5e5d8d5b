"""Expands an nvcc compile into the commands of its dry run."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.gcc import remote as gcc_remote
from crosstool_shim.compilers.keys import staging
from crosstool_shim.compilers.keys.preprocessed import asks_for_file_names
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.compilers.nvcc import dry_run, front_end, host_stage, memory, module_ids, quoting, remote
from crosstool_shim.compilers.nvcc import toolkit as cuda
from crosstool_shim.compilers.nvcc.dry_run import MAKES_ID, Line, Pass
from crosstool_shim.compilers.nvcc.host_key import PREPROCESSED, HostKey, device_declarations
from crosstool_shim.compilers.nvcc.parser import FLAG_VARIABLES
from crosstool_shim.compilers.nvcc.paths import DevicePaths
from crosstool_shim.compilers.nvcc.preprocessing import NvccPreprocessor
from crosstool_shim.compilers.nvcc.shortcuts import Shortcuts
from crosstool_shim.compilers.queries import answer_of
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.job import Job
from crosstool_shim.model.pipeline import FOLDER, Action, Guess, Pipeline, RemoteCommand, StageInputs
from crosstool_shim.model.plan import Depfile
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files
from crosstool_shim.util.process import Result, without_colour

_ANONYMOUS_NAMESPACE = rb"namespace(?:\s|#.*\n|__attribute__ *\(\(.*?\)\)|\[\[.*?\]\])*\{"
#: A shorter host source compiles too quickly for an early start to be worth a wasted one.
_MIN_GUESSING_BYTES = 2_000_000
_COSTS = {
    Pass.PREPROCESS: 1,
    Pass.FRONT_END: 5,
    Pass.CICC: 10,
    Pass.PTXAS: 5,
    Pass.TILEIRAS: 5,
    Pass.FATBINARY: 0.1,
    Pass.HOST: 6,
}
_ASSEMBLERS = (Pass.PTXAS, Pass.TILEIRAS)
_HOST_OBJECT, _REAL_STUB = f"{FOLDER}/host.o", f"{FOLDER}/real-stub.c"


class NvccExpansion:
    def __init__(
        self,
        command: Command,
        recipe: CompileRecipe,
        preprocessor: NvccPreprocessor,
        depfile: Depfile | None,
        shortcuts: Shortcuts,
    ) -> None:
        self._shortcuts = shortcuts
        self._preprocessor = preprocessor
        self._command = command
        self._recipe = recipe
        self._job: Job = recipe.job
        self._depfile = depfile
        self._context = recipe.context
        self.folder = preprocessor.folder
        self._paths = DevicePaths(recipe.key)
        #: What each cicc's front end wrote, from when it is done until cicc is.
        self._drafts: dict[str, bytes] = {}

    def abandon(self) -> None:
        self._recipe.paths_are_mapped = False
        for name in files.listing(self.folder):
            files.remove(f"{self.folder}/{name}")

    def pipeline(self, ask: Ask) -> Pipeline:
        self._ask = ask
        job = self._job
        if any(
            arg.option.side_output or arg.has(Trait.OUTPUT_IN_OBJECT) or arg.name in ("-S", "-src-in-ptx", "-flto")
            for arg in leaves(job.args)
        ):
            raise Unsplittable(Unsplit.OPTION)
        keeping = self._keeping()
        text = answer_of(keeping._replace(argv=dry_run.asking(keeping.argv)), ask).text
        lines, warnings = dry_run.read(text, self._context.system)
        self._has_host = lines[-1].tool == Pass.HOST
        (self._output, *_) = lines[-1].writes
        if not self._has_host:
            lines = dry_run.for_device_alone(lines, keeps_names=self._recipe.key.embeds_device_paths)
        # Under -G, ptxas records its files' names.
        if not ("-G" in job.names and self._context.settings.text("stages") == "check"):
            lines = dry_run.with_lasting_names(lines)
        self._variables = cuda.dryrun_variables(text)
        self._keyed = staging.keyed_variables(self._recipe, FLAG_VARIABLES)
        #: What tells this compile's guesses from another's.
        self._unit = [self._command.argv[0], self._context.base_dirs.cwd, staging.unit_id(self._recipe, unique=True)]
        self._lines = [self._paths.applied_to(line) for line in lines]
        if job.relocatable:
            self._lines = list(map(self._with_unique_id, self._lines))
        self._id_maker = next(line for line in self._lines if MAKES_ID in line.argv)
        self._id_file = self._id_maker.value("--module_id_file_name")
        if self._has_host:
            fatbinaries = [line for line in self._lines if line.tool == Pass.FATBINARY]
            self._embedding = host_stage.Embedding(fatbinaries, keep_size=self._recipe.key.has_debug_information)
        actions = [action for line in self._lines for action in self._actions_for(line)]
        made = [path for action in actions for path in action.writes]
        actions.append(Action("object", made, work=self._write_object))
        self._recipe.paths_are_mapped = self._paths.mapped
        env = {**self._variables, **self._command.env}
        is_final = _is_final if job.stop != "-ptx" else lambda _: False  # cicc is asked for more than nvcc would ask.
        return Pipeline(actions, env, os.fsencode(warnings), is_final, self._reference, needs_own_tmpdir=True)

    def _actions_for(self, line: Line) -> Iterator[Action]:
        match line.tool:
            case Pass.FRONT_END:
                yield from self._parsing_actions(line)
            case Pass.CICC:
                yield from self._cicc_actions(line)
            case Pass.FATBINARY if self._has_host:
                yield from map(self._action, self._embedding.in_place_of(line))
            case Pass.HOST:
                yield from self._host_actions(line)
            case _:
                yield self._action(line)
                if self._depfile and line.writes == self._texts[-1:]:
                    yield Action("depfile", self._texts, work=self._write_depfile)

    @property
    def _texts(self) -> list[str]:
        return [line.writes[0] for line in self._lines if line.tool == Pass.PREPROCESS]

    def _keeping(self, words: Sequence[str] = ()) -> Command:
        return self._command._replace(argv=[*self._command.argv, "--keep", "--keep-dir", FOLDER, *words])

    def _reference(self) -> Command | None:
        if re.fullmatch(module_ids.RANDOM, files.read(self._id_file)) or self._paths.mapped:
            return None
        source = self._final(self._id_maker).value("--orig_src_path_name")
        return self._keeping(["-Xcudafe", quoting.shell_word(f"--orig_src_path_name={source}")])

    def _action(self, line: Line) -> Action:
        target = line.value("-arch") if line.tool in (Pass.CICC, *_ASSEMBLERS) else ""
        name, arch = f"{line.tool} {target}".strip(), target.replace("compute_", "sm_")
        kept = [path for path in line.writes if not path.endswith((".cudafe1.c", ".gpu"))]
        action = Action(name, line.reads, kept, line.argv, tool=line.tool, arch=arch, cost=_COSTS[line.tool])
        if line.tool in (Pass.FRONT_END, Pass.CICC, *_ASSEMBLERS):
            action = action._replace(
                inputs=lambda: self._inputs(line, [files.read(path) for path in line.reads]),
                likely_bytes=lambda: memory.likely_peak(line.reads if line.tool in _ASSEMBLERS else [line.text]),
                warm=None if line.tool in _ASSEMBLERS else self._shortcuts.warm(line),
            )
        if line.tool in (Pass.CICC, Pass.PTXAS):
            action = action._replace(remote_command=lambda: self._remote_for_device(line))
            if self._paths.mapped:
                action = action._replace(cwd="/", shown=self._paths.restored)
        if line.tool == Pass.CICC:
            drafted = [path for path in kept if path.endswith((".c", ".module_id"))]

            def after_front_end() -> None:
                self._drafts.update({path: front_end.finished(path) for path in drafted})

            return action._replace(strategy=self._shortcuts.for_cicc(line, action, self._inputs, after_front_end))
        return action._replace(strategy=self._shortcuts.for_ptxas(line, action)) if line.tool == Pass.PTXAS else action

    def _inputs(self, line: Line, texts: Sequence[bytes]) -> StageInputs:
        if line.tool == Pass.CICC and MAKES_ID not in line.argv and not self._job.relocatable:
            # The seed only shapes the module id, which this one reads.
            line = line._replace(argv=gcc_preprocessing.without(line.argv, ["--frandom-seed"], "(?!)"))
        hides_paths = line.tool != Pass.FRONT_END and self._paths.are_hidden_in(texts)
        is_searchable = not hides_paths and not any(map(asks_for_file_names, texts))
        stamps = self._paths.source_stamps(texts) if line.tool == Pass.PTXAS else []
        return StageInputs([*line.words, *stamps, *self._keyed], texts, (lambda *_: True) if is_searchable else None)

    def _remote_for_device(self, line: Line) -> RemoteCommand | None:
        late = self._recipe.late_variables
        return self._with_env(remote.for_device(line, self._job, self._paths, self._variables, late))

    def _with_env(self, command: RemoteCommand | None) -> RemoteCommand | None:
        """Only the variables that are part of a stage's key go with it."""
        return command and command._replace(env=dict(each.split("=", 1) for each in self._keyed))

    # cudafe++ and cicc, and the module id that the first of them makes.

    def _parsing_actions(self, line: Line) -> Iterator[Action]:
        if MAKES_ID not in line.argv:
            if self._id_file not in line.reads:
                raise Unsplittable(Unsplit.UNKNOWN_LINE)
            yield self._action(line.with_value("--module_id_file_name", f"{self._id_file}.copy"))
            return
        first = self._action(line)
        yield Action(
            first.name, first.reads, first.writes, expand=lambda _: [self._tuned(self._final(line))], cost=first.cost
        )
        if self._has_host:
            yield Action("lasting id", first.writes, first.writes, expand=lambda _: self._with_lasting_id(line))
        # The id is all that the others need from it. The tested releases open it after they have parsed the headers.
        is_late = self._shortcuts.can_be_warm()
        guess = Guess(lambda: self._unit, is_opened_late=is_late, draft=lambda: self._drafts.get(self._id_file))
        yield Action("module id", [self._id_file], [f"{self._id_file}.copy"], guess=guess)

    @functools.cached_property
    def _has_unique_id(self) -> bool:
        """An object exports the id in the names of relocatable code, and of all in an anonymous namespace."""
        is_linked = self._has_host and re.search(_ANONYMOUS_NAMESPACE, files.read(self._id_maker.text))
        return self._job.relocatable or bool(is_linked)

    def _final(self, id_maker: Line) -> Line:
        return self._with_unique_id(id_maker) if self._has_unique_id else id_maker

    def _with_unique_id(self, line: Line) -> Line:
        """The module id hashes this path."""
        name = os.path.basename(line.value("--orig_src_path_name"))
        return line.with_value("--orig_src_path_name", f"/{files.digest_text(self._recipe.unit())}/{name}")

    def _tuned(self, line: Line) -> Action:
        return self._action(line)._replace(
            tuning=memory.front_end_tuning(line.text) if line.tool == Pass.FRONT_END else {}
        )

    def _with_lasting_id(self, line: Line) -> list[Action]:
        """Replaces a random id in what the tool wrote. If some of it is left, the tool must run again."""
        if not (random := re.fullmatch(module_ids.RANDOM, files.read(self._id_file))):
            return []
        recipe, written = self._recipe, self._action(line).writes
        unit = staging.unit_id(recipe, unique=True) if self._has_unique_id else staging.source_id(recipe)
        lasting = random[1] + f"_{unit[:8]}_1".encode()
        texts = {path: module_ids.replaced(files.read(path), random[0], lasting) for path in written}

        def write() -> None:
            for path, text in texts.items():
                files.write(path, text)

        actions = [Action("new id", writes=written, work=write)]
        is_packed = not {"-lto", "-olto", "--enable-tile"}.isdisjoint(line.argv) and line.tool == Pass.CICC
        if is_packed or any(module_ids.is_spelled(random[0], text) for text in texts.values()):
            again = self._tuned(Line(line.tool, [word for word in line.argv if word != MAKES_ID]))
            actions.append(again._replace(name=f"{again.name} with a lasting id", shown=lambda _: b""))
        return actions

    def _cicc_actions(self, line: Line) -> Iterator[Action]:
        if self._paths.mapped:
            text, mapped = line.text, line.text.removesuffix(".ii") + ".mapped.ii"

            def map_paths() -> None:
                files.write(mapped, self._paths.with_markers_mapped(files.read(text)))

            yield Action("map paths", [text], [mapped], work=map_paths)
            line = line._replace(argv=[mapped if word == text else word for word in line.argv])
        yield from self._parsing_actions(
            line.with_value("--stub_file_name", _as_written(line.value("--stub_file_name")))
        )

    def _write_depfile(self) -> None:
        """As nvcc writes it."""
        assert self._depfile
        listed = {self._job.sources[0].words[0]: False}
        for text in self._texts:
            for path, system in self._preprocessor.text_of(os.path.basename(text)).files.items():
                listed.setdefault(path, system)
        words = [path.replace(" ", "\\ ") for path, system in listed.items() if not system or "-MD" in self._job.names]
        phony = "".join(f"\n{word}:\n" for word in words[1:]) if "-MP" in self._job.names else ""
        files.write_atomically(
            self._depfile.path, os.fsencode(f"{self._depfile.target} : " + " \\\n    ".join(words) + "\n" + phony)
        )

    # The host compile.

    def _host_actions(self, line: Line) -> Iterator[Action]:
        cudafe = next(each for each in self._lines if each.tool == Pass.FRONT_END)
        source, embedding = cudafe.value("--gen_c_file_name"), self._embedding
        stub = f"{FOLDER}/{cudafe.value('--stub_file_name')}"
        yield from self._stub_actions(source, stub)
        yield from embedding.placeholders()
        sources = [source, stub, *embedding.included]
        key = HostKey(line.with_value("-o", _HOST_OBJECT).argv, sources, self._recipe.key, self._keyed)
        yield from key.scans
        host = Action(Pass.HOST, sources, [_HOST_OBJECT], cost=_COSTS[Pass.HOST])

        def compiling(results: Mapping[str, Result]) -> list[Action]:
            argv, is_sendable = key.command(results), key.is_sendable(results)

            def remote_command() -> RemoteCommand | None:
                return self._with_env(gcc_remote.for_compile(argv, PREPROCESSED, self._recipe.key, self._ask))

            return [
                host._replace(
                    argv=argv,
                    inputs=lambda: key.inputs(argv, is_sendable=is_sendable),
                    likely_bytes=lambda: memory.likely_peak([source]),
                    remote_command=remote_command if is_sendable else lambda: None,
                )
            ]

        yield host._replace(reads=[*sources, *(scan.writes[0] for scan in key.scans)], expand=compiling)

    def _stub_actions(self, source: str, stub: str) -> Iterator[Action]:
        """The kernels' stubs are all that the host compile needs from cicc."""
        stubs = [each.value("--stub_file_name") for each in self._lines if each.tool == Pass.CICC]
        if stub not in stubs and len(stubs) != 1:
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        written = _as_written(stub if stub in stubs else stubs[0])

        def with_names(text: bytes) -> bytes:
            return self._paths.restored(text).replace(os.fsencode(written), os.fsencode(stub))

        def draft() -> bytes | None:
            return with_names(self._drafts[written]) if written in self._drafts else None

        def question() -> list[str] | None:
            if os.path.getsize(source) < _MIN_GUESSING_BYTES:
                return None
            return [*self._unit, files.read_text(self._id_file), device_declarations(files.read(source))]

        yield Action(
            "stub", [written], [_REAL_STUB], work=lambda: files.write(_REAL_STUB, with_names(files.read(written)))
        )
        needs = [source, f"{self._id_file}.copy", *self._texts]
        yield Action("host's stub", [_REAL_STUB], [stub], guess=Guess(question, needs, draft=draft))

    def _write_object(self) -> None:
        if not self._has_host:
            files.write_atomically(self._output, files.read(self._lines[-1].writes[0]))
            return
        whole = self._embedding.put_into(files.read(_HOST_OBJECT))
        if not self._has_unique_id:
            staging.check_unexported(self._recipe, whole)
        files.write_atomically(self._output, whole)


def _as_written(stub: str) -> str:
    """The host compile reads a copy, under the name that nvcc gave."""
    return f"{stub.removesuffix('.c')}.cicc.c"


def _is_final(printed: bytes) -> bool:
    """An error in the user's code, as opposed to one that our way of running the stage may have caused."""
    errors = re.search(r"(\(\d+\)|:\d+:\d+): (catastrophic |fatal )?error", without_colour(os.fsdecode(printed)))
    return bool(errors) and os.fsencode(FOLDER) not in printed and b"No space left" not in printed
