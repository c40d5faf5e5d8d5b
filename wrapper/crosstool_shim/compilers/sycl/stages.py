"""Expands a SYCL compile into icpx's passes: one for each device target, the host's, and the bundler."""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers.gcc.stages import ClangExpansion, intermediates_in, outputs_in, without_depfile
from crosstool_shim.compilers.keys import staging
from crosstool_shim.model.command import Ask
from crosstool_shim.model.pipeline import FOLDER, Action, Pipeline
from crosstool_shim.model.statistics import Unsplit, Unsplittable
from crosstool_shim.util import files

_WRITTEN_HEADERS = ("-fsycl-int-header=", "-fsycl-int-footer=")
_PREFIX = "-fsycl-unique-prefix="
_DEPFILE = f"{FOLDER}/host.d"


class SyclExpansion(ClangExpansion):
    def pipeline(self, ask: Ask) -> Pipeline:
        commands = self._commands(self._command, ask)
        order = "".join(map(_letter_of, commands))
        if not re.fullmatch("d+hb", order):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        # The driver makes this at random for each compile.
        prefix = f"{_PREFIX}uid{staging.unit_id(self._recipe, unique=True)[:16]}"
        *devices, host, bundler = ([prefix if word.startswith(_PREFIX) else word for word in argv] for argv in commands)
        passes = [self._device_pass(argv, number, is_last=argv is devices[-1]) for number, argv in enumerate(devices)]
        passes.append(self._host_pass(host, passes[-1]))
        if (depfile := self._recipe.job.depfile) and _DEPFILE in passes[-1].writes:
            passes.append(
                Action("depfile", [_DEPFILE], work=lambda: files.write_atomically(depfile, files.read(_DEPFILE)))
            )
        made = [path for each in passes for path in each.writes]
        bundling = Action(os.path.basename(bundler[0]), made, outputs_in(bundler), bundler)
        reference = self._command._replace(argv=[*self._command.argv, "-Xclang", prefix])
        return Pipeline([*passes, bundling], self._command.env, self._warnings, lambda _: False, lambda: reference)

    def _device_pass(self, argv: list[str], number: int, *, is_last: bool) -> Action:
        """Every target writes the same two headers, and the host reads the last one's."""
        if not is_last:
            argv = [f"{word}.{number}" if word.startswith(_WRITTEN_HEADERS) else word for word in argv]
        target = argv[argv.index("-triple") + 1].partition("-")[0]
        name = f"device {target} {number}"
        return self._keyed_on_sources(
            Action(name, [], intermediates_in(argv), without_depfile(argv), tool="device", arch=target)
        )

    def _host_pass(self, argv: list[str], last_device: Action) -> Action:
        pairs = zip(["", *argv], argv, strict=False)
        argv = [_DEPFILE if before == "-dependency-file" else word for before, word in pairs]
        writes = [*outputs_in(argv), *([_DEPFILE] if _DEPFILE in argv else [])]
        reads = [path for path in intermediates_in(argv) if path not in writes]
        if not reads or not set(reads) <= set(last_device.writes):
            raise Unsplittable(Unsplit.UNKNOWN_LINE)
        return self._keyed_on_sources(Action("host", reads, writes, argv), reads)


def _letter_of(argv: list[str]) -> str:
    if argv[1:2] == ["-cc1"]:
        return "d" if "-fsycl-is-device" in argv else "h" if "-fsycl-is-host" in argv else "?"
    return "b" if os.path.basename(argv[0]) == "clang-offload-bundler" else "?"
