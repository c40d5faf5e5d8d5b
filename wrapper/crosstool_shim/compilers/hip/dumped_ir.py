"""Skips the back end of a device pass that can't be split at its bitcode, since it would then give other code.

clang runs as it is, but writes its IR as text before the first optimisation, and is paused there.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from crosstool_shim.compilers.hip import bitcode
from crosstool_shim.model.accesses import Accesses, ProgramRun
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.pipeline import EVIDENCE, Action, Pause, StageInputs, Tools, Workshop
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

#: The first release that can write the IR to a file.
_FIRST_CLANG = 18
#: These steer the code generator in ways that bitcode does not record. Here they are words of the key.
_FLOATING_POINT = (
    r"-ffp-contract=.*|-f(fast-math|unsafe-math-optimizations|finite-math-only|approx-func|reciprocal-math)"
    r"|-fno-signed-zeros|-mreassociate|-menable-no-(infs|nans)"
)
_COUNT = rb"(\d+ warnings? generated.*\n)?"
#: An assembler reads these files in the back end.
_READS_FILES = rb"(?i)\.inc(bin|lude)\b"
_ON_TOOLS = (Dependency.TOOL, Dependency.LIBRARY, Dependency.VARIABLE, Dependency.CPU)


def can_be_paused(argv: Sequence[str]) -> bool:
    release = re.search(r"-resource-dir\0[^\0]*/(\d+)[\d.]*\0", "\0".join(argv))
    is_known = bitcode.is_understood([word for word in argv if not re.fullmatch(_FLOATING_POINT, word)])
    return is_known and bool(release) and int(release[1] if release else 0) >= _FIRST_CLANG


def run(whole: Action, inputs: Callable[[Action], StageInputs], workshop: Workshop) -> Tools:
    """`inputs` keys an action on its words and on the files that it reads."""
    (output,) = whole.writes
    folder, code, ending = f"{output}.ir", f"{output}.earlier", f"{output}.ending{EVIDENCE}"
    flags = ["-mllvm", "-print-before=annotation2metadata", "-mllvm", f"-ir-dump-directory={folder}"]
    paused: list[tuple[Result, Action]] = []
    earlier: list[Accesses] = []

    def goes_on(result: Result) -> bool:
        dumps = [f"{folder}/{name}" for name in files.listing(folder)]
        if len(dumps) != 1 or re.search(_READS_FILES, files.read(dumps[0])):
            return True
        os.rename(dumps[0], text := f"{output}.ll")
        # clang ends by counting its warnings.
        words = [*bitcode.back_ends_words(whole.argv), "IR as text", str(result.stderr.count(b"warning: "))]
        keyed = inputs(whole._replace(argv=words, reads=[text]))
        paused.append((result, whole._replace(writes=[code, ending], inputs=lambda: keyed)))
        earlier.extend(found for _, found in filter(None, [workshop.restore(paused[0][1])]))
        return not earlier

    result, found = yield from workshop.run(
        whole._replace(argv=[*whole.argv[:-3], *flags, *whole.argv[-3:]]), Pause(".ll", goes_on)
    )
    if result.status or not paused:
        return result, found
    ((before, back_end),) = paused
    if earlier:
        files.write(output, files.read(code))
        found.update(earlier[0])
        workshop.count("kernels_reused")
        return result._replace(stderr=result.stderr + files.read(ending), peak_bytes=0), found
    if re.fullmatch(_COUNT, last := result.stderr.removeprefix(before.stderr)) and not result.stdout:
        files.write(code, files.read(output))
        files.write(ending, last)
        workshop.save(back_end, _of_back_end(found, whole.argv))
    return result, found


def _of_back_end(found: Accesses, argv: Sequence[str]) -> Accesses:
    """Without the sources, for which the IR stands. Its libraries of bitcode are in the IR too."""
    kept = Accesses()
    kept.dependencies = {each: None for each in found.dependencies if each[0] in _ON_TOOLS}
    kept.stamps, kept.trouble, kept.written, kept.runs = (
        found.stamps,
        found.trouble,
        found.written,
        [ProgramRun(list(argv), [])],
    )
    return kept
