"""The kinds of thing that a step can turn out to depend on. Each pairs with a subject."""

FILE = "file"  # a path: its content
TOOL = "tool"  # likewise, for a part of the toolchain
EXISTS = "exists"  # a path: whether anything is there
LEADS = "leads"  # a path: where its symbolic links lead
LISTING = "listing"  # a folder: the names in it
PROGRAM = "program"  # a name: where PATH leads
LIBRARY = "library"  # a name: where LD_LIBRARY_PATH leads
VARIABLE = "variable"  # a name: its value
PLACE = "place"  # <root>, <build> or CWD: its path, which the outputs hold
IDENTITY = "identity"  # a path, or OUTPUT: where it lies relative to the root
CPU = "cpu"
DATE = "date"
TERMINAL = "terminal"  # all that shapes a diagnostic
PREPROCESSED = "preprocessed"

CWD = "<cwd>"
OUTPUT = "<output>"
