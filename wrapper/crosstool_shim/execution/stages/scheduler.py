"""Runs a graph of actions: the longest chain first, within the budget, and ahead on a guess where a core is idle."""

from __future__ import annotations

import select
import signal
import time
from collections.abc import Callable, Sequence

from crosstool_shim.execution.stages.budget import ALL_MEMORY, Budget, Grant
from crosstool_shim.execution.stages.executor import Executor, Run
from crosstool_shim.execution.stages.graph import Graph, Task
from crosstool_shim.execution.stages.peaks import Peaks
from crosstool_shim.model.pipeline import Action, Observed
from crosstool_shim.model.statistics import StageOutcome, Unsplit, Unsplittable
from crosstool_shim.util import files, heartbeat
from crosstool_shim.util.errors import Interrupted, say
from crosstool_shim.util.process import HeldErrors, Result, end_captured
from crosstool_shim.util.startup.hints import TYPE_CHECKING
from crosstool_shim.util.startup.tuples import NamedTuple

if TYPE_CHECKING:
    from crosstool_shim.execution.stages.guesses import Guesses
    from crosstool_shim.execution.stages.results import Results

_RETRY_MS, _IDLE_MS = 25, 200

#: Is told of each tool's result, how it was got, and when that began.
Listener = Callable[[Action, Observed, StageOutcome, float], None]


class _Running(NamedTuple):
    run: Run
    executors: Sequence[Executor]  # the first runs it, and the rest would take over
    grant: Grant | None
    began: float


class Scheduler:
    def __init__(
        self,
        actions: Sequence[Action],
        executors: Sequence[Executor],
        budget: Budget,
        peaks: Peaks,
        listener: Listener,
        results: Results | None = None,
        guesses: Guesses | None = None,
        show: Callable[[list[list[object]], str], None] = lambda running, waits_for: None,
    ) -> None:
        """Each action goes to the first of `executors` that takes it. The last takes any."""
        self._graph = Graph(actions)
        self._executors, self._budget, self._peaks, self._listener = executors, budget, peaks, listener
        self._results, self._guesses, self._show = results, guesses, show
        #: Those that have missed the cache, with the executors that are left to try.
        self._queued: dict[Task, Sequence[Executor]] = {}
        #: One that has not begun was started early, and its tool is held where it opens a guessed file.
        self._running: dict[Task, _Running] = {}
        self._started_early: set[Task] = set()
        self._unsaved: dict[Task, Observed] = {}
        self.wrong_guesses = 0

    def run(self) -> Result:
        """As the driver would end: with what each action printed, up to the first that failed."""
        try:
            while self._advance():
                while not (self._collect() or self._place_guesses() or self._may_start_more()):
                    pass
        except BaseException as error:
            signal_number = error.signal_number if isinstance(error, Interrupted) else signal.SIGKILL
            for task in list(self._running):
                self._end(task, signal_number)
            end_captured(signal_number)
            raise
        for task in list(self._unsaved):
            self._save(task)
        for task in self._graph.wanted():
            self._save_as_a_whole(task)
        return _joined(self._graph.wanted())

    def _may_start_more(self) -> bool:
        return bool(self._queued) and (self._budget.may_have_room() or not all(map(self._is_for_here, self._queued)))

    def _advance(self) -> bool:
        """Does all that can be done now. False once nothing is left to wait for."""
        is_full = False
        while True:
            wanted = self._graph.wanted()
            for task in [task for task in self._running if task not in wanted]:
                self._end_surely(task)
                task.has_begun = False  # The failure may yet prove to come from a wrong guess.
            self._place_guesses()
            due = [task for task in wanted if not task.has_begun and task.is_unblocked]
            due += [task for task in wanted if task in self._queued and not (is_full and self._is_for_here(task))]
            if due:
                # A guess is confirmed before more is built on it.
                task = min(due, key=lambda task: (not task.action.guess, task.is_speculative, -task.path_cost))
                if not task.has_begun:
                    self._begin(task, due)
                elif self._start(task, self._queued[task]):
                    del self._queued[task]
                else:
                    is_full = True
            elif self._running and not any(task.has_begun for task in self._running):
                # One that is held has the core or the memory of the very action that it waits for.
                self._end_surely(next(iter(self._running)))
                is_full = False
            else:
                self._start_early(wanted)
                return any(task in self._running or task in self._queued for task in wanted)

    def _is_for_here(self, task: Task) -> bool:
        """One for a full farm takes a core here, if that comes first."""
        first = self._queued[task][0]
        return first.outcome is StageOutcome.RAN or not (task.action.remote_command and first.has_room())

    def _begin(self, task: Task, due: Sequence[Task]) -> None:
        action = task.action
        for earlier in [each for each in self._unsaved if not set(each.action.writes).isdisjoint(action.writes)]:
            self._save(earlier)
        if action.argv:
            # A server answers for many as quickly as for one.
            self._look_up(
                [each for each in due if each.action.inputs and not each.has_begun] if action.inputs else [task]
            )
            return
        task.has_begun = True
        if action.work:
            action.work()
        elif action.expand:
            self._expand(task)
        else:
            self._settle_guess(task)
        task.result = Result(0)

    def _expand(self, task: Task) -> None:
        assert task.action.expand
        results = {path: each.result for each in task.after for path in each.action.writes if each.result}
        self._graph.expand(task, task.action.expand(results))

    def _look_up(self, tasks: Sequence[Task]) -> None:
        began, actions = time.time(), [task.action for task in tasks]
        found = (
            self._results.find(actions, self._meanwhile) if self._results and actions[0].inputs else [None] * len(tasks)
        )
        for task, restore in zip(tasks, found, strict=True):
            task.has_begun = True
            if restore:
                if task in self._running:
                    self._end_surely(task)  # It would write over what is restored.
                self._finish(task, restore(), StageOutcome.REUSED, began)
            elif task.action.expand:
                self._expand(task)
                task.result = Result(0)
            elif task not in self._running:
                self._queued[task] = self._executors

    def _meanwhile(self, answered: int) -> None:
        """While a server is asked, tools end and give their cores to the next. `answered` then becomes readable."""
        while (self._running or self._queued) and not select.select([answered], [], [], 0)[0]:
            for task in sorted(self._queued, key=lambda task: -task.path_cost):
                if task in self._graph.wanted() and self._start(task, self._queued[task]):
                    del self._queued[task]
            self._collect(answered)

    def _start(self, task: Task, executors: Sequence[Executor]) -> bool:
        """False if it must wait for the budget."""
        is_crowded = False
        for position, executor in enumerate(executors):
            is_here = executor.outcome is StageOutcome.RAN
            if not is_here and task.action.remote_command and not executor.has_room():
                is_crowded = True
                continue
            peak = ALL_MEMORY if task.runs_alone else self._peaks.likely(task.action) if is_here else None
            grant = self._budget.request(peak) if is_here else None
            if is_here and not grant:
                if task in self._queued and not is_crowded:
                    self._queued[task] = executors[position:]
                return False
            began, run = time.time(), None
            try:
                run = executor.start(task.action)
            finally:
                if grant and not run:
                    self._budget.release(grant)
            if run:
                self._running[task] = _Running(run, executors[position:], grant, began)
                return True
        raise Unsplittable(Unsplit.STAGE_FAILED)

    def _collect(self, *others: int) -> bool:
        """Waits a moment, or for one of these descriptors. Whether an action has ended."""
        at_work: list[list[object]] = [
            [task.action.tool, task.action.arch, each.executors[0].outcome, each.began]
            for task, each in self._running.items()
        ]
        self._show(at_work, self._budget.lacking if self._queued else "")
        poller = select.poll()
        for descriptor in (*others, *(each for running in self._running.values() for each in running.run.descriptors)):
            poller.register(descriptor, select.POLLIN)
        # While no action waits for a core, one may be idle. Otherwise the saving would come after the last tool.
        while self._unsaved and not (self._queued or poller.poll(0)):
            self._save(next(iter(self._unsaved)))
        runs = [running.run for running in self._running.values()]
        patience = 0 if not all(run.descriptors for run in runs) else _RETRY_MS if self._queued else _IDLE_MS
        readable = {descriptor for descriptor, _ in poller.poll(patience)}
        # With nothing running, we wait for others that are at work.
        heartbeat.beat(is_busy=not (runs and all(run.is_our_descendant for run in runs)))
        has_news = False
        for task, (run, executors, grant, began) in list(self._running.items()):
            if not run.step(readable):
                continue
            self._release(task)
            has_news = True
            # One that ended while it was held, as after an error, runs again in its turn.
            if task.has_begun and not run.observed:
                self._queued[task] = executors[1:]
            elif task.has_begun and run.observed:
                if grant and self._needs_more_memory(task, run.observed[0], grant):
                    self._queued[task] = executors
                else:
                    self._finish(task, run.observed, executors[0].outcome, began)
        return has_news

    def _needs_more_memory(self, task: Task, result: Result, grant: Grant) -> bool:
        """Whether it failed while the kernel was killing for want of memory, and has not yet run alone."""
        was_killed = bool(result.status) and self._budget.ran_out_of_memory(grant)
        if result.peak_bytes:
            self._peaks.remember(
                task.action, result.peak_bytes, was_killed=was_killed or result.status == -signal.SIGKILL
            )
        if task.runs_alone or not was_killed:
            return False
        if HeldErrors.current:
            HeldErrors.current.release()
        say(f"memory ran out, so this runs again, alone: {task.action.name}")
        task.runs_alone = True
        return True

    def _finish(self, task: Task, observed: Observed, how: StageOutcome, began: float) -> None:
        task.result, task.found = observed
        self._listener(task.action, observed, how, began)
        if task.action.inputs and how is not StageOutcome.REUSED:
            self._unsaved[task] = observed

    def _save(self, task: Task) -> None:
        observed = self._unsaved.pop(task)
        if self._results:
            self._results.save(task.action, *observed)

    def _save_as_a_whole(self, task: Task) -> None:
        """One that missed the cache, and expanded."""
        parts = self._graph.parts_of(task) if task.action.inputs else []
        if self._results and parts and all(part.result and not part.result.status for part in parts):
            for part in parts:
                task.found.update(part.found)
            self._results.save(task.action, _joined(parts), task.found)

    def _release(self, task: Task) -> None:
        if grant := self._running.pop(task).grant:
            self._budget.release(grant)

    def _end(self, task: Task, signal_number: int) -> bool:
        has_ended = self._running[task].run.end(signal_number)
        self._release(task)
        return has_ended

    def _end_surely(self, task: Task) -> None:
        """For one whose outputs will be written again."""
        if not self._end(task, signal.SIGKILL):
            raise Unsplittable(Unsplit.STAGE_FAILED)

    # Speculation.

    def _place_guesses(self) -> bool:
        """Whether there is a new one."""
        unguessed = (task for task in self._graph.wanted() if not task.has_begun and task.guessed is None)
        has_news = False
        for task in unguessed:
            if self._guesses and task.action.guess and task.can_guess:
                task.guessed = self._guesses.best_for(task.action)
                if task.guessed is not None:
                    files.write_atomically(task.action.writes[0], task.guessed)
                    has_news = True
        return has_news

    def _settle_guess(self, task: Task) -> None:
        """The real file is there. If the guess was wrong, all that was built on it is done again."""
        real, guessed, task.guessed = files.read(task.action.reads[0]), task.guessed, None
        if self._guesses:
            self._guesses.remember(task.action, real)
        if real == guessed:
            return
        if guessed is not None and (void := [each for each in self._graph.downstream_of(task) if each.has_begun]):
            self.wrong_guesses += 1
            for each in self._graph.downstream_of(task):
                if each in self._running:
                    self._end_surely(each)
                self._queued.pop(each, None)
                self._unsaved.pop(each, None)
            self._graph.reset(void)
        files.write_atomically(task.action.writes[0], real)

    def _start_early(self, tasks: Sequence[Task]) -> None:
        """Gives idle cores to the actions that lack only a file which they open late, while its writer is at work."""
        if self._queued or not (self._guesses and self._guesses.are_wanted):
            return
        for task in tasks:
            lacking = [each for each in task.after if not each.result]
            if task.has_begun or task in self._started_early or len(lacking) != 1:
                continue
            late, (path, *_) = lacking[0].action.guess, lacking[0].action.writes
            is_being_written = any(each in self._running for each in lacking[0].after)
            is_due = late and late.is_opened_late and is_being_written and self._budget.may_have_room()
            if is_due and self._guesses.hold_readers_of(path) and self._start(task, self._executors[-1:]):
                self._started_early.add(task)


def _joined(tasks: Sequence[Task]) -> Result:
    total = Result(0)
    for task in tasks:
        assert task.result
        stdout, stderr = map(task.action.shown, (task.result.stdout, task.result.stderr))
        is_truncated = total.truncated or task.result.truncated
        total = Result(task.result.status, total.stdout + stdout, total.stderr + stderr, is_truncated)
    return total
