"""What surrounds a compile, so that no generator and no other compile gets in its way."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.cache.launcher.replays import Locks
from crosstool_shim.config.context import Context
from crosstool_shim.model.possible_inputs import PossibleInputs, settled
from crosstool_shim.util import depfiles, files, process
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.lock_dir import LockDir, Topic, scope_of
from crosstool_shim.util.locks import LockFile, line_of
from crosstool_shim.util.startup.hints import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crosstool_shim.config.generator import Generator
    from crosstool_shim.execution.generators.coordinator import Coordinator


class Guard:
    """Where no generator runs, it costs one lock file and one listing of a folder."""

    def __init__(self, inputs: PossibleInputs, context: Context) -> None:
        self._inputs = inputs
        self._context = context
        self._locks: list[LockFile] = []
        self._coordinator: Coordinator | None = None
        self.needed: list[Generator] = []
        self._for_launcher: Locks | None = None

    def enter(self, shared_names: Sequence[str]) -> None:
        """`shared_names` are intermediate files that another compile may write too."""
        declared = self._context.settings.generators
        needs_some = self._inputs.needs_any(declared)
        lock_dir = self._context.lock_dir
        if lock_dir and not needs_some:
            ignores = [each["source"] for each in declared if each["only_for"]]
            fields = {"inputs": self._inputs.fields, "needs": [], "ignores": ignores}
            try:
                self._locks.append(lock_dir.create(Topic.COMPILES, fields))
            except OSError:
                return
            self._context.recorder.exempt += (lock_dir.folder,)
            self._for_launcher = Locks(lock_dir.path(Topic.GENERATORS), lock_dir.path(Topic.COMPILES), line_of(fields))
        if needs_some or (lock_dir and lock_dir.names(Topic.GENERATORS)):
            self._coordinate(lock_dir, needs_some)
        if lock_dir:
            for name in sorted(set(shared_names)):
                self._hold_name(name, lock_dir)

    def _coordinate(self, lock_dir: LockDir | None, needs_some: bool) -> None:
        from crosstool_shim.execution.generators.coordinator import Coordinator

        if self._locks:
            self._locks.pop(0).remove()
        self._coordinator = Coordinator(self._context, lock_dir)
        self.needed = self._coordinator.needed_by(self._inputs) if needs_some else []
        try:
            self._locks.insert(0, self._coordinator.admit(self._inputs))
        except OSError as error:
            if needs_some:
                raise unusable_locks(error) from None

    def _hold_name(self, name: str, lock_dir: LockDir) -> None:
        from crosstool_shim.execution.generators import waiting

        def taken() -> bool:
            try:
                self._locks.append(lock_dir.hold(Topic.NAMES, files.digest_text(name), wait=False))
            except BlockingIOError:
                return False
            return True

        waiting.until(taken, f"another compile that keeps its files as {name}.*", self._context.settings)

    def _read_unforeseen(self) -> list[dict[str, Any]]:
        """The generators whose outputs the finished compile read, though nothing led us to expect it."""
        foreseen = {each.source for each in self.needed}
        others = (
            each
            for each in self._context.settings.generators
            if not each["only_for"] and each["source"] not in foreseen
        )
        return [each for each in others if self._inputs.depfile_names(settled(each["outputs"], self._context.system))]

    def locks_for_launcher(self) -> Locks | None:
        """For a finished compile. None if it needs a generator, which only Python can see to."""
        if self.needed or self._read_unforeseen() or not self._for_launcher:
            return None
        inputs = self._inputs
        paths = (
            {*inputs.folders, *inputs.forced, *map(os.path.dirname, inputs.sources)}
            if self._context.recorder.is_on
            else ()
        )
        scopes = {scope_of(self._context.system.real_path(path)) for path in paths}
        return self._for_launcher._replace(scopes="".join(f"{scope}\0" for scope in sorted(scopes)))

    def must_run_again(self) -> bool:
        """Ninja deletes depfiles, so what one names may be learnt only after the compile."""
        if not self._read_unforeseen():
            return False
        self._coordinate(self._context.lock_dir, True)
        return bool(self._coordinator and self._coordinator.acted)

    def extend_depfile(self) -> None:
        if not (self._coordinator and self.needed):
            return
        inputs = self._coordinator.inputs_behind(self._inputs, self.needed)
        # With their empty rules, deleting an input does not stop make.
        if self._inputs.listed_target:
            words = list(map(depfiles.escape, inputs))
            process.show(1, os.fsencode("".join(f"{self._inputs.listed_target}: {word}\n{word}:\n" for word in words)))
        elif os.path.isfile(self._inputs.depfile):
            depfiles.append(self._inputs.depfile, inputs)

    def leave(self) -> None:
        while self._locks:
            self._locks.pop().remove()


def unusable_locks(error: OSError) -> UserError:
    return UserError(f"cannot use the generators' locks: {error}. Set SHIM_LOCK_DIR to a folder that can be written.")
