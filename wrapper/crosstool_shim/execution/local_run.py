"""Runs one step's tools on this machine: as stages, as its commands, or with nothing around them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from crosstool_shim.cache import steps
from crosstool_shim.cache.launcher.replays import Locks
from crosstool_shim.config.context import Context
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Command
from crosstool_shim.model.plan import STANDARD_OUTPUT, Step
from crosstool_shim.model.statistics import Uncacheable
from crosstool_shim.util import files, process, watchdog
from crosstool_shim.util.errors import Interrupted, UserError
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.execution.observer.observation import Observation


class LocalRun:
    def __init__(self, step: Step, context: Context) -> None:
        self.step = step
        self._context = context
        #: Whether the generators that it needs have run.
        self.is_admitted = False
        #: Set if the launcher could keep out of their way by itself.
        self.locks: Locks | None = None
        #: Set once its outputs are in place, or it has failed.
        self.result: Result | None = None

    def run(self) -> Result:
        return self._cleaning_up(lambda: self._as_commands(self.step.commands, None), None)

    def run_observed(self, commands: Sequence[Command]) -> tuple[Result, Accesses]:
        """Raises Uncacheable, before anything has run, if there is no observer."""
        from crosstool_shim.execution.observer.observation import Observation

        observation = steps.guarded(lambda: Observation(list(self.step.paths_by_role.values()), self._context))
        result = self._cleaning_up(
            lambda: self._as_stages(observation) or self._as_commands(commands, observation), observation
        )
        return result, observation.found

    def run_bare(self) -> Result:
        """Runs the commands with nothing around them, after a fault of ours."""
        result = Result(0)
        for command in self.step.commands:
            self._prepare(command)
            if (result := process.run_bare(command.argv, command.env)).status:
                return result
        if self.step.finish:
            try:
                self.step.finish(None)
            except Exception:
                pass  # The compiler's own depfile stands.
        return result

    def _cleaning_up(self, run: Callable[[], Result], observation: Observation | None) -> Result:
        step, context = self.step, self._context
        if context.lock_dir and not context.scratch.lock:
            from crosstool_shim.execution import leftovers

            leftovers.sweep(context.lock_dir, context.scratch, context.store)
        stamps = {path: files.stamp(path) for path in step.paths_by_role.values()}
        watchdog.outputs = {os.path.abspath(path): watchdog.modified_at(path) for path in stamps}
        try:
            result = self.result = run()
            if result.status < 0:
                _remove_partial(stamps)
            elif result.status:
                # A driver whose assembler was killed may leave what that had written.
                _remove_partial({path: stamps[path] for path in list(step.outputs.values())[:1]})
            elif step.finish:
                step.finish(observation.found if observation and not observation.found.trouble else None)
        except Interrupted:
            _remove_partial(stamps)
            raise
        finally:
            watchdog.outputs = {}
        return result

    def _as_stages(self, observation: Observation) -> Result | None:
        if not self.step.expand or self._context.settings.text("stages") == "off":
            return None
        from crosstool_shim.execution.stages.splitting import Split

        return Split(self.step, steps.guarded(self.step.expand), observation, self._context).run()

    def _as_commands(self, commands: Sequence[Command], observation: Observation | None) -> Result:
        # The compiler below a wrapper takes its own core.
        if self._context.is_nested or commands[0].compilers:
            return self._in_turn(commands, observation)
        from crosstool_shim.execution.stages import whole

        return whole.run(self.step, commands[0].argv, lambda: self._in_turn(commands, observation), self._context)

    def _in_turn(self, commands: Sequence[Command], observation: Observation | None) -> Result:
        if observation:
            observation.found = Accesses()
        total = Result(0)
        for command in commands:
            result = self._run_one(command, observation)
            self._context.activity.saw_peak(result.peak_bytes)
            printed = total.stdout + result.stdout, total.stderr + result.stderr
            total = Result(
                result.status, *printed, total.truncated or result.truncated, max(total.peak_bytes, result.peak_bytes)
            )
            if result.status:
                break
        return total

    def _run_one(self, command: Command, observation: Observation | None) -> Result:
        self._prepare(command)
        if command.compilers:
            from crosstool_shim.execution.observer import interposition

            command = interposition.for_wrapper(command, self._context)
        env = command.env_in(self._context.scratch)
        depfile = self.step.depfile
        prints_result = bool(depfile and depfile.path == STANDARD_OUTPUT)
        if observation:
            try:
                watch = observation.watch(command.argv[0], env)
            except Uncacheable as refusal:
                observation.found.refuse(refusal.reason, refusal.detail)
            else:
                try:
                    result = process.run_shown(
                        command.argv,
                        watch.env,
                        keep_stdout=True,
                        prints_result=prints_result,
                        sift=watch.without_refusals,
                    )
                except Interrupted:
                    observation.abandon(watch)
                    raise
                observation.take(watch)
                # A tool that could not even start with our library is run again without it.
                if not (result.status and watch.was_refused):
                    return result
        return process.run_shown(
            command.argv, env, keep_stdout=bool(observation) or self.step.holds_output, prints_result=prints_result
        )

    def _prepare(self, command: Command) -> None:
        scratch = self._context.scratch
        if command.files or command.copies or command.members or any(scratch.folder in word for word in command.argv):
            try:
                scratch.make()
                command.prepare()
            except OSError as error:
                raise UserError(f"cannot write in {scratch.folder}: {error.strerror}. Set TMPDIR.") from None


def _remove_partial(stamps: dict[str, str]) -> None:
    for path, stamp in stamps.items():
        if files.stamp(path) != stamp and not files.is_special(path):
            files.remove(path)
