"""One run of a tool."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from crosstool_shim.model.accesses import Accesses
from crosstool_shim.util.process import Result
from crosstool_shim.util.scratch import Scratch
from crosstool_shim.util.startup.hints import Protocol
from crosstool_shim.util.startup.tuples import NamedTuple


class Command(NamedTuple):
    argv: list[str]
    env: Mapping[str, str] = {}
    files: Mapping[str, str] = {}  # written first: path to text
    copies: Mapping[str, str] = {}  # made first: path to original
    members: Mapping[str, tuple[str, str]] = {}  # extracted first: path to an archive, and a name in it
    called: str = ""  # the name that the tool sees, where that is not its path
    needs_own_tmpdir: bool = False  # it names its temporary files by its process id
    compilers: Sequence[str] = ()  # for a wrapper: the programs that are to go through the shim if it starts them

    def env_in(self, scratch: Scratch) -> dict[str, str]:
        return {**scratch.lend(), **self.env} if self.needs_own_tmpdir else dict(self.env)

    def prepare(self) -> None:
        for path, text in self.files.items():
            with open(path, "wb") as file:
                file.write(os.fsencode(text))
        for path, original in self.copies.items():
            import shutil

            shutil.copyfile(original, path)
        for path, (archive, name) in self.members.items():
            from crosstool_shim.util import archives

            archives.extract(archive, name, path)


class Ask(Protocol):
    """Runs a tool for its answer, such as a dry run, under the observer or without it."""

    def __call__(
        self, command: Command, stdout_path: str | None = None, *, as_caller: bool = False
    ) -> tuple[Result, Accesses]:
        """With `as_caller` the tool sees the caller's locale and terminal."""
