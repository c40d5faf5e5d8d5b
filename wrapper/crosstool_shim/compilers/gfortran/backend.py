"""gfortran: gcc's back end, with Fortran's sources and their module files."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.compilers.gcc import GCC
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc.backend import GccLike
from crosstool_shim.compilers.gfortran import FORTRAN, modules, options
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.model.arguments import Arg
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Step
from crosstool_shim.util.system import System


class Gfortran(GccLike):
    @staticmethod
    def read(words: Sequence[str], system: System) -> list[Arg]:
        args = gcc_parser.parse(words, options.arg_at, system=system)
        sources = options.fortran_sources(args)
        return [arg._replace(language=Language.OTHER) if arg in sources else arg for arg in args]

    def as_read(self, words: Sequence[str]) -> list[Arg]:
        return self.read(words, self.system)

    def compiler_names(self) -> Sequence[str]:
        return [self.kind.name, GCC.name]

    def fact(self, name: str, job: Job) -> str:
        return GCC.name if name == "host_family" else super().fact(name, job)

    def languages(self, job: Job) -> set[str]:
        found = super().languages(job)
        return {*found, FORTRAN} if options.fortran_sources(job.args) else found

    def is_cacheable(self, source: Arg, job: Job) -> bool:
        if options.fortran_sources(job.args) and job.phase is not Phase.COMPILE:
            return False  # Its modules are written all the same.
        return source in options.fortran_sources(job.args) or super().is_cacheable(source, job)

    def outputs(self, job: Job) -> dict[str, str]:
        return {**super().outputs(job), **self._modules(job)}

    def recipe(self, key: CompileKey, job: Job, passes: Sequence[Command]) -> CompileRecipe:
        if not options.fortran_sources(job.args):
            return super().recipe(key, job, passes)
        return modules.ModuleRecipe(key, self._modules(job))

    def step(self, job: Job, words: Sequence[str], commands: Sequence[Command], passes: Sequence[Command]) -> Step:
        step = super().step(job, words, commands, passes)
        if isinstance(step.caching, modules.ModuleRecipe):
            return step._replace(finish=step.caching.keep_old_times)
        return step

    def _modules(self, job: Job) -> dict[str, str]:
        sources = options.fortran_sources(job.args) if job.phase is Phase.COMPILE else []
        names = (name for source in sources for name in modules.defined_by(self.system.read_text(source.words[0])))
        return {name: os.path.join(job.value("-J") or "", name) for name in names}
