"""What surrounds a compile, so that no generator and no other compile gets in its way."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from crosstool_shim import depfiles
from crosstool_shim.context import Context
from crosstool_shim.errors import UserError
from crosstool_shim.reach import Reach, settled
from crosstool_shim.system import files, process
from crosstool_shim.system.board import COMPILES, GENERATORS, NAMES, Board, Notice, line_of

if TYPE_CHECKING:
    from crosstool_shim.generation.coordinator import Coordinator
    from crosstool_shim.settings.generator import Generator


class Guard:
    """With no generator in sight, it costs one notice and one look at the board."""

    def __init__(self, reach: Reach, context: Context) -> None:
        self._reach = reach
        self._context = context
        self._notices: list[Notice] = []
        self._coordinator: Coordinator | None = None
        self.needed: list[Generator] = []

    def enter(self, shared_names: Sequence[str]) -> None:
        """`shared_names` are intermediate files that another compile may write too."""
        declared = self._context.settings.generators
        needs_some = self._reach.needs_any(declared)
        recorder = self._context.recorder
        board = open_board(self._context)
        if board:
            recorder.exempt += (board.folder,)
            recorder.needs_empty(f"{board.folder}/{GENERATORS}")
            recorder.vetoes.append(lambda: bool(self._read_unforeseen()))
        else:
            recorder.give_up()
        try:
            if board and not needs_some:
                ignores = [each["source"] for each in declared if each["only_for"]]
                notice = {"reach": self._reach.fields, "needs": [], "ignores": ignores}
                self._notices.append(board.post(COMPILES, notice))
                recorder.notice = f"{board.folder}/{COMPILES}", line_of(notice)
        except OSError:
            recorder.give_up()
            return
        if needs_some or (board and board.names(GENERATORS)):
            self._coordinate(board, needs_some)
        for name in sorted(set(shared_names)) if board else ():
            self._hold_name(name)

    def _coordinate(self, board: Board | None, needs_some: bool) -> None:
        from crosstool_shim.generation.coordinator import Coordinator

        if needs_some:
            self._context.recorder.give_up()
        if self._notices:
            self._notices.pop(0).withdraw()
        self._coordinator = Coordinator(self._context, board)
        self.needed = self._coordinator.needed_by(self._reach) if needs_some else []
        try:
            self._notices.insert(0, self._coordinator.admit(self._reach))
        except OSError as error:
            if needs_some:
                raise unusable_locks(error) from None

    def _hold_name(self, name: str) -> None:
        from crosstool_shim.generation import waiting

        board = Board(self._context.settings.text("locks.dir"))

        def taken() -> bool:
            try:
                notice = board.hold(NAMES, files.digest_text(name), wait=False)
            except BlockingIOError:
                return False
            # Its last holder may have withdrawn it after we opened it.
            self._notices += [notice] * bool(os.fstat(notice.descriptor).st_nlink)
            return notice in self._notices

        waiting.until(taken, f"another compile that keeps its files as {name}.*", self._context.settings)

    def _read_unforeseen(self) -> list[dict[str, Any]]:
        """The generators whose outputs the finished compile read, though nothing led us to expect it."""
        foreseen = {each.source for each in self.needed}
        others = (
            each
            for each in self._context.settings.generators
            if not each["only_for"] and each["source"] not in foreseen
        )
        return [each for each in others if self._reach.depfile_names(settled(each["outputs"], self._context.system))]

    def must_run_again(self) -> bool:
        """Ninja deletes depfiles, so what one names may be learnt only after the compile."""
        if not self._read_unforeseen():
            return False
        self._coordinate(open_board(self._context), True)
        return bool(self._coordinator and self._coordinator.acted)

    def extend_depfile(self) -> None:
        if not (self._coordinator and self.needed):
            return
        inputs = self._coordinator.inputs_behind(self._reach, self.needed)
        # With their empty rules, deleting an input does not stop make.
        if self._reach.listed_target:
            words = list(map(depfiles.escape, inputs))
            process.show(1, os.fsencode("".join(f"{self._reach.listed_target}: {word}\n{word}:\n" for word in words)))
        elif os.path.isfile(self._reach.depfile):
            depfiles.append(self._reach.depfile, inputs)

    def leave(self) -> None:
        while self._notices:
            self._notices.pop().withdraw()


def open_board(context: Context) -> Board | None:
    try:
        return Board(context.settings.text("locks.dir"))
    except OSError:
        return None


def unusable_locks(error: OSError) -> UserError:
    return UserError(f"cannot use the generators' locks: {error}. Set SHIM_LOCK_DIR to a folder that can be written.")
