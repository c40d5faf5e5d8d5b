"""Runs a stage as a copy of the parked tool that fits it, and decides when to park one."""

from __future__ import annotations

import os
import time
from collections.abc import Generator, Mapping

from crosstool_shim.cache import recording
from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.local import stats
from crosstool_shim.execution.stages import runs
from crosstool_shim.execution.stages.runs import Compile
from crosstool_shim.execution.warm import job, parking, pool, surroundings
from crosstool_shim.execution.warm.pool import Holder, Parsed, Pool
from crosstool_shim.execution.warm.sightings import Sightings
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import BaseDirs
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.pipeline import FOLDER, Action, Pause, Tools
from crosstool_shim.model.statistics import Cold, RunsCold, Uncacheable
from crosstool_shim.model.warm import MIN_BYTES, Parkable
from crosstool_shim.util import environment, files, own_code
from crosstool_shim.util.locks import LockFile
from crosstool_shim.util.process import Background, Captured, Result
from crosstool_shim.util.system import System

#: As `Tools`. It returns None if there is no warm compiler for the stage, and no cause to make one yet.
WarmRun = Generator[Background, Result, tuple[Result, Accesses] | None]

#: A further warm compiler must skip this much more than the best one there is, and this share more.
_MIN_GAIN_BYTES, _MIN_GAIN_SHARE = 256 << 10, 0.25
#: A guess at a warm compiler's size, for each byte of text. It is from Thrust, ggml and PyTorch.
_BYTES_PER_BYTE = 100


class WarmStage:
    def __init__(self, stage: Action, form: Parkable, compile: Compile, pause: Pause | None) -> None:
        """Raises RunsCold."""
        self._stage, self._form, self._compile, self._pause = stage, form, compile, pause
        self._context = context = compile.context
        # A parked tool remembers the names of its temporary files, and FOLDER is each caller's own.
        self._env = {**compile.pipeline.env, **stage.tuning, "TMPDIR": FOLDER}
        if not (locks := context.lock_dir):
            raise RunsCold(Cold.NOT_PARKED)
        self._pool = Pool(locks, context.settings.number("max_warm_memory"))
        # What it has read is checked in the very place where it read it.
        self._base_dirs = BaseDirs(None, context.scratch.folder, "", context.system)
        self._base_dirs.adopt({})
        self._key = files.digest_text(
            own_code.fingerprint(),
            *form.identity,
            *(f"{name}={value}" for name, value in self._env.items()),
            *surroundings.describe(context.base_dirs.cwd),
            job.identity(),
            self._checker().value(Dependency.TERMINAL, ""),
            stage.cwd,
        )
        self._sightings = Sightings(context.store, self._key, compile.source, memoryview(form.text)[: form.headers_end])
        self._holder: Holder | None = None
        self._for_other_texts: list[Parsed] = []
        #: What the holder rests on.
        self._inherited = Accesses()
        self._peak_bytes = 0

    def run(self) -> WarmRun:
        """Raises RunsCold."""
        if self._sightings.has_failed:
            raise RunsCold(Cold.DOUBT)
        self._find()
        found_one = self._holder
        try:
            if not (outcome := (yield from self._run())):
                return None
            result, found = self._form.restored(outcome[0]), outcome[1]
        except (RunsCold, OSError) as error:
            reason = error.reason if isinstance(error, RunsCold) else Cold.CRASHED
            if reason in (Cold.DOUBT, Cold.NOT_PARKED):
                self._sightings.note_failure()
            elif reason == Cold.CRASHED and self._holder:
                pool.end([self._holder.record])
            raise RunsCold(reason) from None
        finally:
            if self._holder is not found_one:
                self._pool.trim()
        if found_one:
            saved = {f"{stats.WARM}.used": 1, f"{stats.WARM}.{stats.SAVED_MS}": found_one.parsed.milliseconds}
            self._compile.counts.update(saved)
        found.update(self._inherited)
        # The form's own files are made from those that the stage's key covers.
        own = " ".join(self._form.argv)
        found.intermediates = {path for path in found.intermediates if os.path.basename(path) not in own}
        return result._replace(peak_bytes=max(self._peak_bytes, result.peak_bytes)), found

    def _checker(self) -> Checker:
        return Checker(self._base_dirs, self._context.memo, System(self._context.system.clock))

    def _find(self) -> None:
        """Takes the one that has parsed the most of this text."""
        for holder in sorted(self._pool.holders(self._key), key=lambda holder: -holder.parsed.offset):
            parsed = holder.parsed
            if files.digest(memoryview(self._form.text)[: parsed.offset]) != parsed.digest:
                self._for_other_texts.append(parsed)
                continue
            if (checker := self._checker()).holds(entry := Entry.from_json(parsed.entry)):
                os.utime(holder.record.descriptor)
                self._holder, self._inherited = holder, recording.accesses_of(entry, checker, self._stage.argv)
                return
            self._compile.counts[f"{stats.COLD}.{Cold.STALE}"] += 1
            pool.end([holder.record])

    def _wanted(self) -> tuple[int, float]:
        """How far a new one should parse, and when that much was last needed."""
        if self._context.settings.text("warm") != "on":
            offset, needed_at = self._sightings.repeated(self._for_other_texts)
            return offset if offset >= MIN_BYTES else 0, needed_at
        offset, _ = self._sightings.repeated(())
        return offset if self._holder or self._is_a_gain(offset) else self._form.headers_end, time.time()

    def _is_a_gain(self, offset: int) -> bool:
        reached = self._holder.parsed.offset if self._holder else 0
        return offset - reached >= max(_MIN_GAIN_BYTES, reached * _MIN_GAIN_SHARE)

    def _begin(self, offset: int, needed_at: float) -> LockFile | None:
        """The record for a new one, if that is worth making."""
        if not self._is_a_gain(offset):
            return None
        if not self._pool.make_room(offset * _BYTES_PER_BYTE, needed_at):
            self._compile.counts[f"{stats.COLD}.{Cold.NO_ROOM}"] += 1
            return None
        return self._pool.begin(self._key)

    def _publish(
        self, record: LockFile, offset: int, result: Result, found: Accesses, seconds: float, size: int
    ) -> None:
        if found.trouble or found.written or result.truncated:
            raise RunsCold(Cold.NOT_PARKED)
        try:
            entry = recording.entry_of(found, {}, result, self._checker(), self._context.store).to_json()
        except Uncacheable:
            raise RunsCold(Cold.STALE) from None
        text = offset, files.digest(self._form.text[:offset]), self._sightings.blocks_up_to(offset)
        parsed = Parsed(self._stage.name, self._compile.source, *text, entry, round(seconds * 1000), size)
        self._holder, self._inherited = self._pool.publish(record, parsed), found
        self._peak_bytes = result.peak_bytes
        self._compile.counts[f"{stats.WARM}.made"] += 1

    def _run(self) -> WarmRun:
        """From `_holder`, or from a better one that it makes first."""
        offset, needed_at = self._wanted()
        record = self._begin(offset, needed_at)
        if not (record or self._holder):
            return None
        self._form.lay_out()
        if record and (outcome := (yield from self._park(record, offset))):
            return outcome
        return (yield from self._advance(parking.NEVER, {}))

    def _park(self, record: LockFile, offset: int) -> WarmRun:
        """A tool that can't be parked runs to its end, and then there is a result."""
        began = time.monotonic() - (self._holder.parsed.milliseconds / 1000 if self._holder else 0)
        try:
            with parking.listening(record.lines()[0]) as listener, job.opened() as owner:
                passed = {
                    parking.LISTENER: listener.fileno(),
                    parking.RECORD: record.descriptor,
                    parking.JOB: owner.fileno(),
                }
                result, found = yield from self._advance(offset, passed)
            if not (processes := record.lines()[1:]):
                self._compile.counts[f"{stats.COLD}.{Cold.NOT_PARKED}"] += not result.status
                return result, found
            if not self._needs_only_its_text(found):
                raise RunsCold(Cold.NOT_PARKED)
            found.update(self._inherited)
            seconds, size = time.monotonic() - began, parking.resident_bytes(processes[0])
            self._publish(record, offset, result, found, seconds, size)
        finally:
            self._pool.abandon(record)
        return None

    def _needs_only_its_text(self, found: Accesses) -> bool:
        """A later compile has other intermediate files. cicc reserves a name by making an empty one."""
        has_written = any(files.head(path, 1) for path in found.intermediates_written)
        return found.intermediates <= {self._form.path} and not has_written

    def _advance(self, offset: int, passed: Mapping[int, int]) -> Tools:
        """From the start, or from where the holder stands. The result counts from the start."""
        argv, holder, cwd = self._form.argv, self._holder, self._stage.cwd

        def start(env: Mapping[str, str]) -> Background:
            if not holder:
                return Captured(argv, env, cwd, passed)
            return parking.Resumed(holder, environment.for_child(argv[0], dict(env)), cwd, passed)

        def since_start(result: Result) -> Result:
            if not holder:
                return result
            before = Entry.from_json(holder.parsed.entry)
            return result._replace(
                stdout=os.fsencode(before.stdout) + result.stdout,
                stderr=os.fsencode(before.stderr) + result.stderr,
                cpu_seconds=holder.parsed.milliseconds / 1000 + result.cpu_seconds,
            )

        def restoring(pause: Pause) -> Pause:
            return pause._replace(goes_on=lambda result: pause.goes_on(self._form.restored(since_start(result))))

        env = {**self._env, parking.VARIABLE: f"{offset} {self._form.path}"}
        pause = restoring(self._pause) if self._pause else None
        result, found = yield from runs.observed(self._compile.observation, argv[0], env, start, pause)
        result = since_start(result)
        if result.status and not (result.status > 0 and self._compile.pipeline.is_final(result.stderr)):
            raise RunsCold(Cold.CRASHED)
        return result, found
