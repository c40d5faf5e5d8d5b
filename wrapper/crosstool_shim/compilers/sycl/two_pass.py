"""SYCL in two passes: a device compiler writes an integration header, and a host compiler includes it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from crosstool_shim.compilers.gcc.backend import GccLike
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import Arg, Dialect, Side, Trait, words_of
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.plan import Step
from crosstool_shim.model.trace import Choice, Role
from crosstool_shim.util.startup.tuples import NamedTuple

#: The beginnings of the flags that only a device compiler has, and of those that only the host pass should see.
_FOR_DEVICE = ("-fsycl", "-fno-sycl", "-Xsycl", "-Xs", "-sycl", "-no-serial-memop", "-Xclang", "-mllvm", "-fp-model")
_FOR_HOST = ("-Wa,", "-Xassembler", "-fcf-protection", "-fstack-", "-fno-canonical", "-fno-gnu", "--coverage", "-pg")
_PHASE_FLAGS = ("-c", "-o", "-x", "-fsycl-host-compiler", "-fsycl-host-compiler-options")


class Passes(NamedTuple):
    source: str
    device: list[str]
    host: list[str]
    depfile: list[str]  # for the host pass; the device pass's headers are added afterwards


class TwoPass(GccLike):
    role = Role.SYCL

    def takes_two_passes(self, job: Job) -> bool:
        raise NotImplementedError

    def pass_commands(self, job: Job, passes: Passes, env: Mapping[str, str]) -> list[Command]:
        """The device pass, the host pass, and whatever joins their results."""
        raise NotImplementedError

    def compiles_apart(self, job: Job) -> bool:
        return self.takes_two_passes(job) and self.gate.is_open(changes.TWO_PASSES)

    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        if not (job.stop == "-c" and job.phase == Phase.COMPILE and len(job.sources) == 1 and self.compiles_apart(job)):
            return super().steps_for(job, env)
        commands = self.pass_commands(job, self._split(job), env)
        host = commands[1].argv[0]
        self.trace.chose(
            Choice(Role.HOST, host, self.host(job).version if self.trace.wanted else "", "for the host pass")
        )
        sided = [word for arg in job.args for word in ((*arg.words, f"--for={arg.side}") if arg.side else arg.words)]
        return [self.step(job, sided, commands, commands[:2])]

    def _split(self, job: Job) -> Passes:
        args = list(_opened(arg for arg in job.args if not arg.is_input and arg.name not in _PHASE_FLAGS))
        flags = [arg for arg in args if not arg.has(Trait.DEPFILE)]
        device = [
            arg
            for arg in flags
            if arg.side not in (Side.HOST, Side.HOST_COMPILER) and not arg.text.startswith(_FOR_HOST)
        ]
        host = [arg for arg in flags if arg.side != Side.DEVICE and not arg.text.startswith(_FOR_DEVICE)]
        for side, own, other in ((Side.DEVICE, device, host), (Side.HOST, host, device)):
            for arg in (arg for arg in own if arg not in other):
                self.gate.makes(changes.TWO_PASSES, [arg], [*arg.words, f"({side} only)"])
        depfile = words_of(arg for arg in args if arg.name in ("-MD", "-MMD", "-MP"))
        if job.depfile:
            depfile += ["-MF", job.depfile, "-MT", self.depfile_target(job)]
        return Passes(job.sources[0].words[0], words_of(device), words_of(host), depfile)


def _opened(args: Iterable[Arg]) -> Iterable[Arg]:
    for arg in args:
        wraps = arg.parts and (arg.dialect == Dialect.NVCC or arg.name.startswith("-Xarch_"))
        parts: Sequence[Arg] = arg.parts if wraps else [arg]
        yield from parts
