"""What follows a step's failure: the change that was waiting for it, or else advice."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from crosstool_shim.config.rules import engine
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.config.rules.gate import Failure
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.plan import Repair, Step
from crosstool_shim.model.rules import Rule
from crosstool_shim.util.process import Result


class Repairs:
    def __init__(
        self, facts: Facts, rules: Sequence[Rule], job: Job, replan: Callable[[Sequence[Failure]], list[Step]]
    ) -> None:
        """For a job that has just been planned. `replan` plans it anew, once it is known to fail in those ways."""
        self._facts, self._rules, self._job, self._replan = facts, rules, job, replan
        self._trace = facts.gate.trace
        self._waiting, facts.gate.waiting = list(facts.gate.waiting.values()), {}
        self._rule_env = facts.rule_env

    def added_to(self, steps: Sequence[Step]) -> list[Step]:
        job = self._job
        prints = job.phase is Phase.PREPROCESS and not job.named_output
        by_rules = engine.waiting(self._rules, job, self._facts) if prints or self._trace.wanted else []
        self._trace.waiting += by_rules
        holds_output = prints and bool(by_rules or self._waiting)
        # A stream can't be read or written twice.
        streams = "-" in (job.output, *(source.value for source in job.sources))
        can_run_again = len(steps) == 1 and not streams and "-run" not in job.names and (holds_output or not prints)
        steps = [step._replace(advise=self._advice) for step in steps]
        if not can_run_again:
            return steps
        return [steps[0]._replace(repair=self._repair, holds_output=holds_output)]

    def _repair(self, result: Result) -> Repair | None:
        # Bazel refuses the headers that a finding may lead to, since the action has not declared them.
        is_sandboxed = self._facts.context.settings.has_sandbox_root
        return self._first_repair(result, [rule for rule in self._rules if not (rule.confirm and is_sandboxed)])

    def _advice(self, result: Result) -> list[str]:
        from crosstool_shim.config.rules import advice

        with self._trace.undone():
            repair = self._first_repair(result, self._rules)
        if repair:
            return [f"this command can't be run again. Change it as {repair.told}"]
        return advice.for_failure(self._facts.context.settings.advice, result, self._job, self._facts)

    def _first_repair(self, result: Result, rules: Sequence[Rule]) -> Repair | None:
        from crosstool_shim.config.rules import advice

        trace = self._trace
        self._facts.rule_env = self._rule_env
        for failures in advice.failures_in(result, rules, self._waiting, self._job, self._facts):
            with trace.undone() as noted:
                steps = self._replan(failures)
            if answers := [each for each in noted.changes if each.rule in dict(failures)]:
                # Planning anew has noted the earlier changes again.
                trace.changes += [each for each in noted.changes if each not in trace.changes]
                trace.verdicts += [each for each in noted.verdicts if each.fired and each.rule in dict(failures)]
                trace.waiting = [each for each in trace.waiting if each.rule not in dict(failures)]
                told = f"the rule {answers[0].rule} says: {', '.join(map(str, answers))}\n{answers[0].reason}"
                return Repair(steps, told)
        return None
