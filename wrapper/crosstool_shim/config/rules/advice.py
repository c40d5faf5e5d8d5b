"""After a failure: the rule that repairs it, or what to tell the user."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from crosstool_shim.config.rules import conditions, placeholders
from crosstool_shim.config.rules.conditions import Situation
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.config.rules.gate import Failure
from crosstool_shim.model.changes import Declared
from crosstool_shim.model.job import Job
from crosstool_shim.model.rules import Advice, Rule
from crosstool_shim.util.process import Result, without_colour

MAX_PIECES = 3
#: A cause stands near the start or the end, and a template error can run to megabytes.
SEARCHED_BYTES = 1 << 17


def for_failure(advice: Iterable[Advice], result: Result, job: Job, facts: Facts) -> list[str]:
    text = _searchable(result)
    pieces: list[str] = []
    for entry in advice:
        if len(pieces) == MAX_PIECES or (pieces and entry.last_resort):
            continue
        if (found := re.search(entry.error, text)) and (situation := _confirmed(entry, text, job, facts)):
            folder = entry.source.rpartition("/")[0]
            said = placeholders.fill(entry.say, situation, folder, found).strip()
            if entry.fix:
                flags = placeholders.fill_words(entry.fix, situation, folder, found)
                said = facts.trial(job, text, [each for word in flags for each in word.split(", ")]).verdict(said)
            pieces += [said] if said else []
    return pieces


def failures_in(
    result: Result, rules: Iterable[Rule], waiting: Iterable[Declared], job: Job, facts: Facts
) -> Iterator[list[Failure]]:
    """Each way in which a change may answer these messages: the back end's together, and then one rule at a time."""
    text = _searchable(result)
    if own := [(change.id, "") for change in waiting if re.search(change.error, text)]:
        yield own
    for rule in (rule for rule in rules if rule.enabled and rule.error and re.search(rule.error, text)):
        situation = _confirmed(rule, text, job, facts)
        if situation and (rule.id, situation.finding) not in facts.gate.failures:
            yield [(rule.id, situation.finding)]


def _confirmed(entry: Advice | Rule, text: str, job: Job, facts: Facts) -> Situation | None:
    situation = Situation(job, facts)
    if conditions.first_unmet(entry.when, situation):
        return None
    situation.finding = entry.confirm and facts.finding(entry.confirm, job, text)
    return situation if situation.finding or not entry.confirm else None


def _searchable(result: Result) -> str:
    text = result.text
    if len(text) > 2 * SEARCHED_BYTES:
        text = text[:SEARCHED_BYTES] + "\n" + text[-SEARCHED_BYTES:]
    text = without_colour(text).translate({0x2018: "'", 0x2019: "'"})
    return text + (f"\n[signal {-result.status}]" if result.status < 0 else f"\n[exit {result.status}]")
