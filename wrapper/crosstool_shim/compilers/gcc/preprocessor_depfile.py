"""`-Wp,-MD,FILE`, as Kbuild writes it, in the driver's own terms, so that the depfile is known."""

from __future__ import annotations

import re
from collections.abc import Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.config.rules.gate import Gate
from crosstool_shim.model import changes
from crosstool_shim.model import job as jobs
from crosstool_shim.model.arguments import Arg
from crosstool_shim.model.job import Job, Phase


def as_driver_flags(args: Sequence[Arg], gate: Gate, *, is_gnu: bool) -> list[Arg]:
    given = [arg for arg in args if arg.name == "-Wp," and (arg.value or "").startswith("-M")]
    if not given:
        return list(args)
    job = Job(args)
    text = ",".join(arg.value or "" for arg in given)
    found = re.fullmatch(r"(-MM?D),([^,]+)((?:,-MP|,-M[TQ],[^,]+)*)", text)
    if not found or job.phase != Phase.COMPILE or len(job.sources) != 1 or job.names & {"-MD", "-MMD", "-MF"}:
        return list(args)
    if not is_gnu and (len(given) > 1 or found[3]):
        return list(args)  # clang takes the file's name only from a list of two.
    words = [found[1], "-MF", found[2], *found[3].split(",")[1:]]
    if is_gnu and not {"-MT", "-MQ"} & {*words, *job.names}:
        words += ["-MQ", jobs.stem(job.sources[0].words[0]) + ".o"]  # Its preprocessor is not told of -o.
    if not gate.makes(changes.PREPROCESSOR_DEPFILE, given, words):
        return list(args)
    return [*(arg for arg in args if arg not in given), *gcc_parser.parse(words, origin=given[0].origin)]
