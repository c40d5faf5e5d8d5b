"""The kinds of thing that a step can turn out to depend on. Each pairs with a subject."""

FILE = "file"  # a path: its content
TOOL = "tool"  # likewise, for a program or a library
UNLINKED = "unlinked"  # likewise, for a file that is no symbolic link, where a tool would have resolved one
TYPE = "type"  # a path: whether a folder, a program, another file or nothing is there
EXISTS = "exists"  # a path: whether anything is there
MODIFIED = "modified"  # a path: its mtime
LINK = "link"  # a path: its text, if it is a symbolic link
LEADS = "leads"  # a path: where its symbolic links lead
ALIASES = "aliases"  # paths, each ended by a NUL: which of them are one file
LISTING = "listing"  # a folder: the names in it
MATCHES = "matches"  # a folder, a slash and a regular expression: the names in it that match
PROGRAM = "program"  # a name: where PATH leads
LIBRARY = "library"  # a name: where LD_LIBRARY_PATH leads
VARIABLE = "variable"  # a name: its value
PLACE = "place"  # <root>, <build> or CWD: its path, which the outputs hold
POSITION = "position"  # where the working folder lies in the checkout
IDENTITY = "identity"  # a path, or OUTPUT: where it lies relative to the root
NAME = "name"  # OUTPUT or TARGET: how the command spells it
UNIT = "unit"  # what tells this translation unit from every other, in any project
CPU = "cpu"
GPU = "gpu"  # the path of CUDA's query tool, or nothing
HOST = "host"  # the machine's name and release, and the user
DATE = "date"
TERMINAL = "terminal"  # all that shapes a diagnostic

CONTENTS = (FILE, TOOL, UNLINKED)
ON_FILES = (*CONTENTS, TYPE, EXISTS, MODIFIED, LINK, LEADS, LISTING, MATCHES)

CWD = "<cwd>"
OUTPUT = "<output>"
TARGET = "<target>"  # of the depfile

#: In an entry's `missing`: the whole search folder was, and may exist as long as it has none of the entry's `names`.
ANY_NAME = ""
