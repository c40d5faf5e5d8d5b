"""Which stages of an nvcc compile may start warm."""

from __future__ import annotations

from collections.abc import Callable

from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.nvcc.dry_run import Line
from crosstool_shim.model.pipeline import Stage
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.model.warm import Parkable, Precompilable, WarmOffer
from crosstool_shim.util import versions
from crosstool_shim.util.startup.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from crosstool_shim.compilers.detect.identify import CompilerId

#: The first and the last release that the tests hold against cold compiles.
_TOOLKITS = ((12, 0), (13, 5))
#: After a precompiled header, gcc 9 instantiates a default argument anew, with its static variables.
_GCCS = ((10,), (14,))


class WarmOffers:
    def __init__(self, key: CompileKey, version: Callable[[], str], host: Callable[[], CompilerId]) -> None:
        self._key, self._version, self._host = key, version, host

    def has_tested_toolkit(self) -> bool:
        return _is_tested(self._version(), _TOOLKITS)

    def add_to_front_end(self, stage: Stage, line: Line) -> None:
        def form() -> Parkable:
            from crosstool_shim.compilers.nvcc import warm_front_ends

            _check_tested(self._version(), _TOOLKITS)
            key = self._key
            named = key.has_debug_information or key.embeds_device_paths or key.job.relocatable or "-olto" in line.argv
            made = warm_front_ends.form_of(Line(line.tool, stage.argv), names_reach_output=named)
            stage.also_reads += made.argv
            return made

        stage.warm = WarmOffer(next(path for path in line.reads if path.endswith(".ii")), form)

    def add_to_host(self, stage: Stage, source: str) -> None:
        def form() -> Precompilable:
            from crosstool_shim.compilers.nvcc.warm_host import INCLUDED, HostForm

            _check_tested(self._version(), _TOOLKITS)
            _check_tested(self._host().version if self._host().kind.is_gnu else "", _GCCS)
            stage.also_reads += [INCLUDED, HostForm.header]
            return HostForm(stage.argv, source, stage.outputs[0])

        stage.warm = WarmOffer(source, form)


def _check_tested(version: str, tested: tuple[tuple[int, ...], tuple[int, ...]]) -> None:
    if not _is_tested(version, tested):
        raise RunsCold(Cold.UNTESTED)


def _is_tested(version: str, tested: tuple[tuple[int, ...], tuple[int, ...]]) -> bool:
    first, last = tested
    return first <= versions.parse(version)[: len(first)] <= last
