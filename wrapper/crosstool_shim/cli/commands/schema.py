"""`shim schema`: a JSON Schema of shim.yaml, for editors."""

from __future__ import annotations

from argparse import Namespace

from crosstool_shim.cli import output
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import schema


def run(_: Namespace) -> int:
    output.print_json(schema.json_schema(VOCABULARY))
    return 0
