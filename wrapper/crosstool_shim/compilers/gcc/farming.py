"""A compile of plain C or C++ as one stage, which a farm may take."""

from __future__ import annotations

from crosstool_shim.compilers.gcc import shipping
from crosstool_shim.compilers.gcc.remote import parts_of
from crosstool_shim.compilers.gcc.stages import ClangExpansion
from crosstool_shim.model.command import Ask
from crosstool_shim.model.pipeline import Action, Pipeline, RemoteCommand

#: Peak memory, until it has been measured.
_LIKELY_BYTES = 600 << 20


class HostExpansion(ClangExpansion):
    def pipeline(self, ask: Ask) -> Pipeline:
        self._check_options()
        command, job = self._command, self._recipe.job
        action = Action(
            job.output or "",
            writes=[job.output or ""],
            argv=command.argv,
            tool="host",
            likely_bytes=lambda: _LIKELY_BYTES,
            remote_command=lambda: self._remote(ask),
        )
        return Pipeline([action], command.env, b"", lambda _: True, lambda: command)

    def _remote(self, ask: Ask) -> RemoteCommand | None:
        argv = [word for word in self._command.argv if word != "-pipe"]
        result, seen = ask(self._command._replace(argv=[*argv, "-###"]))
        # The driver's own warning would be lost.
        if result.status or "warning:" in result.text or len(commands := parts_of(result.text)) > 2:
            return None
        remote = shipping.for_pass(commands, self._recipe.key, {}, ask)
        if remote and remote.found:
            remote.found.update(seen)
        return remote
