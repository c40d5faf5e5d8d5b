"""The settings for this process, with rules for the compilers that the shim knows."""

from __future__ import annotations

import functools

from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import load

load_settings = functools.partial(load.load, VOCABULARY)
