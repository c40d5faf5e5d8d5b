"""A script that takes its words apart and then calls nvcc, as Kokkos's nvcc_wrapper does.

Its dialect is its own, so its words reach it as they were given, and it is cached whole by what it is seen to do.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.backend import as_listing, outputs_of, title_of
from crosstool_shim.compilers.keys.recipe import CompileRecipe, Preprocessor
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.compilers.nvcc.backend import Nvcc, depfile_target
from crosstool_shim.compilers.nvcc.key import NvccKey
from crosstool_shim.compilers.nvcc.translation import for_host
from crosstool_shim.model.arguments import Arg, words_of
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.plan import Depfile, Step
from crosstool_shim.model.rules import Rule

#: A built-in rule with one of these carries out a setting. The others repair commands for nvcc itself.
_SETTINGS = {"standard", "arch_flags", "root", "build_dir", "stable_maps"}
_MAPPING_RULES = ("the rule map-root", "the rule map-build-folder", "the rule map-installer-folders")


class NvccWrapper(Nvcc):
    has_own_dialect = True

    def parse_command(self, words: Sequence[str], args: list[Arg]) -> list[Arg]:
        return mixed.parse(words, system=self.system)

    def parse(self, words: Sequence[str], origin: str) -> list[Arg]:
        return mixed.parse(words, origin, self.system)

    def rules(self) -> list[Rule]:
        settings = self.context.settings
        return [
            rule for rule in settings.rules if rule in settings.own_rules or _SETTINGS.intersection(rule.placeholders)
        ]

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        return list(args)

    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        if self.pin and job.phase != Phase.PROBE:
            job = self._with_host(job)
        # A script that does not know the flag hands it to nvcc, which takes it only in this form.
        words = [
            word for arg in job.args for word in (for_host(arg.words) if arg.origin in _MAPPING_RULES else arg.words)
        ]
        command = self.command(words, env)
        if refusal := self.refusal(job):
            return [self.uncached(job, [command], refusal)]
        tool = command._replace(argv=[self.tool.path, *words_of(job.args)])
        recipe = CompileRecipe(NvccKey(job, [tool], (), self.context), Preprocessor())
        depfile = Depfile(job.depfile, depfile_target(job)) if job.depfile and job.sources else None
        return [as_listing(Step(title_of(job), [command], recipe, outputs_of(job), depfile), job)]
