"""The settings in force."""

from __future__ import annotations

import re
from typing import Any

from crosstool_shim.rules.model import Advice, Rule
from crosstool_shim.system.interface import System
from crosstool_shim.tuples import NamedTuple

PROGRAM, PATH, SWITCH, SIZE, SECONDS, COUNT = "program", "path", "switch", "size", "seconds", "count"
MODE, STANDARD, CUDA_ARCHS, HIP_ARCHS = "mode", "standard", "cuda archs", "hip archs"
CACHE_ADDRESS, EXECUTOR_ADDRESS, SECRET, PAIRS = "cache address", "executor address", "secret", "pairs"
MAY_HOLD_A_SECRET = (CACHE_ADDRESS, EXECUTOR_ADDRESS, SECRET)
TIME_OUT, NAME = "seconds above zero", "name"
BUILT_IN, WRAPPER = "built in", "the wrapper"


class Key(NamedTuple):
    kind: str
    variable: str
    default: Any
    meaning: str


KEYS = {
    "root": Key(PATH, "SHIM_ROOT", "", "the project's root"),
    "project": Key(NAME, "SHIM_PROJECT", "", "a name that no other project has, for the ids that objects export"),
    "toolchain.host_compiler": Key(PROGRAM, "SHIM_HOST_COMPILER", "", "pins the host compiler"),
    "toolchain.nvcc": Key(PROGRAM, "SHIM_NVCC", "", "the CUDA compiler"),
    "toolchain.hipcc": Key(PROGRAM, "SHIM_HIPCC", "", "the HIP compiler"),
    "toolchain.sycl": Key(PROGRAM, "SHIM_SYCL", "", "the SYCL compiler"),
    "toolchain.cuda_archs": Key(CUDA_ARCHS, "SHIM_CUDA_ARCHS", "", "used when a command names none"),
    "toolchain.hip_archs": Key(HIP_ARCHS, "SHIM_HIP_ARCHS", "", "used when a command names none"),
    **{f"standards.{name}": Key(STANDARD, "", "", "overrides -std") for name in ("c", "c++", "cuda", "hip", "sycl")},
    "cache.enabled": Key(SWITCH, "", True, "whether compiles are cached"),
    "cache.dir": Key(PATH, "SHIM_CACHE_DIR", "", "the cache's folder"),
    "cache.max_size": Key(SIZE, "SHIM_CACHE_MAX_SIZE", 10 << 30, "the cache's size limit"),
    "cache.shared": Key(SWITCH, "SHIM_CACHE_SHARED", False, "lets the folder's group use the cache"),
    "cache.map_paths": Key(SWITCH, "SHIM_MAP_PATHS", False, "keeps the root's path out of objects"),
    "stages": Key(MODE, "SHIM_STAGES", "on", "whether a compile that missed is split: on, off or check"),
    "jobs": Key(COUNT, "SHIM_JOBS", 0, "how many stages all shim processes may run at once; 0 is one for each core"),
    "max_memory": Key(SIZE, "SHIM_MAX_MEMORY", 0, "how much memory those stages may take; 0 is what is free"),
    "remote.cache": Key(CACHE_ADDRESS, "SHIM_REMOTE_CACHE", "", "the shared cache: a URL, a folder, or off"),
    "remote.executor": Key(EXECUTOR_ADDRESS, "SHIM_REMOTE_EXECUTOR", "", "the farm: a grpc(s):// URL, or off"),
    "remote.read_only": Key(SWITCH, "SHIM_REMOTE_READ_ONLY", False, "keeps results out of the shared cache"),
    "remote.timeout": Key(TIME_OUT, "SHIM_REMOTE_TIMEOUT", 3, "how long a server may keep a compile waiting"),
    "remote.stage_timeout": Key(TIME_OUT, "SHIM_REMOTE_STAGE_TIMEOUT", 600, "how long a stage may be on the farm"),
    "remote.platform": Key(PAIRS, "SHIM_REMOTE_PLATFORM", "", "the properties that choose a worker"),
    "remote.token": Key(SECRET, "SHIM_REMOTE_TOKEN", "", "a bearer token, or Redis's password"),
    "remote.ca_file": Key(PATH, "SHIM_REMOTE_CA_FILE", "", "the authorities that TLS trusts"),
    "remote.client_cert": Key(PATH, "SHIM_REMOTE_CLIENT_CERT", "", "our certificate and its key, in one PEM file"),
    "locks.dir": Key(PATH, "SHIM_LOCK_DIR", "", "where compiles and generators meet"),
    "locks.timeout": Key(SECONDS, "SHIM_LOCK_TIMEOUT", 1800, "how long one may wait for another"),
    "log": Key(PATH, "SHIM_LOG", "", "a file that gets each call's explanation"),
}


class Value(NamedTuple):
    value: Any
    origin: str  # file:line, a variable's name, or BUILT_IN


class Settings:
    def __init__(self, system: System) -> None:
        #: What they were read through. All that is decided from them reads through it too.
        self.system = system
        self.values = {name: Value(key.default, BUILT_IN) for name, key in KEYS.items()}
        self.files: list[str] = []
        #: What the user's own file, a wrapper and the variables give, weakest first, even where a project overrides it.
        self.personal: list[tuple[str, Value]] = []
        #: Whether some of the files are copies inside a wrapper.
        self.frozen = False
        #: Whether the root is a sandbox's, whose path is new for each action.
        self.has_passing_root = False
        self.rules: list[Rule] = []
        #: Those of `rules` that are not built in, and where a file turns a rule on or off.
        self.own_rules: list[Rule] = []
        self.switches: list[str] = []
        self.advice: list[Advice] = []
        #: The fields of each `generator.Generator`, whose module a compile that needs none never imports.
        self.generators: list[dict[str, Any]] = []

    def text(self, name: str) -> str:
        return str(self.values[name].value)

    def switch(self, name: str) -> bool:
        return bool(self.values[name].value)

    def number(self, name: str) -> int:
        return int(self.values[name].value)

    def origin(self, name: str) -> str:
        return self.values[name].origin


def parse_switch(text: str) -> bool:
    """Raises ValueError with a message for the user."""
    folded = text.strip().lower()
    if folded not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"'{text}' is neither true nor false")
    return folded in ("true", "yes", "on", "1")


def parse_size(text: str) -> int:
    """Raises ValueError with a message for the user."""
    found = re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", text.lower())
    size = int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")) if found else 0
    if size < 1000:
        raise ValueError(f"'{text}' is not a usable size. Write a number and a unit, such as 500MB or 20GiB")
    return size
