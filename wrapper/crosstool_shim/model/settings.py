"""Each setting, and the values that apply to one call."""

from __future__ import annotations

import re

from crosstool_shim.model.rules import Advice, Rule
from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.system import System


class ValueType(StrEnum):
    PROGRAM = "program"
    PATH = "path"
    NAME = "name"
    SWITCH = "switch"
    MODE = "mode"
    AUTOMATIC = "automatic"
    SIZE = "size"
    COUNT = "count"
    SECONDS = "seconds"
    TIME_OUT = "seconds above zero"
    STANDARD = "standard"
    CUDA_ARCHS = "cuda_archs"
    HIP_ARCHS = "hip_archs"
    GPUS = "gpus"
    CACHE_ADDRESS = "cache_address"
    EXECUTOR_ADDRESS = "executor_address"
    SECRET = "secret"
    PAIRS = "pairs"
    HEADERS = "headers"


#: The value that each of these has beside on and off.
THIRD_VALUES = {ValueType.MODE: "check", ValueType.AUTOMATIC: "auto"}
MAY_HOLD_A_SECRET = (ValueType.CACHE_ADDRESS, ValueType.EXECUTOR_ADDRESS, ValueType.SECRET, ValueType.HEADERS)
BUILT_IN, WRAPPER = "built in", "the wrapper"


class Setting(NamedTuple):
    kind: ValueType
    variable: str
    default: Any
    meaning: str


KEYS = {
    "root": Setting(ValueType.PATH, "SHIM_ROOT", "", "the project's root"),
    "project": Setting(
        ValueType.NAME, "SHIM_PROJECT", "", "a name that no other project has, for the ids that objects export"
    ),
    "toolchain.host_compiler": Setting(ValueType.PROGRAM, "SHIM_HOST_COMPILER", "", "pins the host compiler"),
    "toolchain.nvcc": Setting(ValueType.PROGRAM, "SHIM_NVCC", "", "the CUDA compiler"),
    "toolchain.hipcc": Setting(ValueType.PROGRAM, "SHIM_HIPCC", "", "the HIP compiler"),
    "toolchain.sycl": Setting(ValueType.PROGRAM, "SHIM_SYCL", "", "the SYCL compiler"),
    "toolchain.cuda_archs": Setting(ValueType.CUDA_ARCHS, "SHIM_CUDA_ARCHS", "", "used when a command names none"),
    "toolchain.hip_archs": Setting(ValueType.HIP_ARCHS, "SHIM_HIP_ARCHS", "", "used when a command names none"),
    "toolchain.only_archs": Setting(
        ValueType.GPUS, "SHIM_ONLY_ARCHS", "", "of a command's architectures, only those for these GPUs are built"
    ),
    **{
        f"standards.{name}": Setting(ValueType.STANDARD, "", "", "overrides -std")
        for name in ("c", "c++", "cuda", "hip", "sycl")
    },
    "cache.enabled": Setting(ValueType.SWITCH, "", True, "whether compiles are cached"),
    "cache.dir": Setting(ValueType.PATH, "SHIM_CACHE_DIR", "", "the cache's folder"),
    "cache.max_size": Setting(ValueType.SIZE, "SHIM_CACHE_MAX_SIZE", 10 << 30, "the cache's size limit"),
    "cache.shared": Setting(ValueType.SWITCH, "SHIM_CACHE_SHARED", False, "lets the folder's group use the cache"),
    "cache.only_gpu": Setting(
        ValueType.SWITCH, "SHIM_CACHE_ONLY_GPU", False, "leaves plain C and C++ to another cache, such as Bazel's"
    ),
    "cache.map_paths": Setting(ValueType.SWITCH, "SHIM_MAP_PATHS", False, "keeps the root's path out of objects"),
    "stages": Setting(ValueType.MODE, "SHIM_STAGES", "on", "whether a compile that missed is split: on, off or check"),
    "reuse_kernels": Setting(
        ValueType.AUTOMATIC, "SHIM_REUSE_KERNELS", "auto", "when unchanged kernels skip the optimiser: auto, on or off"
    ),
    "jobs": Setting(
        ValueType.COUNT, "SHIM_JOBS", 0, "how many stages all shim processes may run at once; 0 is one for each core"
    ),
    "max_memory": Setting(
        ValueType.SIZE, "SHIM_MAX_MEMORY", 0, "how much memory those stages may take; 0 is what is free"
    ),
    "fork_server": Setting(
        ValueType.SWITCH,
        "SHIM_FORK_SERVER",
        True,
        "whether `shim run` forks one Python for its calls, to start quickly",
    ),
    "warm": Setting(ValueType.AUTOMATIC, "SHIM_WARM", "auto", "when compilers are kept warm: auto, on or off"),
    "max_warm_memory": Setting(
        ValueType.SIZE, "SHIM_MAX_WARM_MEMORY", 0, "how much warm compilers may take; 0 is a third of what is free"
    ),
    "remote.cache": Setting(
        ValueType.CACHE_ADDRESS, "SHIM_REMOTE_CACHE", "", "the shared cache: a URL, a folder, or off"
    ),
    "remote.executor": Setting(
        ValueType.EXECUTOR_ADDRESS, "SHIM_REMOTE_EXECUTOR", "", "the farm: a grpc(s):// URL, or off"
    ),
    "remote.read_only": Setting(
        ValueType.SWITCH, "SHIM_REMOTE_READ_ONLY", False, "keeps results out of the shared cache"
    ),
    "remote.timeout": Setting(
        ValueType.TIME_OUT, "SHIM_REMOTE_TIMEOUT", 3, "how long a server may keep a compile waiting"
    ),
    "remote.stage_timeout": Setting(
        ValueType.TIME_OUT, "SHIM_REMOTE_STAGE_TIMEOUT", 600, "how long a stage may be on the farm"
    ),
    "remote.jobs": Setting(
        ValueType.COUNT, "SHIM_REMOTE_JOBS", 128, "how many stages may be on the farm at once; 0 is any number"
    ),
    "remote.platform": Setting(ValueType.PAIRS, "SHIM_REMOTE_PLATFORM", "", "the properties that choose a worker"),
    "remote.token": Setting(ValueType.SECRET, "SHIM_REMOTE_TOKEN", "", "a bearer token, or Redis's password"),
    "remote.headers": Setting(ValueType.HEADERS, "SHIM_REMOTE_HEADERS", "", "more headers for HTTP and gRPC requests"),
    "remote.ca_file": Setting(ValueType.PATH, "SHIM_REMOTE_CA_FILE", "", "the authorities that TLS trusts"),
    "remote.client_cert": Setting(
        ValueType.PATH, "SHIM_REMOTE_CLIENT_CERT", "", "our certificate and its key, in one PEM file"
    ),
    "locks.dir": Setting(ValueType.PATH, "SHIM_LOCK_DIR", "", "where compiles and generators meet"),
    "locks.timeout": Setting(ValueType.SECONDS, "SHIM_LOCK_TIMEOUT", 1800, "how long one may wait for another"),
    "log": Setting(ValueType.PATH, "SHIM_LOG", "", "a file that gets each call's explanation"),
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
        self.has_sandbox_root = False
        #: A second name for the working folder, which `source:` patterns are tried on too.
        self.working_folder_alias = ""
        self.rules: list[Rule] = []
        #: Those of `rules` that are not built in, and where a file turns a rule on or off.
        self.own_rules: list[Rule] = []
        self.switches: list[str] = []
        #: The built-in changes that are turned off, and those that are to come at once.
        self.disabled: set[str] = set()
        self.enabled: set[str] = set()
        self.advice: list[Advice] = []
        self.has_own_advice = False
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
