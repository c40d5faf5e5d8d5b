"""Reads the tables in flag_rules/tables. A build that works needs none of them."""

from __future__ import annotations

import fnmatch
import functools
from collections.abc import Iterable

from crosstool_shim.config import locate
from crosstool_shim.util import files
from crosstool_shim.util.startup.hints import Any


@functools.cache
def read(name: str) -> Any:
    import yaml

    return yaml.safe_load(files.read(f"{locate.built_in_folder()}/tables/{name}.yaml"))


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
