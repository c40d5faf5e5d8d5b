"""Codeplay's ComputeCpp, by its documented contract."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.detect import hosts
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import response
from crosstool_shim.compilers.sycl.two_pass import Passes, TwoPass
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import Arg
from crosstool_shim.model.command import Command
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util import process, versions


class ComputeCpp(TwoPass):
    @property
    def root(self) -> str:
        return os.path.dirname(os.path.dirname(self.system.real_path(self.tool.path)))

    def version(self) -> str:
        found = re.search(r"\d+(\.\d+)+", self._info("--dump-version"))
        return found[0] if found else ""

    def _info(self, option: str) -> str:
        tool = f"{self.root}/bin/computecpp_info"

        def ask() -> tuple[str, list[str]]:
            answer = process.ask([tool, option]) if self.system.is_executable(tool) else None
            return os.fsdecode(answer.stdout) if answer and not answer.status else "", [tool, self.tool.path]

        return self.context.memo.remember(["computecpp", tool, option], ask)

    def host_path(self, job: Job) -> str:
        named = job.value("-fsycl-host-compiler")
        choice = self.pin or (named and (named, "-fsycl-host-compiler"))
        return hosts.pinned(*choice, self.system, cxx=True) if choice else hosts.default(self.system, cxx=True).path

    def device_code(self, job: Job) -> DeviceCode:
        code = DeviceCode()
        code.computecpp = job.is_sycl
        return code

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        if not self.routed:
            return list(args)
        headers = gcc_parser.make("-isystem", f"{self.root}/include")
        return [*args, headers] if self.gate.makes(changes.COMPUTECPP_HEADERS, [], headers.words) else list(args)

    def takes_two_passes(self, job: Job) -> bool:
        return "-fsycl" in job.names and job.is_sycl and "-sycl-driver" not in job.names

    def refusal(self, job: Job) -> Uncacheable | None:
        if "-sycl" in job.names and not self.takes_two_passes(job):
            return Uncacheable(Refusal.EXTRA_OUTPUTS, "-sycl")
        return super().refusal(job)

    def words(self, job: Job) -> list[str]:
        """Outside the two passes there is no device code to compile, or -sycl-driver sees to it."""
        kept = [
            arg for arg in job.args if arg.name != "-fsycl" or not self.gate.makes(changes.COMPUTECPP_FSYCL, [arg], [])
        ]
        return super().words(Job(kept))

    def pass_commands(self, job: Job, passes: Passes, env: Mapping[str, str]) -> list[Command]:
        # Old releases write the header beside the output, under this name.
        stem = self.context.scratch.fresh_path("kernels")
        header = f"{stem}.sycl"
        given = [word for word in passes.device if word != "-fsycl"]
        advised = response.split_gcc(self._info("--dump-device-compiler-flags"))
        flags = [*advised, *(word for word in ("-sycl", "-emit-llvm") if word not in advised)]
        if "-sycl-target" in (*advised, *given) or versions.parse(self.version()) >= (1,):
            if "-sycl-target" not in (*advised, *given):
                flags += ["-sycl-target", "spir64"]
            flags += ["-sycl-ih", header]
        device = [*flags, *given, "-c", "-x", "c++", passes.source, "-o", f"{stem}.bc"]
        host = [
            *passes.host,
            *passes.depfile,
            "-include",
            header,
            "-c",
            "-x",
            "c++",
            passes.source,
            "-o",
            job.output or "",
        ]
        return [self.command(device, env), Command([self.host_path(job), *host], env)]
