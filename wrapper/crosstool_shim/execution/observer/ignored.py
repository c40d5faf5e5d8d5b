"""What a tool may read without its becoming a dependency. docs/observer.md is made from this table."""

from __future__ import annotations

import functools
import re

from crosstool_shim.util.startup.enums import StrEnum
from crosstool_shim.util.startup.tuples import NamedTuple


class Subject(StrEnum):
    PATH = "path"
    LOADER = "loader"
    VARIABLE = "variable"
    LISTING = "listing"
    CALENDAR = "calendar"
    PROGRAM = "program"


NO_NAME = "(?!)"
#: Stands for that folder, wherever it is.
TMPDIR = "TMPDIR"


class Row(NamedTuple):
    kind: Subject
    pattern: str  # for the whole path or name
    reason: str
    program: str = ".*"  # for the name of the program that reads it
    kept: str = ""  # for the names of a listing that still count


_MESSAGES = "Shapes only messages. An entry that has any is tied to the terminal and the locale."

ROWS = (
    Row(Subject.PATH, r"/etc/ld\.so\.(cache|preload)", "Every library that was loaded is a dependency by its content."),
    Row(Subject.LOADER, r".*", "Its search is out of sight. Instead, each library must stay absent from the run path."),
    Row(Subject.PATH, r"/dev/(null|zero)", "Always the same."),
    Row(
        Subject.PATH,
        r"/dev/u?random",
        "Seeds hash tables and temporary names. Any result is one that the tool could give.",
    ),
    Row(
        Subject.PATH,
        r"/dev/tty|/dev/stdout|/dev/stderr",
        "A shell opens the terminal when it starts. Messages are stored.",
    ),
    Row(
        Subject.PATH,
        r"/(dev|proc/self)/fd(/\d+)?",
        "A descriptor that the tool opened itself. One from the caller, such as standard input, is not cached.",
    ),
    Row(Subject.PATH, r"/(dev|proc|proc/self|proc/\d+)/?|/proc/(self|\d+)/exe", "The program itself is a condition."),
    Row(Subject.PATH, r"/proc/(self|\d+)/environ", "Intel's runtime copies it. The whole environment is never keyed."),
    Row(
        Subject.PATH,
        r"/proc/((self|\d+)/(maps|stat[mu]?s?|auxv|cmdline|cgroup|mount(s|info))|meminfo|stat|filesystems|mounts"
        r"|sys/(vm|kernel)/(overcommit_memory|ngroups_max|cap_last_cap)|sys/crypto/fips_enabled)"
        r"|/sys/(devices/system/(cpu|node)|fs/(cgroup|selinux)|kernel/mm)(/.*)?|/etc/selinux/config",
        "Sizes thread pools and allocators, or tells of the process itself.",
    ),
    Row(Subject.PATH, r"/proc/cpuinfo", "The entry is tied to the CPU's model and features, without its speed."),
    Row(
        Subject.PATH,
        r".*/(share|lib|lib64)/locale(-langpack)?(/.*)?|.*/gconv/[^/]+(/.*\.conf)?|.*/\.?terminfo(/.*)?",
        _MESSAGES,
    ),
    Row(
        Subject.PATH, r"/etc/localtime|/usr/share/zoneinfo/.*", "An entry that uses the date is tied to the local date."
    ),
    Row(
        Subject.PATH,
        r"/etc/(nsswitch\.conf|passwd|group)|(/var)?/run/nscd/socket",
        "A shell looks its user up, for which libc also checks that `/` is the same folder as before.",
    ),
    Row(Subject.LISTING, r"/opt/?", "clang looks for the newest ROCm there.", kept=r"rocm.*"),
    Row(
        Subject.LISTING,
        TMPDIR,
        "They list it to remove their own files.",
        r"nvcc|ptxas|nvlink|fatbinary|cicc",
        kept=NO_NAME,
    ),
    Row(Subject.VARIABLE, r"PATH", "Each program that was searched for must still be found in the same place."),
    Row(
        Subject.VARIABLE, r"LD_LIBRARY_PATH", "Each library that was loaded must still be found with the same content."
    ),
    Row(
        Subject.VARIABLE,
        r"TMPDIR|TMP|TEMP|TEMPDIR",
        "Files that a tool makes and removes there are neither inputs nor outputs.",
    ),
    Row(Subject.VARIABLE, r"PWD", "The outputs are searched for the working folder, and -g puts it in the key."),
    Row(
        Subject.VARIABLE,
        r"MAKEFLAGS|MFLAGS|MAKELEVEL|MAKE_TERM(OUT|ERR)",
        "Tools look for make's jobserver. Its named pipe is passed over too.",
    ),
    Row(Subject.VARIABLE, r"_|OLDPWD|SHLVL|RANDOM", "Shells keep these for themselves."),
    Row(
        Subject.VARIABLE,
        r"LANG|LANGUAGE|LC_\w+|NLSPATH|TERM|TERMINFO(_DIRS)?|COLORTERM|COLUMNS|LINES|NO_?COLOR|(GCC|TERM)_(COLORS|URLS)"
        r"|GCC_EXTRA_DIAGNOSTIC_OUTPUT",
        _MESSAGES,
    ),
    Row(
        Subject.VARIABLE,
        r"SHIM_(?!HOST_COMPILER|NVCC|HIPCC|SYCL|\w+_ARCHS)\w+|LD_PRELOAD|CCACHE_DISABLE",
        "The shim sets these, or a shim behind a tool reads them. The caller's LD_PRELOAD is in the key.",
    ),
    Row(
        Subject.CALENDAR,
        r".*",
        "They work out __DATE__ at every start, and get text that has been preprocessed.",
        r"cudafe\+\+|cicc",
    ),
    Row(
        Subject.PROGRAM,
        r"__nvcc_device_query|rocm_agent_enumerator|rocminfo|lspci|(amdgpu|nvptx|offload)-arch(-\d+)?",
        "They ask the driver for `native`. The entry is tied to the GPUs' architectures, and not to what they open.",
    ),
)


@functools.cache
def matcher(kind: Subject, program: str = "") -> re.Pattern[str]:
    patterns = [row.pattern for row in ROWS if row.kind == kind and re.fullmatch(row.program, program)]
    return re.compile("|".join(f"(?:{each})" for each in patterns) or NO_NAME)


def is_ignored(kind: Subject, subject: str, program: str = "") -> bool:
    return bool(matcher(kind, program).fullmatch(subject))


def kept_of_listing(folder: str, program: str) -> str:
    """A pattern for the names that count. Empty if all do."""
    rows = (row for row in ROWS if row.kind == Subject.LISTING)
    return next(
        (row.kept for row in rows if re.fullmatch(row.pattern, folder) and re.fullmatch(row.program, program)), ""
    )
