"""What a command asks for: its phase, its inputs and its outputs."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.model.arguments import Arg, Dialect, Trait, last_value, leaves
from crosstool_shim.model.languages import HEADER_SUFFIXES, Language
from crosstool_shim.util.startup.enums import StrEnum


class Phase(StrEnum):
    PROBE = "probe"  # asks the compiler about itself
    PREPROCESS = "preprocess"
    DEPENDENCIES = "dependencies"
    COMPILE = "compile"
    DEVICE_LINK = "device-link"
    LINK = "link"


#: Those that a rule can name. No rule applies to a probe.
PHASES = (Phase.PREPROCESS, Phase.DEPENDENCIES, Phase.COMPILE, Phase.DEVICE_LINK, Phase.LINK)

#: The options that end a command after compiling, the earliest stop first, and the suffix of what they write.
STOPS = {
    "-fsyntax-only": "",
    "-cuda": ".cu.cpp.ii",
    "-ptx": ".ptx",
    "-optix-ir": ".optixir",
    "-ltoir": ".ltoir",
    "-cubin": ".cubin",
    "-fatbin": ".fatbin",
    "-tilebc": ".tilebc",
    "-tilecubin": ".tilecubin",
    "-tilefatbin": ".tilefatbin",
    "-S": ".s",
    "-c": ".o",
    "-dc": ".o",
    "-dw": ".o",
    "--genco": "",
    "-fsycl-device-only": "",
    "--precompile": "",
    "--analyze": "",
}
_LINKER_INPUTS = {"-l", "-Wl,", "-Xlinker", "-optf"}
#: All that a job's phase and output follow from, beside its inputs and probes.
_SHAPING = {*STOPS, *_LINKER_INPUTS, "-M", "-MM", "-E", "-dlink", "-x", "-o", "-Xcompiler"}


class Job:
    def __init__(self, args: Sequence[Arg]) -> None:
        self.args = args
        self.sources = [arg for arg in args if arg.is_source]
        self.link_inputs = [arg for arg in args if arg.is_input and not arg.language]
        self.names = {arg.name for arg in args}
        self.stop = next((name for name in STOPS if name in self.names), "")
        self.phase = self._phase()
        self.named_output = self.value("-o")

    def _phase(self) -> Phase:
        names = self.names
        has_inputs = self.sources or self.link_inputs or names & _LINKER_INPUTS
        if not has_inputs or any(arg.has(Trait.PROBE) for arg in self.args):
            return Phase.PROBE
        if names & {"-M", "-MM"}:
            return Phase.DEPENDENCIES
        if "-E" in names:
            return Phase.PREPROCESS
        if "-dlink" in names:
            return Phase.DEVICE_LINK
        return Phase.COMPILE if self.stop or self.precompiles else Phase.LINK

    @property
    def precompiles(self) -> bool:
        """Whether its inputs are headers, which a compile makes precompiled headers of."""
        if not self.sources or self.link_inputs or self.sources[0].language is not Language.OTHER:
            return False
        named = last_value(self.args, "-x") or "none"
        by_suffix = named == "none" and all(source.words[0].endswith(HEADER_SUFFIXES) for source in self.sources)
        return by_suffix or named.endswith("-header")

    @property
    def checks_a_header(self) -> bool:
        """As Bazel's `parse_headers` does."""
        return self.stop == "-fsyntax-only" and (self.named_output or "").endswith(".processed")

    def edited(self, args: Sequence[Arg], removed: Sequence[Arg], added: Sequence[Arg]) -> Job:
        """Equals `Job(args)`, without a pass over every argument for each rule that fires."""
        if any(arg.is_input or arg.name in _SHAPING or arg.has(Trait.PROBE) for arg in (*removed, *added)):
            return Job(args)
        job = Job(())
        vars(job).update(vars(self), args=args)
        gone = {name for name in {arg.name for arg in removed} if not any(arg.name == name for arg in args)}
        job.names = (self.names - gone) | {arg.name for arg in added}
        return job

    @property
    def phases(self) -> set[Phase]:
        """A link of sources compiles too."""
        return (
            {self.phase, Phase.COMPILE}
            if self.sources and self.phase in (Phase.LINK, Phase.DEVICE_LINK)
            else {self.phase}
        )

    def value(self, name: str) -> str | None:
        """The last value of one of the driver's own options, as opposed to one inside a wrapper."""
        return last_value([arg for arg in self.args if not arg.parts], name) if name in self.names else None

    def any_has(self, trait: int) -> bool:
        return any(arg.has(trait) for arg in leaves(self.args))

    @property
    def output(self) -> str | None:
        """The main output, where it can be told."""
        if self.named_output is not None:
            return self.named_output
        if self.phase == Phase.LINK:
            return "a.out"
        if self.phase == Phase.DEVICE_LINK:
            return "a_dlink.o" if self.stop in ("", "-c") else None
        if self.phase == Phase.COMPILE and self.precompiles and self.stop in ("", "-c"):
            return f"{self.sources[0].words[0]}.gch" if len(self.sources) == 1 else None
        if self.phase != Phase.COMPILE or len(self.sources) != 1 or not STOPS.get(self.stop):
            return None
        if self.names & {"-emit-llvm", "--cuda-device-only", "-fsycl-device-only"}:
            return None
        return os.path.join(self.value("-odir") or "", stem(self.sources[0].words[0]) + STOPS[self.stop])

    @property
    def depfile(self) -> str | None:
        if not self.names & {"-MD", "-MMD"}:
            return None
        output = self.output
        return self.value("-MF") or (with_suffix(output, ".d") if output else None)

    @property
    def scans_for_modules(self) -> bool:
        """CMake has gcc preprocess each C++20 file, to learn which modules it imports."""
        return self.phase is Phase.PREPROCESS and {"-fdeps-file", "-o"} <= self.names

    @property
    def is_sycl(self) -> bool:
        switches = (
            [arg.text for arg in self.args if arg.text in ("-fsycl", "-fno-sycl")] if "-fsycl" in self.names else []
        )
        return switches[-1:] == ["-fsycl"] or bool(
            self.names & {"-sycl", "-sycl-driver", "-fsycl-device-only", "-sycl_compile"}
        )

    @property
    def relocatable(self) -> bool:
        """Whether device code is left for a device link."""
        answer = False
        for arg in self.args:
            if arg.name in ("-dc", "-fgpu-rdc", "-dw", "-fno-gpu-rdc"):
                answer = arg.name in ("-dc", "-fgpu-rdc")
            elif arg.name == "-rdc" and arg.dialect == Dialect.NVCC:
                answer = arg.value == "true"
        return answer


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def with_suffix(path: str, suffix: str) -> str:
    """As compilers do, which take a leading dot for a suffix's too."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + (name.rpartition(".")[0] if "." in name else name) + suffix
