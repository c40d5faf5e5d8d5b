"""Plans a call of `shim-nvcc-wrapper`, which sends every source and every link to nvcc."""

from __future__ import annotations

import os
import shlex

from crosstool_shim.compilers import choose
from crosstool_shim.compilers.backend import Backend
from crosstool_shim.compilers.nvcc import CUDA, kokkos
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.driver.invocation import Invocation
from crosstool_shim.driver.planner import Planner
from crosstool_shim.model import changes
from crosstool_shim.model.arguments import INCOMPLETE, Arg, Trait
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.plan import Step
from crosstool_shim.util import programs
from crosstool_shim.util.programs import Tool


class WrapperPlanner(Planner):
    def _read(self, invocation: Invocation) -> list[Arg]:
        self.command = kokkos.WrapperCommand(invocation.words, invocation.system)
        if folder := invocation.system.variable("NVCC_WRAPPER_TMPDIR"):
            invocation.system.setenv("TMPDIR", folder)
        return self.command.args

    def plan(self) -> list[Step]:
        read = ((Arg(INCOMPLETE, None, tuple(before)), after) for before, after in self.command.changes)
        if not all(self.gate.makes(changes.WRAPPER_OPTION, [arg], after) for arg, after in read):
            self.args = kokkos.WrapperCommand(self.invocation.words, self.invocation.system, rewrites=False).args
        if Job(self.args).phase is Phase.PROBE:
            return self._backend_for(None, Job(self.args)).plan(self.args)
        if not self.command.is_for_host:
            defaults = self._defaults(Job(self.args))
            if self.gate.makes(changes.WRAPPER_DEFAULT, [], defaults):
                self.args = [*nvcc_parser.parse(defaults, origin="the shim"), *self.args]
        return super().plan()

    def shown(self, plan: list[Step]) -> tuple[str, bool]:
        lines = (f"{shlex.join(command.argv)}\n" for step in plan for command in step.commands)
        return "".join(lines) if self.command.shows else "", self.command.shows_only

    def _defaults(self, job: Job) -> list[str]:
        words = []
        if "-ccbin" not in job.names and self.command.host_compiler:
            words += ["-ccbin", self.command.host_compiler]
        is_chosen = job.any_has(Trait.ARCH) or self.context.settings.text("toolchain.cuda_archs")
        if job.sources and not is_chosen:
            supported = self._backend_for(None, job).fact("supported_archs", job).split(", ")
            words += [f"-arch=sm_{kokkos.DEFAULT_ARCH}"] if kokkos.DEFAULT_ARCH in supported else []
        return words

    def _backend_for(self, source: Arg | None, job: Job) -> Backend:
        context, system = self.context, self.context.system
        if self.command.is_for_host:
            host = choose.for_host(context, cxx=True)
            if self.command.host_compiler and not host.pin:
                host.pin_host(self.command.host_compiler, "-ccbin or NVCC_WRAPPER_DEFAULT_COMPILER")
            return host
        root = system.variable("CUDA_ROOT")
        nvcc = programs.resolve(os.path.join(root, "bin/nvcc") if root else "nvcc", system)
        if not nvcc or context.settings.text(CUDA.setting):
            return self._launched(choose.for_toolchain(CUDA, context))
        tool = Tool(nvcc, "under $CUDA_ROOT" if root else "first on PATH")
        return self._launched(choose.for_tool(tool, context, routed=True))
