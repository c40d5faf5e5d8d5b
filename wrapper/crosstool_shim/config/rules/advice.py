"""What to tell someone whose compile failed in a known way."""

from __future__ import annotations

import re
from collections.abc import Iterable

from crosstool_shim.config.rules import conditions, placeholders
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.model.job import Job
from crosstool_shim.model.rules import Advice
from crosstool_shim.util.process import Result

MAX_PIECES = 3
#: A cause stands near the start or the end, and a template error can run to megabytes.
SEARCHED_BYTES = 1 << 17


def for_failure(advice: Iterable[Advice], result: Result, job: Job, facts: Facts) -> list[str]:
    text = result.text
    if len(text) > 2 * SEARCHED_BYTES:
        text = text[:SEARCHED_BYTES] + "\n" + text[-SEARCHED_BYTES:]
    text = re.sub(r"\x1b\[[0-9;]*[mK]", "", text).translate({0x2018: "'", 0x2019: "'"})
    text += f"\n[signal {-result.status}]" if result.status < 0 else f"\n[exit {result.status}]"
    situation = conditions.Situation(job, facts)
    pieces = []
    for entry in advice:
        found = re.search(entry.error, text)
        if found and not conditions.first_unmet(entry.when, situation):
            pieces.append(placeholders.fill(entry.say, situation, entry.source.rpartition("/")[0], found).strip())
    return pieces[:MAX_PIECES]
