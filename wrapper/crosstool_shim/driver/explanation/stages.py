"""The graph of actions that a compile would be split into. Only the driver's dry run is run."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from crosstool_shim.compilers.queries import unobserved
from crosstool_shim.config.context import Context
from crosstool_shim.execution.stages import folder
from crosstool_shim.execution.stages.graph import Graph, Task
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Uncacheable, Unsplittable


def of(step: Step, context: Context) -> dict[str, Any]:
    graph: dict[str, Any] = {"step": step.title, "actions": [], "unsplit": ""}
    if isinstance(step.caching, Uncacheable) or not (step.expand and context.caching):
        return {**graph, "unsplit": "this kind of step runs as one command"}
    if context.settings.text("stages") == "off":
        return {**graph, "unsplit": "the setting `stages` is off"}
    try:
        context.scratch.make()
        os.makedirs((expansion := step.expand()).folder, exist_ok=True)
        folder.mount(expansion.folder)
        tasks = Graph(expansion.pipeline(unobserved).actions).tasks
    except Unsplittable as refusal:
        return {**graph, "unsplit": refusal.reason.meaning}
    except Uncacheable as refusal:
        return {**graph, "unsplit": refusal.describe()}
    finally:
        folder.unmount()
        context.scratch.remove()
    return {**graph, "actions": [_described(task, tasks) for task in tasks]}


def _described(task: Task, tasks: list[Task]) -> dict[str, Any]:
    action = task.action
    kinds = {"tool": action.argv, "in process": action.work, "expands": action.expand, "guessed": action.guess}
    return {
        "name": action.name,
        "kind": next(name for name, value in kinds.items() if value),
        "after": [tasks.index(each) + 1 for each in task.after],
        "argv": list(action.argv),
        "reads": list(action.reads),
        "writes": list(action.writes),
    }


def lines(graph: dict[str, Any]) -> Iterator[str]:
    yield f"{graph['step']}: not split, since {graph['unsplit']}" if graph["unsplit"] else graph["step"]
    for number, action in enumerate(graph["actions"], 1):
        after = f", after {' '.join(map(str, sorted(action['after'])))}" if action["after"] else ""
        yield f"  {number:2}  {action['name']} ({action['kind']}){after}"
