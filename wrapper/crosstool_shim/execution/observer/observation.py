"""Runs a step's tools under the observer, and gathers what they were seen to do."""

from __future__ import annotations

import os
from collections.abc import Mapping

from crosstool_shim.config.context import Context
from crosstool_shim.execution.observer import inputs, library
from crosstool_shim.execution.observer.watch import Watch
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.command import Command
from crosstool_shim.model.statistics import Refusal
from crosstool_shim.util import files, process
from crosstool_shim.util.process import Result


class Observation:
    def __init__(self, outputs: list[str], context: Context) -> None:
        """`outputs` are the declared ones. Raises Uncacheable if there is no observer."""
        self._outputs = outputs
        self._context = context
        self._library = library.find(context.memo)
        context.scratch.make()
        context.system.clock.stop()  # Before any tool reads a file.
        if set(self._library) & set(" :"):
            # The loader would split the path there.
            os.symlink(self._library, link := context.scratch.fresh_path(os.path.basename(self._library)))
            self._library = link
        self.found = Accesses()

    def watch(self, program: str, env: Mapping[str, str]) -> Watch:
        """Raises Uncacheable."""
        # A second cache behind us could hand over a stale object.
        return Watch(self._library, program, {**env, "CCACHE_DISABLE": "1"})

    def take(self, watch: Watch) -> Accesses:
        """Once its tool has ended. The result joins `found`."""
        self.found.update(found := self.read(watch))
        return found

    def read(self, watch: Watch) -> Accesses:
        try:
            tree, trouble = watch.finish()
            found = inputs.InputReader(tree, self._outputs, self._context).read()
            found.trouble = trouble or found.trouble
        except Exception as error:
            # A tool that was killed leaves half a record, and a file may vanish under us.
            found = Accesses()
            found.refuse(Refusal.INTERNAL_ERROR, repr(error))
        return found

    def abandon(self, watch: Watch) -> None:
        """After an interrupt. A script that is ended leaves its temporary files."""
        writes = inputs.InputReader(watch.finish()[0], self._outputs, self._context).writes
        for path in writes.left_in(inputs.temporary_folder()):
            files.remove_file_or_empty_folder(path)

    def ask(
        self, command: Command, stdout_path: str | None = None, *, as_caller: bool = False
    ) -> tuple[Result, Accesses]:
        """Runs a tool for its answer."""
        command.prepare()
        watch = self.watch(command.argv[0], command.env_in(self._context.scratch))
        result = process.ask(command.argv, watch.env, stdout_path, as_caller=as_caller)
        return result._replace(stderr=watch.without_refusals(result.stderr)), self.take(watch)
