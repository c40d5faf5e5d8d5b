"""Which generators a plan needs, and which of them would run."""

from __future__ import annotations

from collections.abc import Sequence

from crosstool_shim.config.context import Context
from crosstool_shim.config.generator import Generator, overlap
from crosstool_shim.driver.explanation.record import Record
from crosstool_shim.execution.generators.coordinator import Coordinator
from crosstool_shim.model.plan import Step


def of(plan: Sequence[Step], context: Context) -> list[Record]:
    coordinator = Coordinator(context, None)
    needed = [each for step in plan if step.possible_inputs for each in coordinator.needed_by(step.possible_inputs)]
    records: list[Record] = []
    stale: list[Generator] = []
    for generator in coordinator.in_order(needed):
        why = generator.why_stale()
        supplier = next((each for each in stale if overlap(each.outputs, generator.inputs)), None)
        because = "`for:` names this source" if generator.only_for else "the compile may read its output"
        records.append(
            {
                "output": generator.name,
                "source": generator.source,
                "argv": generator.command,
                "needed_because": because if generator in needed else "another generator reads its output",
                "would_run": bool(why or supplier),
                "why": why
                or (f"if the generator of {supplier.name} changes its input" if supplier else "it is up to date"),
            }
        )
        if why or supplier:
            stale.append(generator)
    return records
