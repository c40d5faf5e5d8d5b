"""Which of nvcc's stages may take a quicker way to their result. The tests show each to be exact, by release."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json, get_json
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.nvcc import front_end
from crosstool_shim.compilers.nvcc.dry_run import Line
from crosstool_shim.model.pipeline import Action, StageInputs, Tools, Workshop
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.model.warm import Parkable, WarmOffer
from crosstool_shim.util import files, versions
from crosstool_shim.util.process import Result
from crosstool_shim.util.startup.hints import Any

#: The first and the last release that the tests hold against cold compiles.
_FIRST_WARM, _LAST_WARM = (12, 0), (13, 5)
#: Those on which the tests try each known kind of change to device code.
REUSING = {(11, 8), (12, 0), (12, 2), (12, 4), (12, 6), (12, 8), (12, 9), (13, 0), (13, 2), (13, 5)}
#: Earlier ones have no threads. Later ones record the option in the cubin, and so do these from sm_100 on.
THREADED = {(12, 8), (12, 9)}
#: Relocatable code comes out differently with threads.
_SAME_WITH_THREADS = r"-arch=sm_\d\da?|-m64|-o|/.*|--generate-line-info"
#: ptxas is quick on less PTX than this, and gains little from more threads than that.
_MIN_THREADED_BYTES, _MAX_THREADS = 200_000, 8
#: With these, cicc makes more than PTX, or hardly optimises.
_NO_PLAIN_PTX = {"-lto", "-olto", "--enable-tile", "-g", "--emit-optix-ir"}

Strategy = Callable[[Workshop], Tools]


class Shortcuts:
    def __init__(self, key: CompileKey, version: Callable[[], str]) -> None:
        self._key, self._version, self._context = key, version, key.context

    @property
    def _release(self) -> tuple[int, ...]:
        return versions.parse(self._version())[:2]

    def can_be_warm(self) -> bool:
        return _FIRST_WARM <= self._release <= _LAST_WARM

    def warm(self, line: Line) -> WarmOffer:
        def form() -> Parkable:
            from crosstool_shim.compilers.nvcc import warm_front_ends

            if not self.can_be_warm():
                raise RunsCold(Cold.UNTESTED)
            key = self._key
            is_packed = not {"-lto", "-olto", "--enable-tile"}.isdisjoint(line.argv)
            named = key.has_debug_information or key.embeds_device_paths or key.job.relocatable or is_packed
            return warm_front_ends.form_of(line, names_reach_output=named)

        return WarmOffer(line.text, form)

    def for_cicc(
        self,
        line: Line,
        stage: Action,
        inputs: Callable[[Line, Sequence[bytes]], StageInputs],
        after_front_end: Callable[[], None],
    ) -> Strategy:
        def goes_on(_: Result) -> bool:
            after_front_end()
            return True

        def strategy(workshop: Workshop) -> Tools:
            mode = self._context.settings.text("reuse_kernels")
            is_understood = line.value("--gen_device_file_name") and _NO_PLAIN_PTX.isdisjoint(line.argv)
            if mode == "off" or not is_understood or self._release not in REUSING:
                return workshop.run(stage, front_end.pause(line, goes_on))
            from crosstool_shim.compilers.nvcc.kernel_reuse import Cicc, KernelReuse

            has_lines, memo = self._key.embeds_device_paths, self._memo_for(line)
            cicc = Cicc(line, stage, inputs, self.warm, after_front_end, has_lines, mode == "on", *memo)
            return KernelReuse(cicc, workshop).run()

        return strategy

    def _memo_for(self, line: Line) -> tuple[dict[str, Any], Callable[[dict[str, Any]], None]]:
        context = self._context
        source = context.base_dirs.project_path(self._key.job.sources[0].words[0])
        subject = files.digest_text("kernels", line.argv[0], line.value("-arch"), source, self._key.job.output or "")
        last = get_json(context.store, name := f"{subject}.{layout.MEMO}") or {}

        def remember(facts: dict[str, Any]) -> None:
            if facts != last:
                with contextlib.suppress(OSError):
                    context.store.put(name, encode_json(facts))

        return {} if context.cache.is_afresh else last, remember

    def for_ptxas(self, line: Line, stage: Action) -> Strategy | None:
        def strategy(workshop: Workshop) -> Tools:
            ptx = files.read(line.reads[0])
            wanted = min(ptx.count(b".entry "), _MAX_THREADS) if len(ptx) >= _MIN_THREADED_BYTES else 1
            with workshop.idle_cores(wanted - 1) as idle:
                if idle:
                    threaded = stage._replace(argv=[*stage.argv, f"-split-compile={idle + 1}"])
                    result, found = yield from workshop.run(threaded)
                    # Its threads would print in any order.
                    if not (result.status or result.text):
                        workshop.count("threaded")
                        return result, found
            return (yield from workshop.run(stage))

        is_same = line.writes and all(re.fullmatch(_SAME_WITH_THREADS, word) for word in line.argv[1:])
        return strategy if is_same and self._release in THREADED else None
