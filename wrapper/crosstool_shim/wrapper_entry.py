"""What the Python wrappers of earlier releases run."""

from __future__ import annotations

import json
import sys

from crosstool_shim import entry
from crosstool_shim.model.preset import Preset
from crosstool_shim.util.startup.hints import NoReturn


def main(preset: str, name: str = "shim-cc") -> NoReturn:
    entry.main(name, sys.argv[1:], Preset(**json.loads(preset)))
