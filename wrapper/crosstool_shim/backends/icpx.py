"""Intel's icpx. With `-fsycl-host-compiler` the shim runs the passes itself, so that each gets every flag."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from crosstool_shim.args import response
from crosstool_shim.args.job import Job
from crosstool_shim.args.model import values_of
from crosstool_shim.backends.gcc_like import is_sycl
from crosstool_shim.backends.two_pass import Passes, TwoPass
from crosstool_shim.plan import Command
from crosstool_shim.toolchain import hosts

if TYPE_CHECKING:
    from crosstool_shim.discovery.evidence import Evidence

_DEVICE_TARGET = "spir64"


class Icpx(TwoPass):
    variables = (*TwoPass.variables, "ICXCFG", "ICPXCFG", "__INTEL_PRE_CFLAGS", "__INTEL_POST_CFLAGS", "CMPLR_ROOT")

    @property
    def root(self) -> str:
        return os.path.dirname(os.path.dirname(os.path.realpath(self.tool.path)))

    @property
    def bundler(self) -> str:
        return f"{self.root}/bin/compiler/clang-offload-bundler"

    def host_path(self, job: Job) -> str:
        named = job.value("-fsycl-host-compiler")
        if not named:
            return self.tool.path
        return hosts.pinned(*(self.pin or (named, "-fsycl-host-compiler")), cxx=True)

    def takes_two_passes(self, job: Job) -> bool:
        """Other targets and layouts are left to icpx's own driver."""
        plain = set(values_of(job.args, "-fsycl-targets")) <= {_DEVICE_TARGET} and "-fsycl-device-only" not in job.names
        nameable = not set(job.sources[0].words[0]) & set('"\n') and job.sources[0].value != "-"
        return (
            is_sycl(job) and "-fsycl-host-compiler" in job.names and plain and nameable and os.path.isfile(self.bundler)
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

    def add_own_parts(self, evidence: Evidence) -> None:
        real = os.path.realpath(self.tool.path)
        named = (os.environ.get(name, "") for name in ("ICXCFG", "ICPXCFG"))
        evidence.sought += [f"{real}.cfg", f"{self.root}/bin/compiler/clang", *filter(None, named)]
