"""Expands an nvcc compile into the commands of its dry run."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from crosstool_shim.compilers.keys import staging
from crosstool_shim.compilers.keys.guesses import Guess
from crosstool_shim.compilers.keys.preprocessed import asks_for_file_names
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.compilers.nvcc import dry_run, host_stage, memory, quoting, remote
from crosstool_shim.compilers.nvcc import toolkit as cuda
from crosstool_shim.compilers.nvcc.dry_run import Line, Pass
from crosstool_shim.compilers.nvcc.host_key import PREPROCESSED, HostKey, device_declarations
from crosstool_shim.compilers.nvcc.parser import FLAG_VARIABLES
from crosstool_shim.compilers.nvcc.paths import DevicePaths
from crosstool_shim.compilers.nvcc.preprocessing import NvccPreprocessor
from crosstool_shim.compilers.nvcc.warm import WarmOffers
from crosstool_shim.compilers.queries import answer_of
from crosstool_shim.config.context import Context
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.command import Ask, Command
from crosstool_shim.model.job import Job
from crosstool_shim.model.pipeline import FOLDER, LateInput, Pipeline, RemoteCommand, Stage, StageInputs
from crosstool_shim.model.plan import Depfile
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files

#: A file with no external symbol gets an id that ends in a hash of a time, and a process id.
_RANDOM_ID = r"(.*)_[0-9a-f]{8}_\d+"
_ANONYMOUS_NAMESPACE = rb"namespace(?:\s|#.*\n|__attribute__ *\(\(.*?\)\)|\[\[.*?\]\])*\{"
#: A shorter host source compiles too quickly for an early start to be worth a wasted one.
_MIN_GUESSING_BYTES = 2_000_000


class NvccExpansion:
    def __init__(
        self,
        command: Command,
        recipe: CompileRecipe,
        preprocessor: NvccPreprocessor,
        depfile: Depfile | None,
        warm: WarmOffers,
        context: Context,
    ) -> None:
        self._warm = warm
        self._preprocessor = preprocessor
        self._command = command
        self._recipe = recipe
        self._job: Job = recipe.job
        self._depfile = depfile
        self._context = context
        self.folder = preprocessor.folder
        self._paths = DevicePaths(recipe.key)
        self._writers: dict[str, Stage] = {}
        self._stages: list[Stage] = []
        self._id_was_replaced = False
        self._id_is_unique = False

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
        adders = {
            Pass.PREPROCESS: self._add_preprocessor,
            Pass.FRONT_END: self._add_front_end,
            Pass.CICC: self._add_cicc,
        }
        for line in self._lines[:-1]:
            adders.get(line.tool, self._add)(line)
            if self._depfile and line is [each for each in self._lines if each.tool == Pass.PREPROCESS][-1]:
                self._add_in_process(
                    "depfile", self._write_depfile, [each for each in self._stages if each.name == Pass.PREPROCESS]
                )
        self._id.recall(self._unit, [each for each in self._stages if each.tool == Pass.CICC], self._settling_id)
        self._add_host(self._lines[-1])
        self._recipe.paths_are_mapped = self._paths.mapped
        env = {**self._variables, **self._command.env}
        return Pipeline(self._stages, env, os.fsencode(warnings), _is_final, self._reference, needs_own_tmpdir=True)

    def _with_unique_id(self, line: Line) -> Line:
        """The module id hashes this path."""
        self._id_is_unique = True
        name = os.path.basename(line.value("--orig_src_path_name"))
        return line.with_value("--orig_src_path_name", f"/{files.digest_text(self._recipe.unit())}/{name}")

    def _line_of(self, tool: Pass) -> Line:
        return next(line for line in self._lines if line.tool == tool)

    def _keeping(self, words: Sequence[str] = ()) -> Command:
        return self._command._replace(argv=[*self._command.argv, "--keep", "--keep-dir", FOLDER, *words])

    def _reference(self) -> Command | None:
        if self._id_was_replaced or self._paths.mapped:
            return None
        source = self._front_end.value("--orig_src_path_name")
        return self._keeping(["-Xcudafe", quoting.shell_word(f"--orig_src_path_name={source}")])

    def _add(self, line: Line, guessed: Sequence[str] = ()) -> Stage:
        name = " ".join(filter(None, (line.tool, line.value("-arch") if line.tool in (Pass.CICC, Pass.PTXAS) else "")))
        stage = Stage(name, line.argv, [self._writers[path] for path in line.reads if path not in guessed])
        stage.outputs = line.writes
        stage.tool, stage.arch = line.tool, name.partition(" ")[2].replace("compute_", "sm_")
        stage.urgency = {Pass.FRONT_END: 5, Pass.CICC: 2}.get(line.tool, 1)
        if line.tool in (Pass.FRONT_END, Pass.CICC, Pass.PTXAS):
            stage.inputs = lambda: self._inputs(stage, line)
            stage.likely_bytes = lambda: memory.likely_peak(path for path in line.reads if path not in guessed)
        if line.tool in (Pass.FRONT_END, Pass.CICC):
            self._warm.add_to_front_end(stage, line)
        if line.tool in (Pass.CICC, Pass.PTXAS):
            stage.remote_command = lambda: self._with_env(
                remote.for_device(line, self._job, self._paths, self._variables, self._recipe.late_variables)
            )
            if self._paths.mapped:
                stage.cwd, stage.shown = "/", self._paths.restored
        self._writers.update(dict.fromkeys(line.writes, stage))
        self._stages.append(stage)
        return stage

    def _with_env(self, command: RemoteCommand | None) -> RemoteCommand | None:
        """Only the variables that are part of a stage's key go with it."""
        return command and command._replace(env=dict(each.split("=", 1) for each in self._keyed))

    def _add_in_process(self, name: str, work: Callable[[], object], after: Sequence[Stage]) -> Stage:
        def prepare() -> bool:
            work()
            return False

        stage = Stage(name, after=after)
        stage.prepare = prepare
        self._stages.append(stage)
        return stage

    def _inputs(self, stage: Stage, line: Line) -> StageInputs:
        texts = [files.read(path) for path in line.reads]
        hides_paths = line.tool != Pass.FRONT_END and self._paths.are_hidden_in(texts)
        portable = not hides_paths and not any(map(asks_for_file_names, texts))
        stamps = self._paths.source_stamps(texts) if line.tool == Pass.PTXAS else []
        return StageInputs([*stage.argv, *stamps, *self._keyed], texts, portable)

    def _add_preprocessor(self, line: Line) -> None:
        # The front end, which all else waits for, reads the host's text.
        self._add(line).urgency = 6 if line.writes[0].endswith(".cpp4.ii") else 3

    def _add_front_end(self, line: Line) -> None:
        first = self._add(line)
        self._front_end = line

        def prepare_first() -> bool:
            (text,) = line.reads
            first.tuning = again.tuning = memory.front_end_tuning(text)
            # An object exports the id in the names of relocatable code, and of all in an anonymous namespace.
            if self._job.relocatable or re.search(_ANONYMOUS_NAMESPACE, files.read(text)):
                self._front_end = self._with_unique_id(line)
                first.argv = self._front_end.argv
            return True

        first.prepare = prepare_first
        id_file, host_source = line.value("--module_id_file_name"), line.value("--gen_c_file_name")
        again = Stage(
            f"{Pass.FRONT_END} with a lasting id",
            [word for word in line.argv if word != "--gen_module_id_file"],
            [first],
        )
        again.tool = Pass.FRONT_END
        again.outputs, again.shown, again.urgency = [host_source], lambda _: b"", 5
        again.inputs = lambda: self._inputs(again, Line(Pass.FRONT_END, again.argv))
        again.likely_bytes = first.likely_bytes
        self._warm.add_to_front_end(again, line)

        def prepare() -> bool:
            found = re.fullmatch(_RANDOM_ID, files.read_text(id_file))
            if found:
                self._id_was_replaced = True
                lasting = staging.unit_id(self._recipe, unique=self._id_is_unique)
                files.write(id_file, f"{found[1]}_{lasting[:8]}_1".encode())
                first.is_stored = False  # Its outputs are about to be overwritten.
            return bool(found)

        again.prepare = prepare
        self._stages.append(again)
        self._writers.update(dict.fromkeys(line.writes, again))
        # The id is all that cicc needs from cudafe++, and few edits change it.
        self._id = Guess(f"{id_file}.copy", self._context)
        self._stub = f"{FOLDER}/{line.value('--stub_file_name')}"
        self._settling_id = self._add_in_process("module id", lambda: self._id.settle(files.read(id_file)), [again])
        self._settling_id.urgency = 5
        # With no guess it can still parse the headers. The tested releases simply open the id after those.
        starts_early = self._id.is_wanted and self._warm.has_tested_toolkit()
        self._late_id = LateInput(self._id.path, first, self._settling_id) if starts_early else None

    def _add_cicc(self, line: Line) -> None:
        (text,) = (path for path in line.reads if path.endswith(".ii"))
        if self._paths.mapped:
            mapped = text.removesuffix(".ii") + ".mapped.ii"
            line = line._replace(argv=[mapped if word == text else word for word in line.argv])
            self._writers[mapped] = self._add_in_process(
                "map paths",
                lambda: files.write(mapped, self._paths.with_markers_mapped(files.read(text))),
                [self._writers[text]],
            )
        if line.value("--module_id_file_name") not in line.reads:
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        line = line.with_value("--stub_file_name", _as_written(line.value("--stub_file_name")))
        stage = self._add(line.with_value("--module_id_file_name", self._id.path), guessed=[self._id.path])
        stage.outputs = [path for path in line.writes if not path.endswith((".cudafe1.c", ".gpu"))]
        stage.prepare, stage.late_input = self._id.write, self._late_id
        stage.after.append(self._settling_id)

    def _write_depfile(self) -> None:
        """As nvcc writes it."""
        assert self._depfile
        listed = {self._job.sources[0].words[0]: False}
        for line in (each for each in self._lines if each.tool == Pass.PREPROCESS):
            for path, system in self._preprocessor.text_of(os.path.basename(line.writes[0])).files.items():
                listed.setdefault(path, system)
        words = [path.replace(" ", "\\ ") for path, system in listed.items() if not system or "-MD" in self._job.names]
        phony = "".join(f"\n{word}:\n" for word in words[1:]) if "-MP" in self._job.names else ""
        files.write_atomically(
            self._depfile.path, os.fsencode(f"{self._depfile.target} : " + " \\\n    ".join(words) + "\n" + phony)
        )

    def _add_host(self, line: Line) -> None:
        front_end, fatbinary = (self._line_of(tool) for tool in (Pass.FRONT_END, Pass.FATBINARY))
        source, host_object = front_end.value("--gen_c_file_name"), f"{FOLDER}/host.o"
        embedding = host_stage.Embedding(fatbinary, keep_size=self._recipe.key.has_debug_information)
        self._writers[embedding.image].argv = embedding.real.argv
        if embedding.early is not embedding.real:
            self._add(embedding.early).urgency = 3

        compiling = Stage(Pass.HOST, line.with_value("-o", host_object).argv)
        compiling.outputs, compiling.urgency = [host_object], 3
        compiling.also_reads = [self._stub, fatbinary.value("--embedded-fatbin")]
        key = HostKey(compiling, [source, *compiling.also_reads], self._recipe.key, self._keyed)
        compiling.prepare, compiling.inputs, compiling.is_portable = key.prepare, key.inputs, key.is_portable
        compiling.likely_bytes = lambda: memory.likely_peak([source])
        compiling.remote_command = lambda: self._with_env(
            remote.for_host(compiling.argv, PREPROCESSED, self._recipe.key, self._ask, self._context)
            if key.is_sendable
            else None
        )

        stub = self._add_stub(source, [*key.scans, compiling])
        placeholder = self._add_in_process(
            "placeholder", embedding.write_placeholder, [self._writers[embedding.early.value("--create")]]
        )
        for scan in key.scans:
            scan.after, scan.urgency = [stub, placeholder], 3
        compiling.after = [stub, placeholder, *key.scans]
        self._stages += [*key.scans, compiling]

        def write_object() -> None:
            whole = embedding.put_into(files.read(host_object))
            if not self._id_is_unique:
                staging.check_unexported(self._recipe, whole)
            files.write_atomically(line.value("-o"), whole)

        self._add_in_process("object", write_object, list(self._stages))

    def _add_stub(self, source: str, readers: Sequence[Stage]) -> Stage:
        """The kernels' stubs are all that the host compile needs from cicc, and few edits change them."""
        stubs = [each.value("--stub_file_name") for each in self._lines if each.tool == Pass.CICC]
        if self._stub not in stubs and len(stubs) != 1:
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        written = _as_written(self._stub if self._stub in stubs else stubs[0])
        self._writers[written].urgency = 4
        guess = Guess(self._stub, self._context)

        def mark(*, is_guessing: bool) -> None:
            for reader in readers:
                reader.is_guessing, reader.urgency = is_guessing, 0 if is_guessing else 3

        def recall() -> None:
            if os.path.getsize(source) >= _MIN_GUESSING_BYTES:
                module_id = files.read_text(self._front_end.value("--module_id_file_name"))
                question = [*self._unit, module_id, device_declarations(files.read(source))]
                mark(is_guessing=guess.recall(question, [writing], settling))

        def settle() -> None:
            mark(is_guessing=False)
            text = self._paths.restored(files.read(written))
            guess.settle(text.replace(os.fsencode(written), os.fsencode(self._stub)))

        preprocessors = [each for each in self._stages if each.name == Pass.PREPROCESS]
        recalling = self._add_in_process("last stub", recall, [self._settling_id, *preprocessors])
        settling = self._add_in_process("stub", settle, [recalling, self._writers[written]])
        writing = self._add_in_process("host's stub", guess.write, [recalling, settling])
        recalling.urgency, settling.urgency, writing.urgency = 1, 4, 3
        return writing


def _as_written(stub: str) -> str:
    """The host compile reads a copy, under the name that nvcc gave."""
    return f"{stub.removesuffix('.c')}.cicc.c"


def _is_final(printed: bytes) -> bool:
    """An error in the user's code, as opposed to one that our way of running the stage may have caused."""
    errors = re.findall(
        rb"(?m)^(.*?)(?:\(\d+\)|:\d+:\d+): (?:catastrophic |fatal )?error", re.sub(rb"\x1b\[[0-9;]*[mK]", b"", printed)
    )
    return bool(errors) and os.fsencode(FOLDER) not in printed and b"No space left" not in printed
