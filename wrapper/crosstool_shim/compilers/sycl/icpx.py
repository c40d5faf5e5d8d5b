"""Intel's icpx. With `-fsycl-host-compiler` the shim runs the passes itself, so that each gets every flag."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.compilers.backend import outputs_of
from crosstool_shim.compilers.detect import hosts
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import response
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.compilers.sycl.two_pass import Passes, TwoPass
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import Trait, values_of, words_of
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Expansion, Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import programs

_DEVICE_TARGET = "spir64"


class Icpx(TwoPass):
    variables = (*TwoPass.variables, "ICXCFG", "ICPXCFG", "__INTEL_PRE_CFLAGS", "__INTEL_POST_CFLAGS", "CMPLR_ROOT")

    @property
    def root(self) -> str:
        return os.path.dirname(os.path.dirname(self.system.real_path(self.tool.path)))

    @property
    def bundler(self) -> str:
        return f"{self.root}/bin/compiler/clang-offload-bundler"

    def host_path(self, job: Job) -> str:
        named = job.value("-fsycl-host-compiler")
        if not named:
            return self.tool.path
        return hosts.pinned(*(self.pin or (named, "-fsycl-host-compiler")), self.system, cxx=True)

    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        if "-sycl_compile" not in job.names:
            return super().steps_for(job, env)
        args = [arg for arg in job.args if arg.name != "-sycl_compile"]
        marks = [arg for arg in job.args if arg.name == "-sycl_compile"]
        is_compile = job.stop == "-c" and job.phase == Phase.COMPILE
        if not (is_compile and job.output and self.gate.makes(changes.SYCL_ARCHIVE, marks, ["-fsycl-link"])):
            return super().steps_for(Job(args), env)
        # XLA's wrapper links each file's kernels at once, and packs both objects as an archive named like one.
        compiled, linked, packed = (self.context.scratch.fresh_path(name) for name in ("host.o", "kernels.o", "both.a"))
        words = ["-o", compiled]
        if job.depfile:
            words += ["-MF", job.depfile, "-MT", self.depfile_target(job)]
        kept = [arg for arg in args if not arg.has(Trait.NAMES_OUTPUT)]
        steps = super().steps_for(Job([*kept, *gcc_parser.parse(words, origin="the shim")]), env)
        targets = words_of(arg for arg in args if arg.text.startswith(("-fsycl-", "-Xsycl", "-Xs", "-O", "-fno-fast")))
        link = self.command(["-fsycl", "-fsycl-link", "-fPIC", *targets, compiled, "-o", linked], env)
        archive = Command(
            [
                programs.require("ar", "-sycl_compile", "Install binutils.", self.system),
                "rcsD",
                packed,
                compiled,
                linked,
            ]
        )
        place = Command(
            [programs.require("mv", "-sycl_compile", "Install coreutils.", self.system), "-f", "--", packed, job.output]
        )
        return [
            *steps,
            Step(f"device-link {job.output}", [link, archive, place], Uncacheable(Refusal.LINK), outputs_of(job)),
        ]

    def expansion(self, job: Job, commands: Sequence[Command], recipe: CompileRecipe) -> Callable[[], Expansion] | None:
        if self.languages(job) != {Language.SYCL} or len(commands) > 1 or "-fsycl-device-only" in job.names:
            return None

        def expand() -> Expansion:
            from crosstool_shim.compilers.sycl.stages import SyclExpansion

            return SyclExpansion(commands[0], recipe)

        return expand

    def takes_two_passes(self, job: Job) -> bool:
        """Other targets and layouts are left to icpx's own driver."""
        plain = set(values_of(job.args, "-fsycl-targets")) <= {_DEVICE_TARGET} and "-fsycl-device-only" not in job.names
        nameable = not set(job.sources[0].words[0]) & set('"\n') and job.sources[0].value != "-"
        return (
            job.is_sycl
            and "-fsycl-host-compiler" in job.names
            and plain
            and nameable
            and self.system.is_file(self.bundler)
        )

    def pass_commands(self, job: Job, passes: Passes, env: Mapping[str, str]) -> list[Command]:
        names = ("header.h", "footer.h", "device.bc", "host.o")
        header, footer, bitcode, host_object = map(self.context.scratch.fresh_path, names)
        writes = ["-Xclang", f"-fsycl-int-header={header}", "-Xclang", f"-fsycl-int-footer={footer}"]
        device = [*passes.device, "-fsycl-device-only", *writes, "-c", "-x", "c++", passes.source, "-o", bitcode]
        own = [
            word for text in values_of(job.args, "-fsycl-host-compiler-options") for word in response.split_gcc(text)
        ]
        folders = ("include/sycl", "include/sycl/stl_wrappers", "include")
        includes = [word for folder in folders for word in ("-isystem", f"{self.root}/{folder}")]
        # The footer must follow the source. -include keeps the source's name as it was given.
        order = ["-include", header, "-include", passes.source, "-c", "-x", "c++", footer]
        host = [self.host_path(job), *passes.host, *own, *includes, *passes.depfile, *order, "-o", host_object]
        targets = f"-targets=sycl-{_DEVICE_TARGET}-unknown-unknown,host-{os.uname().machine}-unknown-linux-gnu"
        bundle = [
            self.bundler,
            "-type=o",
            targets,
            f"-output={job.output}",
            f"-input={bitcode}",
            f"-input={host_object}",
        ]
        return [self.command(device, env), Command(host, env), Command(bundle, env)]
