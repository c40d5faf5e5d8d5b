"""Settings that are fixed in a generated wrapper, which runs with no HOME and next to no environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple

#: The folder, beside a wrapper, of the files that go with it into each action.
BUNDLE = "shim-bundle"
#: In a preset's layers, these stand for that folder, and for the folder of the project's settings file.
IN_BUNDLE, PROJECT = "\0bundle", "/<project>"
#: The settings that can change a command. `root` does so only together with another of them.
SHAPING = ("toolchain.", "standards.", "cache.map_paths")


class Preset(NamedTuple):
    """A generated wrapper holds these fields by name."""

    kind: str = ""  # names its rule pack
    values: Mapping[str, Any] = {}  # stronger than any file's, and weaker than variables
    files: Sequence[Sequence[str]] = ()  # the path and the text of each settings file, weakest first
    sealed: bool = False  # no other settings file counts: the build system would not know that it had changed
    home: str = ""  # its writer's, which `~` in a settings file means where there is no HOME
    #: The rules and advice of `files` and of the built-in packs, parsed already, in a form that is the same for every
    #: user. `own` and `built_in` are lists of layers, and `workspace` is where the execution root lies under PROJECT.
    layers: Mapping[str, Any] = {}
    #: The settings that are no input of each action, and that a command must bring.
    untracked: Sequence[str] = ()

    @property
    def takes_cxx_for_sycl(self) -> bool:
        return self.kind == "computecpp"
