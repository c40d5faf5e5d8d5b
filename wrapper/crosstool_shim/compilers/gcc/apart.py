"""Whether a command for each source runs the same compiles as the whole command. The driver's dry run tells.

They differ where a specs file tests a link's flag, where `g++ -x c` holds for one source only, and where a flag is
unused for one source.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from crosstool_shim.compilers.gcc.preprocessing import listed_commands
from crosstool_shim.util import process
from crosstool_shim.util.scratch import Scratch

#: The first take a value. All name an output or a unit, which the parts get from us.
_NAMING = {"-o", "-dumpdir", "-dumpbase", "-dumpbase-ext", "-MD", "-MMD", "-MF", "-MT", "-MQ", "-dependency-file"}
_NAMING_JOINED = ("-cuid=", "-object-file-name=", "-fsycl-unique-prefix=")
_COMPLAINT = r"(?m)^\S+: (warning|(fatal )?error): "


def is_same(
    whole: Sequence[str], parts: Mapping[str, Sequence[str]], added: Collection[str], env: Mapping[str, str]
) -> bool:
    """`parts` has each source's command. `added` are the flags of ours in those."""
    with Scratch() as scratch:

        def listing(argv: Sequence[str]) -> str | None:
            result = process.ask([*argv, "-###"], {**env, "TMPDIR": scratch.folder})
            return None if result.status or re.search(_COMPLAINT, result.text) else result.text

        def compiles(text: str, source: str) -> list[list[str]]:
            commands = (argv for argv in listed_commands(text) if source in _without_names(argv))
            return [
                [word for word in _without_names(argv) if word not in added and scratch.folder not in word]
                for argv in commands
            ]

        if (together := listing(whole)) is None:
            return False
        for source, argv in parts.items():
            if (alone := listing(argv)) is None or compiles(alone, source) != compiles(together, source):
                return False
    return True


def _without_names(argv: Sequence[str]) -> list[str]:
    pairs = zip(["", *argv], argv, strict=False)
    return [word for before, word in pairs if not ({before, word} & _NAMING or word.startswith(_NAMING_JOINED))]
