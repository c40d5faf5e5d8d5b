"""Runs one generator, whose outputs no one else is reading or writing."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import stat
from collections.abc import Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.journal import Activity
from crosstool_shim.cache.steps import CachedStep
from crosstool_shim.config import generator as generators
from crosstool_shim.config.context import Context
from crosstool_shim.config.generator import Contents, Generator, shown
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import BaseDirs
from crosstool_shim.model.command import Command
from crosstool_shim.model.key_fields import Field, FieldKind, Fields
from crosstool_shim.model.plan import Recipe, Step
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import environment, files, process, process_table, programs, signals
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.process import Result
from crosstool_shim.util.system import System

_MESSAGE_BYTES = 8000


class GeneratorFailure(UserError):
    def __init__(self, generator: Generator, what: str, status: int = 1, printed: str = "") -> None:
        super().__init__(f"{generator.title} {what}", status)
        #: How much of a failed generator's output is kept, to show to the processes that waited for it.
        self.printed = printed[-_MESSAGE_BYTES:]


class GeneratorRun:
    """Old outputs are taken away first, so that an omitted one shows. They come back if it fails."""

    def __init__(
        self, generator: Generator, context: Context, env: dict[str, str], unfinished_since: int, lock: int
    ) -> None:
        """`unfinished_since`: when a run began that was killed, or 0."""
        self.generator = generator
        self.context = context
        self.env = env
        self._lock = lock
        self._unfinished_since = unfinished_since
        self._old: dict[str, tuple[bytes, os.stat_result]] = {}
        self._bystanders: dict[str, str] = {}  # they match a pattern, and are not known to be ours

    def perform(self) -> None:
        generator = self.generator
        try:
            inputs = generators.contents_of(generator.input_paths())
        except UserError as error:
            raise GeneratorFailure(generator, f"{error}. Correct its inputs.") from None
        try:
            try:
                self._clear()
                self._produce(inputs)
                written = self._written()
                self._keep_times(written)
                generator.write_stamp(inputs, generators.contents_of(written))
            except OSError as error:
                raise GeneratorFailure(
                    generator, f"cannot use {error.filename or 'its outputs'}: {error.strerror}."
                ) from None
        except BaseException:
            self._restore()
            raise

    def _clear(self) -> None:
        generator = self.generator
        stamp = generator.read_stamp()
        ours = {*(stamp["outputs"] if stamp else ()), *(base for base, glob in generator.outputs if not glob)}
        for path in filter(os.path.isfile, generators.expand(generator.outputs)):
            status = os.stat(path)
            partial = self._unfinished_since and status.st_ctime_ns >= self._unfinished_since
            if path not in ours and not partial:
                self._bystanders[path] = files.stamp_of(status)
            elif not partial and not os.path.islink(path):
                self._old[path] = files.read(path), status
        files.remove(generator.stamp_path)
        for path in self._written():
            os.unlink(path)
        for base, glob in generator.outputs:
            os.makedirs(base if glob else os.path.dirname(base), exist_ok=True)

    def _written(self) -> list[str]:
        present = filter(os.path.isfile, generators.expand(self.generator.outputs))
        return [path for path in dict.fromkeys(present) if self._bystanders.get(path) != files.stamp(path)]

    def _produce(self, inputs: Contents) -> None:
        if self.generator.deterministic and self.context.caching:
            try:
                return self._through_cache(inputs)
            except Uncacheable:
                pass
        self._execute()
        return None

    def _execute(self) -> Result:
        generator = self.generator
        here, before = os.open(".", os.O_PATH), process_table.pids()
        try:
            os.chdir(generator.folder)
            # The compiles that it starts are not behind a compiler of ours, so rules and the cache apply to them.
            env = {**self.env, "PWD": generator.folder, environment.ACTIVE: os.environ.get(environment.ACTIVE, "")}
            result = process.run_shown(
                [self._program(), *generator.command[1:]], env, keep_stdout=True, aside=self._aside, locks=[self._lock]
            )
            if result.status:
                self._end_leftovers(before)
        except UserError as error:
            raise GeneratorFailure(generator, f"did not start: {error}", error.status) from None
        finally:
            os.chdir(here)
            os.close(here)
        if result.status < 0:
            raise GeneratorFailure(
                generator, f"was killed by {_signal_name(-result.status)}.", 128 - result.status, result.text
            )
        if result.status:
            raise GeneratorFailure(generator, f"failed with exit status {result.status}.", result.status, result.text)
        present = list(filter(os.path.isfile, generators.expand(generator.outputs)))
        for some in generator.outputs:
            if not any(generators.overlap([some], [[path, ""]]) for path in present):
                omitted = shown(os.path.join(*filter(None, some)))
                raise GeneratorFailure(
                    generator, f"did not write {omitted}. Correct its outputs, or its command.", 1, result.text
                )
        return result

    def _end_leftovers(self, before: set[int]) -> None:
        """What a failed generator started may still be writing. A daemon has left our process group, and stays."""
        for name, value in self.env.items():
            for pid in process_table.started_with(f"{name}={value}", before):
                with contextlib.suppress(OSError):
                    if os.getpgid(pid) == os.getpgrp():
                        signals.end_tree(pid, signal.SIGTERM)

    @property
    def _aside(self) -> bool:
        """Whether it runs on behalf of a compile, whose standard input and output are not for it."""
        return not self.context.generates_only

    def _program(self) -> str:
        name = self.generator.command[0]
        found = (
            os.path.join(self.generator.folder, name)
            if "/" in name
            else programs.first_on_path(name, self.context.system)
        )
        if not found:
            local = os.path.exists(os.path.join(self.generator.folder, name))
            raise UserError(f"{name} is not on PATH. {f'Write ./{name}.' if local else 'Install it.'}", 127)
        return found

    def _through_cache(self, inputs: Contents) -> None:
        """A pattern's files are not known beforehand, so all travel as one."""
        context, folder = self.context, self.generator.folder
        pack = context.scratch.fresh_path("generated")
        ran = False

        def execute(_commands: Sequence[Command]) -> tuple[Result, Accesses]:
            nonlocal ran
            result, ran = self._execute(), True
            written = self._written()
            if any(map(os.path.islink, written)):
                return Result(0), Accesses()  # With no pack, nothing is stored.
            listing = [
                (os.path.relpath(path, folder), os.stat(path).st_mode, os.path.getsize(path)) for path in written
            ]
            files.write_atomically(pack, b"".join([json.dumps(listing).encode(), b"\n", *map(files.read, written)]))
            return Result(0, b"", result.stdout + result.stderr), Accesses()

        context.scratch.make()
        recipe = _GeneratorRecipe(self.generator, list(inputs), context.base_dirs, context.system)
        step = Step(f"generate {self.generator.name}", [], recipe, {"generated": pack})
        CachedStep(step, recipe, context.cache, context.recorder).run(execute, Activity())
        if not ran:
            listing, _, data = files.read(pack).partition(b"\n")
            start = 0
            for name, mode, size in json.loads(listing):
                os.makedirs(os.path.dirname(path := os.path.normpath(os.path.join(folder, name))), exist_ok=True)
                files.write_atomically(path, data[start : start + size], stat.S_IMODE(mode))
                start += size

    def _keep_times(self, written: list[str]) -> None:
        for path in written:
            if path in self._old and files.read(path) == self._old[path][0]:
                os.utime(path, ns=(self._old[path][1].st_atime_ns, self._old[path][1].st_mtime_ns))

    def _restore(self) -> None:
        try:
            for path in self._written():
                os.unlink(path)
            for path, (data, status) in self._old.items():
                os.makedirs(os.path.dirname(path), exist_ok=True)
                files.write_atomically(path, data, stat.S_IMODE(status.st_mode))
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            # With no command, the stamp is stale, and still says which files are ours.
            self.generator._replace(command=[]).write_stamp({}, {path: ["", ""] for path in self._old})
        except OSError:
            pass  # With no stamp, it runs again.


def _signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")


class _GeneratorRecipe(Recipe):
    """The user has said that the outputs follow from the command and the inputs."""

    #: Nothing was predicted for these, so they have stayed sound.
    epoch = layout.FIRST_EPOCH

    def __init__(self, generator: Generator, inputs: list[str], base_dirs: BaseDirs, system: System) -> None:
        self._generator = generator
        self._inputs = inputs
        self._base_dirs = base_dirs
        self._system = system

    def key_fields(self) -> Fields:
        generator, portable = self._generator, self._base_dirs.portable
        program = (
            programs.first_on_path(generator.command[0], self._system) if "/" not in generator.command[0] else None
        )
        contents = generators.contents_of([*self._inputs, *filter(None, [program])])
        outputs = (f"{portable(base)}/{glob}" for base, glob in generator.outputs)
        return {
            Field(FieldKind.FLAGS): "\0".join(generator.command),
            Field(FieldKind.PATH, "folder and outputs"): "\0".join([portable(generator.folder), *outputs]),
            **{Field(FieldKind.SOURCE, portable(path)): digest for path, (digest, _) in contents.items()},
        }
