"""What precompiled headers and C++20's modules add to the caching of a compile by gcc or clang."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.keys.recipe import CompileRecipe
from crosstool_shim.model import dependencies
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.key_fields import Fields
from crosstool_shim.model.plan import DEPFILE
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.compilers.keys.preprocessed import Preprocessed

_COMPILED_MODULES = (".gcm", ".pcm")


class GccRecipe(CompileRecipe):
    def key_fields(self) -> Fields:
        job = self.job
        if job.names & {"-fmodules-ts", "-fmodule-mapper"}:
            mapper = job.value("-fmodule-mapper") or self.context.system.variable("CXX_MODULE_MAPPER")
            if mapper and not self.context.system.is_file(mapper):
                raise Uncacheable(Refusal.MODULES, f"the mapper {mapper} is no file")
        if "-fdeps-file" in job.names and not job.scans_for_modules:
            raise Uncacheable(Refusal.EXTRA_OUTPUTS, "-fdeps-file")
        return super().key_fields()

    def complete(
        self, found: Accesses, outputs: Mapping[str, bytes], messages: str, texts: Sequence[Preprocessed] = ()
    ) -> None:
        # A compiled module holds the time at which it was made.
        for path in (path for path in found.written if path.endswith(_COMPILED_MODULES)):
            raise Uncacheable(Refusal.MODULES, f"it writes {os.path.basename(path)}")
        super().complete(found, outputs, messages, texts)
        if re.search(rb"\.c\+\+m|\.c\+\+-module|CXX_IMPORTS", outputs.get(DEPFILE, b"")):
            # The rules for modules repeat the target.
            found.add(Dependency.NAME, dependencies.OUTPUT, dependencies.TARGET)
        if self.job.precompiles and next(iter(outputs.values())).startswith(b"CPCH"):
            # clang packs the path and the time of each header, and checks them when it is used.
            found.add(Dependency.BASE_DIR, *self.context.base_dirs.bases, dependencies.CWD)
            if "-fno-pch-timestamp" not in found.words:
                found.add(Dependency.MODIFIED, *(path for run in found.runs for path in run.reads))
