"""The tools behind a stage, as a part of its key."""

from __future__ import annotations

import os

from crosstool_shim import conditions
from crosstool_shim.cache.observer import Observer
from crosstool_shim.context import Context
from crosstool_shim.discovery import tools
from crosstool_shim.discovery.evidence import Evidence
from crosstool_shim.pipeline import FOLDER
from crosstool_shim.plan import Discovery
from crosstool_shim.system import files


def digest(evidence: Evidence, outputs: list[str], context: Context) -> str:
    """Of the programs of `evidence.commands`, their libraries, and the files that those name."""
    found = Discovery()
    scripts = tools.add_programs(found, evidence, [], context.memo)
    found.add(conditions.FILE, *tools.named_inputs(evidence, set(map(os.path.abspath, outputs))))
    if "=native" in scripts + evidence.listing or any("=native" in word for argv in evidence.commands for word in argv):
        found.add(conditions.CPU, "")
    observer = Observer(context.places, context.memo, "", str)
    lasting = ((kind, context.places.portable(subject)) for kind, subject in found.conditions)
    temporary = (FOLDER, context.places.portable(context.scratch.folder))
    return files.digest_text(
        *(
            f"{kind} {subject} {observer.value(kind, subject)}"
            for kind, subject in lasting
            if not subject.startswith(temporary)
        )
    )
