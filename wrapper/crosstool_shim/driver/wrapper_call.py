"""A call of a wrapper, which runs as it is. The shim steps in at the compiler that it starts."""

from __future__ import annotations

import os

from crosstool_shim.cache.local import layout
from crosstool_shim.compilers import registry
from crosstool_shim.config import locate
from crosstool_shim.config.context import Context
from crosstool_shim.driver import fallback
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.execution.local_run import LocalRun
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import environment, files, process
from crosstool_shim.util.programs import Tool


class WrapperCall:
    def __init__(self, tool: Tool, invocation: Invocation, job: Job, context: Context) -> None:
        self._context = context
        identity = files.digest_text("starts no known compiler", tool.path, context.system.stamp(tool.path))
        self._note = f"{identity}.{layout.MEMO}"
        # The user's rules must apply even if it starts no compiler that we know. That is not so where the build
        # never named the shim, and this may be no compiler at all.
        self.needs_witness = (
            not invocation.intercepted_as
            and job.phase is not Phase.PROBE
            and bool(fallback.what_would_be_skipped(invocation, context.settings))
        )
        self._reads_stream = "-" in invocation.words
        # It may compile in another folder, or a copy of the source, where the project's file is not found.
        folders = [os.getcwd(), *(os.path.dirname(os.path.abspath(source.words[0])) for source in job.sources)]
        project_file = locate.project_file(folders, context.system)
        env = {"SHIM_CONFIG": project_file} if project_file else {}
        called = invocation.intercepted_as if not tool.launcher else ""
        command = Command(
            [*tool.argv, *invocation.words], env, called=called or tool.called, compilers=registry.COMMANDS
        )
        self.step = Step(f"run {tool.path}", [command], Uncacheable(Refusal.WRAPPER), hands_over=not self.needs_witness)

    @property
    def is_taken_for_a_compiler(self) -> bool:
        """Whether the rules are applied to its own words, and nothing below it is cached."""
        return self.needs_witness and (self._reads_stream or self._context.store.get(self._note) is not None)

    def run_witnessed(self) -> int | None:
        """Its status. None if it started no compiler that we know, and what it printed is then not shown."""
        context = self._context
        context.scratch.make()
        (command,) = self.step.commands
        witness = context.scratch.path("witness")
        command = command._replace(env={**command.env, environment.WITNESS: witness})
        with process.HeldErrors(everything=True) as held:
            status = LocalRun(self.step._replace(commands=[command], holds_output=True), context).run().status
            if status < 0 or os.path.exists(witness):
                return status
            held.discard()
        return None

    def note_no_compiler(self) -> None:
        """So that it need not run twice again."""
        try:
            self._context.store.put(self._note, b"")
        except OSError:
            pass
