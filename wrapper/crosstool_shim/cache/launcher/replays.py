"""What the launcher must check, and then do, to repeat a call without Python."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from crosstool_shim.cache.launcher import format
from crosstool_shim.cache.local import journal, stats
from crosstool_shim.model.statistics import Outcome
from crosstool_shim.util import environment, execroot, files
from crosstool_shim.util.startup.hints import TYPE_CHECKING
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System

if TYPE_CHECKING:
    from crosstool_shim.cache.local.store import Store
    from crosstool_shim.cache.replay import Delivery
    from crosstool_shim.model.command import Command
    from crosstool_shim.model.plan import Step

_SEAL_BYTES = 24


class Replay(NamedTuple):
    items: Sequence[bytes]  # in the record's format: further checks, and then actions
    outputs: Sequence[str] = ()
    reads: Sequence[System] = ()  # beside those of planning. Their answers must be the same.
    fits_any_sandbox: bool = False  # under Bazel, nothing in it holds the path of this action's


class Stored(NamedTuple):
    """A result in the cache, which a repeated call would get."""

    delivery: Delivery
    index_name: str
    entry_name: str
    reads: System  # what showed that the entry holds
    history: tuple[str, bytes]  # the file that tells `shim why` of a hit
    saved_ms: int
    decided_by: Sequence[str]  # the texts that it was chosen by: commands, key fields and dependencies' values


class Locks(NamedTuple):
    """How a step keeps out of the way of generators."""

    generators: str = ""  # the folder of their claims
    compiles: str = ""  # the folder for its own lock file
    line: str = ""  # what that file says
    scopes: str = ""  # each ended by a NUL: where it may read. No claim may overlap one.

    @property
    def checks(self) -> list[bytes]:
        return [format.item("E", self.generators, format.text(self.scopes))] if self.generators else []


def of_hit(stored: Stored, locks: Locks, journal_fields: Mapping[str, object], store: Store) -> Replay:
    delivery, (history, noted) = stored.delivery, stored.history
    outputs = [path for path, _, _ in delivery.outputs]
    checks = [*locks.checks, *(format.item("R", path) for path in outputs)]
    checks.append(format.item("H", store.path(stored.index_name), _seal_of(store, stored.index_name)))
    actions = [
        format.item("b", path, format.text(store.path(blob)), _seal_of(store, blob))
        if blob
        else format.item("o", path, format.text(data))
        for path, blob, data in delivery.outputs
    ]
    actions.append(
        format.item("w" if delivery.prints_result else "p", delivery.result.stdout, format.text(delivery.result.stderr))
    )
    sandbox = execroot.sandbox_of(os.getcwd())
    is_tied = any(sandbox in text for text in stored.decided_by) or os.fsencode(sandbox) in b"".join(actions)
    actions.append(format.item("k", store.path(history), format.text(store.sealed(history, noted))))
    used = [stored.index_name, stored.entry_name, *(blob for _, blob, _ in delivery.outputs if blob)]
    actions += [format.item("u", store.path(name), format.text("")) for name in used]
    actions.append(_journal(store, {**journal_fields, "outcome": Outcome.HIT, "saved_ms": stored.saved_ms}))
    actions.append(_count(store, {Outcome.HIT: 1, stats.SAVED_MS: stored.saved_ms}))
    return Replay([*checks, *actions], outputs, [stored.reads], fits_any_sandbox=not is_tied)


def of_run(
    step: Step, reason: str, history: str, locks: Locks, journal_fields: Mapping[str, object], store: Store
) -> Replay:
    """For an uncached step. `history` is its file for `shim why`."""
    output = next(iter(step.outputs.values()), "")
    around = b"".join(map(format.text, (output, *locks)))
    items = [*locks.checks, _start("q" if step.may_fail else "r", step.commands[0]) + around]
    if history and (kept := store.get(history)):
        items.append(format.item("k", store.path(history), format.text(store.sealed(history, kept))))
    items.append(_journal(store, {**journal_fields, "outcome": Outcome.UNCACHED, "reason": reason}))
    items.append(_count(store, {f"{Outcome.UNCACHED}.{reason}": 1}))
    return Replay(items, [output] if output else [])


def of_hand_over(command: Command, store: Store) -> Replay:
    added = {environment.ACTIVE: command.argv[0], **command.env}
    counted = [] if command.compilers else [_count(store, {f"{Outcome.UNCACHED}.probe": 1})]
    assignments = format.text(format.ended(f"{name}={value}" for name, value in added.items()))
    return Replay([*counted, _start("x", command) + assignments])


def _seal_of(store: Store, name: str) -> bytes:
    return format.text(files.head(store.path(name), _SEAL_BYTES))


def _journal(store: Store, fields: dict[str, object]) -> bytes:
    tools = "".join(f"({name})" for name in journal.BUILD_TOOLS)
    older, path = journal.paths(store)
    start = format.ended([older, str(journal.limit(store)), tools, journal.ABOVE_BUILDS])
    return format.item("j", path, format.text(os.fsencode(start) + journal.line_end(fields)))


def _start(kind: str, command: Command) -> bytes:
    words = format.ended([command.called or command.argv[0], *command.argv[1:]])
    return format.item(kind, command.argv[0], format.text(words))


def _count(store: Store, amounts: dict[str, int]) -> bytes:
    path, in_order = stats.prepare_for_launcher(store, amounts)
    return format.item("c", path, format.text(format.number(*in_order)))
