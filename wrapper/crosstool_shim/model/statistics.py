"""The outcomes that are counted, and the reasons for each."""

from __future__ import annotations

from crosstool_shim.util.startup.enums import StrEnum


class Outcome(StrEnum):
    """Of a step."""

    HIT = "hit"
    MISS = "miss"
    UNCACHED = "uncached"


class StageOutcome(StrEnum):
    RAN = "ran"
    REUSED = "reused"
    REMOTE = "remote"


class Statistic(StrEnum):
    """A counter's name, with its meaning for people."""

    meaning: str

    def __new__(cls, name: str, meaning: str = "") -> Statistic:
        member = str.__new__(cls, name)
        member.meaning = meaning
        return member

    def describe(self, detail: str = "") -> str:
        return f"{self.meaning}: {detail}" if detail else self.meaning


class Miss(Statistic):
    """Why a cacheable step missed."""

    FIRST_BUILD = "first_build", "the output had not been built before, or the cache was cleared"
    SOURCE = "source", "the source changed"
    HEADER = "header", "a header or another input changed"
    FILE_TIME = "file_time", "the object holds a file's modification time, which changed"
    NEW_FILE = "new_file", "a file appeared or vanished where one was looked for"
    FLAG = "flag", "the flags changed"
    VARIABLE = "variable", "a variable changed"
    TOOL = "tool", "a tool changed"
    MACHINE = "machine", "the CPU, the GPU or the date differs, and the compile depends on it"
    PATH = "path", "the object holds a path or an id, and this call's differs"
    TERMINAL = "terminal", "the stored warnings were for another terminal or locale"
    EVICTED = "evicted", "the result was evicted, or the cache was cleared"
    DAMAGED = "damaged", "the stored result was damaged"
    NOT_STORED = "not_stored", "the last result was not stored"
    UNCONFIRMED = "unconfirmed", "an older release's result could not be confirmed"
    RECACHE = "recache", "SHIM_RECACHE is set"


class Refusal(Statistic):
    """Why a step is not cached."""

    ONLY_GPU = "only_gpu", "it is plain C or C++, which cache.only_gpu leaves to another cache"
    CACHE_OFF = "cache_off", "the cache is turned off"
    PROBE = "probe", "it asks the compiler about itself"
    PREPROCESS = "preprocess", "it only preprocesses"
    CONFIGURE_PROBE = "configure_probe", "it is a build system's test of the compiler"
    BEHIND_NVCC = "behind_nvcc", "nvcc runs the shim as its host compiler, where it can't help. Put it in front of nvcc"
    LINK = "link", "it links"
    SEVERAL_SOURCES = "several_sources", "it has several sources"
    STANDARD_STREAM = "standard_stream", "it reads standard input or writes standard output"
    SPECIAL_FILE = "special_file", "an input or output is a device, a pipe or a symbolic link"
    NO_OUTPUT = "no_output", "its output is not one known file"
    LANGUAGE = "language", "the source is not C, C++, CUDA, HIP, SYCL, Fortran or assembly"
    UNKNOWN_COMPILER = "unknown_compiler", "the compiler did not show what it runs"
    WRAPPER = "wrapper", "it is a wrapper, which runs on every call. A compiler that it starts is cached by itself"
    RUNS_A_WRAPPER = "runs_a_wrapper", "the compiler starts a script or another wrapper, which may use anything"
    UNKNOWN_OPTION = "unknown_option", "it has an option that is newer than the shim"
    OTHER_LAUNCHER = "other_launcher", "another launcher stands between the shim and the compiler"
    REPORTS_ON_THE_RUN = "reports_on_the_run", "an option reports on the run itself"
    EXTRA_OUTPUTS = "extra_outputs", "an option writes files that the cache does not know"
    SIDE_EFFECT = "side_effect", "it changes a file that is not named after its output"
    HIDDEN_INPUTS = "hidden_inputs", "an option reads files that can't be listed"
    MODULES = "modules", "it makes a C++ module, or finds modules by itself"
    PROFILE_DATA = "profile_data", "it reads profile data that it finds by itself"
    SHELL_EXPANSION = "shell_expansion", "the compiler's shell would expand an argument"
    DEPENDENCY_VARIABLE = "dependency_variable", "DEPENDENCIES_OUTPUT or the like is set"
    TIME_MACRO = "time_macro", "it uses __TIME__, __TIMESTAMP__ or the clock"
    UNCONFIRMED = "unconfirmed", "an older release's result could not be confirmed"
    NO_OBSERVER = "no_observer", "the observer could not be built or started"
    ESCAPED = "escaped", "a process escaped the observer"
    NOT_A_FILE = "not_a_file", "it used a socket, a device or a compile server"
    INPUT_CHANGED = "input_changed", "an input changed during the compile"
    INPUT_MISSING = "input_missing", "an input can't be read"
    SCAN_FAILED = "scan_failed", "a dry run or a preprocessor run failed"
    TOO_MUCH_OUTPUT = "too_much_output", "it printed more than 16 MiB"
    COMPILE_FAILED = "compile_failed", "the compile failed"
    CACHE_UNWRITABLE = "cache_unwritable", "the cache can't be written"
    INTERNAL_ERROR = "internal_error", "the shim met a fault of its own"


class Unsplit(Statistic):
    """Why a compile that missed did not run as its stages."""

    UNKNOWN_LINE = "unknown_line", "a line of the driver's dry run was not understood"
    UNKNOWN_FATBIN = "unknown_fatbin", "the device code does not enter the object in the known way"
    OPTION = "option", "an option or the source needs the driver's own way"
    EXPORTED_ID = "exported_id", "the object exports its unit's id, where that was not foreseen"
    NO_PROC = "no_proc", "/proc/self/fd can't be used"
    STAGE_FAILED = "stage_failed", "a stage failed, and the plain command was left to say why"
    CHECK_FAILED = "check_failed", "the result differed from the plain compiler's"
    INTERNAL_ERROR = "internal_error", "the shim met a fault of its own"


class Cold(Statistic):
    """Why a stage parsed its headers, although a warm compiler was worth having."""

    UNTESTED = "untested", "warm compilers have not been shown to be exact for this toolkit"
    SANDBOX = "sandbox", "a parked process would end with this one compile, or a tracer would wait for it"
    NO_ROOM = "no_room", "there is no room for another warm compiler"
    NOT_PARKED = "not_parked", "the tool could not be parked"
    STALE = "stale", "something that a warm compiler had read has changed"
    DOUBT = "doubt", "a warm result was thrown away to be safe"
    CRASHED = "crashed", "a warm compiler crashed, or could not be reached"


class Trouble(Statistic):
    """What went wrong without failing the build."""

    DAMAGED_FILE = "damaged_file", "a file of the local cache was damaged"
    REMOTE_DOWN = "remote_down", "a server could not be reached"
    REMOTE_TIMEOUT = "remote_timeout", "a server did not answer in time"
    REMOTE_SLOW = "remote_slow", "a server was too slow to be worth asking"
    REMOTE_PAUSED = "remote_paused", "a server was left alone after earlier trouble"
    REMOTE_REFUSED = "remote_refused", "a server refused our credentials, or to be written to"
    REMOTE_TLS = "remote_tls", "a server's certificate could not be verified, or it does not speak TLS"
    REMOTE_FULL = "remote_full", "a server was full, or a file was too large for it"
    REMOTE_DAMAGED = "remote_damaged", "a server sent damaged data, which was not used"
    REMOTE_QUEUED = "remote_queued", "no worker took a stage in time"
    REMOTE_UNFIT = "remote_unfit", "a server or its workers can't do what is needed"
    REMOTE_NOT_INSTALLED = "remote_not_installed", "the back end for a server is not installed"
    REMOTE_ERROR = "remote_error", "a server answered with an error"
    INTERNAL_ERROR = "internal_error", "the shim met a fault of its own"


def meaning_of(name: str) -> str:
    """For a name that was read from the counters or the journal, which another release may have written."""
    return next(
        (each.meaning for group in (Miss, Refusal, Unsplit, Cold, Trouble) for each in group if each == name), name
    )


class Uncacheable(Exception):
    """A step can't be keyed soundly."""

    def __init__(self, reason: Refusal, detail: str = "") -> None:
        super().__init__(reason.value, detail)
        self.reason = reason
        self.detail = detail

    def describe(self) -> str:
        return self.reason.describe(self.detail)


class Unsplittable(Exception):
    """A compile can't be run as its stages."""

    def __init__(self, reason: Unsplit) -> None:
        super().__init__(reason.value)
        self.reason = reason


class RunsCold(Exception):
    """A stage must run without a warm compiler."""

    def __init__(self, reason: Cold) -> None:
        super().__init__(reason.value)
        self.reason = reason


class RemoteTrouble(Exception):
    """A server failed or was too slow."""

    def __init__(self, reason: Trouble, detail: str) -> None:
        super().__init__(reason.value, detail)
        self.reason = reason
        self.detail = detail
