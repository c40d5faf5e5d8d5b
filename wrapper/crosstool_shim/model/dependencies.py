"""The kinds of thing that a step can turn out to depend on."""

from __future__ import annotations

from crosstool_shim.util.startup.enums import StrEnum


class Dependency(StrEnum):
    """Each goes with a subject. The comments give the subject, and then what must stay the same."""

    FILE = "file"  # a path: its content
    TOOL = "tool"  # likewise, for a program or a library
    UNLINKED = "unlinked"  # likewise, for a file that is no symbolic link, where a tool would have resolved one
    INCLUDER = "includer"  # likewise, with the absolute paths that it includes made portable
    RELOCATED = "relocated"  # likewise, for a toolchain's file into which an installer wrote its environment's path
    TYPE = "type"  # a path: whether a folder, a program, another file or nothing is there
    EXISTS = "exists"  # a path: whether anything is there
    MODIFIED = "modified"  # a path: its mtime
    LINK = "link"  # a path: its text, if it is a symbolic link
    REAL_PATH = "leads"  # a path: where its symbolic links lead
    ALIASES = "aliases"  # paths, each ended by a NUL: which of them are one file
    LISTING = "listing"  # a folder: the names in it
    MATCHES = "matches"  # a folder, a slash and a regular expression: the names in it that match
    PROGRAM = "program"  # a name: where PATH leads
    LIBRARY = "library"  # a name: where LD_LIBRARY_PATH leads
    VARIABLE = "variable"  # a name: its value
    BASE_DIR = "place"  # a base directory's placeholder, or CWD: its path, which the outputs hold
    UNMAPPED_DIR = "unmapped"  # likewise, where `cache.map_paths` would have kept the path out
    RELATIVE_CWD = "position"  # none: where the working folder lies in the checkout
    PROJECT_PATH = "identity"  # a path, or OUTPUT: where it lies relative to the root
    NAME = "name"  # OUTPUT or TARGET: how the command spells it
    UNIT = "unit"  # none: what tells this translation unit from every other, in any project
    CPU = "cpu"  # none: its model and features
    GPU = "gpu"  # the path of CUDA's query tool, or none: the GPUs' architectures
    DATE = "date"  # none: the local date
    TERMINAL = "terminal"  # none: the width, colours and locale of diagnostics


CONTENTS = (Dependency.FILE, Dependency.TOOL, Dependency.UNLINKED)
ON_FILES = (
    *CONTENTS,
    Dependency.INCLUDER,
    Dependency.RELOCATED,
    Dependency.TYPE,
    Dependency.EXISTS,
    Dependency.MODIFIED,
    Dependency.LINK,
    Dependency.REAL_PATH,
    Dependency.LISTING,
    Dependency.MATCHES,
)
CWD = "<cwd>"
OUTPUT = "<output>"
TARGET = "<target>"  # of the depfile
#: In an entry's `missing`: the whole search folder was, and may exist as long as it has none of the entry's `names`.
ANY_NAME = ""
#: The value of a file or a variable that is not there.
ABSENT = "absent"
