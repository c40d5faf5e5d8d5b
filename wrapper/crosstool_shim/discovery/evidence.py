"""What a compiler said about one compile, in a form that is the same for every compiler."""

from __future__ import annotations

import re
import time

from crosstool_shim.args.nvcc_values import shell_words
from crosstool_shim.discovery.preprocessed import Preprocessed
from crosstool_shim.tuples import NamedTuple


class SearchPath(NamedTuple):
    quoted: tuple[str, ...]
    angled: tuple[str, ...]
    nonexistent: tuple[str, ...]  # the compiler does not say where these stand in the order
    duplicates: tuple[str, ...]


class Evidence:
    def __init__(self) -> None:
        self.began = time.time()
        self.texts: list[Preprocessed] = []
        #: Each file that a pass read, and whether it is a system header.
        self.files: dict[str, bool] = {}
        self.search_paths: list[SearchPath] = []
        #: The commands that the driver runs, and all else that it printed with them.
        self.commands: list[list[str]] = []
        self.listing = ""
        #: Parts of the toolchain that no command names, and paths that it would use if they were there.
        self.tools: list[str] = []
        self.tool_folders: list[str] = []
        self.sought: list[str] = []

    def add_text(self, text: bytes) -> None:
        self.add(Preprocessed(text))

    def add(self, text: Preprocessed) -> None:
        self.texts.append(text)
        for path, system in text.files.items():
            self.files[path] = self.files.get(path, True) and system

    def add_search_paths(self, verbose: str) -> None:
        """From `-v`, which prints one for each pass."""
        for block in verbose.split("End of search list.")[:-1]:
            head, _, rest = block.partition('#include "..." search starts here:\n')
            quoted, _, angled = rest.partition("#include <...> search starts here:\n")
            ignored = (
                re.findall(rf'(?m)^ignoring {why} directory "(.*)"$', head) for why in ("nonexistent", "duplicate")
            )
            found = SearchPath(_folders(quoted), _folders(angled), *(tuple(dict.fromkeys(each)) for each in ignored))
            if found not in self.search_paths:
                self.search_paths.append(found)

    def add_listing(self, listing: str) -> None:
        """From `-###`, which indents each command by a space."""
        self.listing += listing
        lines = (line for line in listing.split("\n") if re.match(r" [^ (]", line))
        self.commands += [shell_words(line) for line in lines]


def _folders(lines: str) -> tuple[str, ...]:
    return tuple(line[1:] for line in lines.split("\n") if line.startswith(" "))
