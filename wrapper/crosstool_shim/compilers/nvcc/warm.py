"""Which stages of an nvcc compile may start warm."""

from __future__ import annotations

from collections.abc import Callable

from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.nvcc.dry_run import Line
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.model.warm import Parkable, WarmOffer
from crosstool_shim.util import versions

#: The first and the last release that the tests hold against cold compiles.
_FIRST_TOOLKIT, _LAST_TOOLKIT = (12, 0), (13, 5)


class WarmOffers:
    def __init__(self, key: CompileKey, version: Callable[[], str]) -> None:
        self._key, self._version = key, version

    def has_tested_toolkit(self) -> bool:
        return _FIRST_TOOLKIT <= versions.parse(self._version())[:2] <= _LAST_TOOLKIT

    def offer_for(self, line: Line) -> WarmOffer:
        def form() -> Parkable:
            from crosstool_shim.compilers.nvcc import warm_front_ends

            if not self.has_tested_toolkit():
                raise RunsCold(Cold.UNTESTED)
            key = self._key
            is_packed = "-olto" in line.argv or "--enable-tile" in line.argv
            named = key.has_debug_information or key.embeds_device_paths or key.job.relocatable or is_packed
            return warm_front_ends.form_of(line, names_reach_output=named)

        return WarmOffer(line.text, form)
