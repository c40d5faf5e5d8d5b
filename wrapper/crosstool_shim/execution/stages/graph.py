"""The actions of one compile, what each waits for, and how far each has come."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import FOLDER, Action
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util.process import Result


class Task:
    """An action, and its progress."""

    def __init__(self, action: Action, parent: Task | None = None) -> None:
        self.action = action
        #: The task that expanded into this one.
        self.parent = parent
        #: The earlier tasks that write what it reads, and what its guess's question reads.
        self.after: list[Task] = []
        self.before_guess: list[Task] = []
        #: The cost of the longest chain of tasks that starts with it.
        self.path_cost = 0.0
        self.has_begun = False
        #: Whether it was killed for want of memory, and so runs again with nothing beside it.
        self.runs_alone = False
        self.result: Result | None = None
        self.found = Accesses()
        #: For a guess: what its readers have been given in place of the real file.
        self.guessed: bytes | None = None

    @property
    def is_unblocked(self) -> bool:
        return self.can_guess and all(each.result or each.guessed is not None for each in self.after)

    @property
    def can_guess(self) -> bool:
        return all(each.result for each in self.before_guess)

    @property
    def is_speculative(self) -> bool:
        """Whether it rests on a guess that has not been confirmed."""
        return any(each.guessed is not None or (each.result and each.is_speculative) for each in self.after)


class Graph:
    def __init__(self, actions: Sequence[Action]) -> None:
        """Raises Unsplittable if an action reads an intermediate file that none before it writes."""
        #: In the driver's order.
        self.tasks = list(map(Task, actions))
        self._link()

    def expand(self, task: Task, actions: Sequence[Action]) -> None:
        position = self.tasks.index(task) + 1
        self.tasks[position:position] = [Task(action, task) for action in actions]
        self._link()

    def wanted(self) -> list[Task]:
        """Up to the first that has failed, where the driver would have stopped."""
        failed = (position for position, task in enumerate(self.tasks) if task.result and task.result.status)
        return self.tasks[: next(failed, len(self.tasks)) + 1]

    def parts_of(self, whole: Task) -> list[Task]:
        """All that it has expanded into."""
        parts = [whole]
        for task in self.tasks:
            if task.parent in parts:
                parts.append(task)
        return parts[1:]

    def downstream_of(self, origin: Task) -> list[Task]:
        reached = [origin]
        for task in self.tasks:
            if task.parent in reached or any(each in reached for each in task.after):
                reached.append(task)
        return reached[1:]

    def reset(self, tasks: Sequence[Task]) -> None:
        """They will run again, and those that expanded will do so anew."""
        for task in tasks:
            task.has_begun, task.result = False, None
        self.tasks = [task for task in self.tasks if task.parent not in tasks]
        self._link()

    def _link(self) -> None:
        writers: dict[str, list[Task]] = {}

        def writers_of(paths: Iterable[str]) -> list[Task]:
            return list(dict.fromkeys(task for path in paths for task in writers.get(path, ())))

        for task in self.tasks:
            action = task.action
            if any(path.startswith(FOLDER) and path not in writers for path in action.reads):
                raise Unsplittable(Unsplit.UNKNOWN_LINE)
            task.after, task.path_cost = writers_of(action.reads), action.cost
            task.before_guess = writers_of(action.guess.needs) if action.guess else []
            for path in action.writes:
                writers.setdefault(path, []).append(task)
        for task in reversed(self.tasks):
            for earlier in task.after:
                earlier.path_cost = max(earlier.path_cost, earlier.action.cost + task.path_cost)
