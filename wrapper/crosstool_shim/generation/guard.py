"""What surrounds a compile, so that no generator and no other compile gets in its way."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crosstool_shim import depfiles
from crosstool_shim.context import Context
from crosstool_shim.errors import UserError
from crosstool_shim.generation.board import COMPILES, GENERATORS, NAMES, Board, Notice
from crosstool_shim.generation.reach import Reach
from crosstool_shim.replay_records import recorder
from crosstool_shim.system import files

if TYPE_CHECKING:
    from crosstool_shim.generation.coordinator import Coordinator
    from crosstool_shim.generation.generator import Generator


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
        needs_some = any(map(self._reach.needs, declared))
        recorder.current.pause()
        board = open_board(self._context)
        # With a generator declared, the next call's need of it may follow from the depfile that this one writes.
        if not board or (declared and self._reach.depfile and not all(each["only_for"] for each in declared)):
            recorder.current.give_up()
        else:
            recorder.current.needs_empty(f"{board.folder}/{GENERATORS}")
        try:
            if board and not needs_some:
                ignores = [each["source"] for each in declared if each["only_for"]]
                self._notices.append(
                    board.post(COMPILES, {"reach": vars(self._reach), "needs": [], "ignores": ignores})
                )
        except OSError:
            return
        if needs_some or (board and board.names(GENERATORS)):
            self._coordinate(board, needs_some)
        for name in sorted(set(shared_names)) if board else ():
            self._hold_name(name)

    def _coordinate(self, board: Board | None, needs_some: bool) -> None:
        from crosstool_shim.generation.coordinator import Coordinator

        if needs_some:
            recorder.current.give_up()
        self.leave()
        self._coordinator = Coordinator(self._context, board)
        self.needed = self._coordinator.needed_by(self._reach) if needs_some else []
        try:
            self._notices.append(self._coordinator.admit(self._reach))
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

    def extend_depfile(self) -> None:
        if self._coordinator and self.needed and os.path.isfile(self._reach.depfile):
            inputs = self._coordinator.inputs_behind(self._reach, self.needed)
            # With their empty rules, deleting an input does not stop make.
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
