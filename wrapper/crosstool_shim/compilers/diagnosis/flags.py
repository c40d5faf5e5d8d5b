"""Checks that a flag, or the lack of one, is the cause of a failure."""

from __future__ import annotations

import itertools
import os
import re
import shlex

from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.link import inputs, objects
from crosstool_shim.model import languages
from crosstool_shim.model.arguments import leaves, values_of
from crosstool_shim.model.job import Phase
from crosstool_shim.util import versions

_HALF_MACRO = r"__(?:CUDA|HIP)_NO_(?:HALF2?|BFLOAT162?)_(?:OPERATORS|CONVERSIONS)__"


def unknown_arch(failure: Failure) -> str:
    """ptxas says the same of an architecture that nvcc has, if it is another toolkit's."""
    supported = failure.facts.fact("supported_archs", failure.job).split(", ")
    named = re.findall(r"(?:architecture|Value) '(?:compute|sm)_(\w+)'", failure.text)
    return next((arch for arch in named if arch not in supported), "")


def host_too_new(failure: Failure) -> str:
    """The same error comes from another toolkit's headers, which have other limits."""
    family, version, limits = (
        failure.facts.fact(name, failure.job) for name in ("host_family", "host_version", "host_limits")
    )
    limit = re.search(rf"{family} up to (\d+)", limits)
    return "" if limit and versions.parse(version)[:1] <= (int(limit[1]),) else failure.facts.fact("host", failure.job)


def older_standard(failure: Failure) -> str:
    pattern = r"(?:requires at least|requires|needs) C\+\+ ?(14|17|20)"
    pattern += r"|C\+\+1[14] is (?:deprecated|no longer)[^\n]*?C\+\+(17)"
    needed = max(("".join(each) for error in failure.errors for each in re.findall(pattern, error)), default="")
    given = re.findall(r"\+\+(1\d|2\d)", " ".join(values_of(failure.job.args, "-std")))
    return f"c++{needed}" if needed and not (given and given[-1] >= needed) else ""


def half_macros(failure: Failure) -> str:
    """As a list for a rule."""
    defined: dict[str, bool] = {}
    for arg in leaves(failure.job.args):
        if arg.name in ("-D", "-U") and (macro := re.match(_HALF_MACRO, arg.value or "")):
            defined[macro[0]] = arg.name == "-D"
    types = {"HALF": r"\b(__)?half2?\b", "BFLOAT": "bfloat16"}
    kinds = [kind for kind, name in types.items() if any(re.search(name, error) for error in failure.errors)]
    return ", ".join(f"-U{name}" for name, is_on in defined.items() if is_on and any(kind in name for kind in kinds))


def stray_word(failure: Failure) -> str:
    job = failure.job
    for before, arg in itertools.pairwise([None, *job.args]):
        if not (arg and arg.is_input):
            continue
        word = arg.words[0]
        if before and not os.path.exists(word):
            following = (
                each.words[0]
                for each in itertools.takewhile(lambda each: each.is_input, job.args[job.args.index(arg) :])
            )
            for rest in itertools.accumulate(following, lambda start, more: f"{start} {more}"):
                if os.path.exists(path := f"{before.value or ''} {rest}"):
                    return f"The path {shlex.quote(path)} was cut at its space. Put it in quotes, or rename it."
        # The compiler's own message is clear about a source that is missing.
        is_source = arg.language and (os.path.isfile(word) or languages.of_path(word))
        is_unused = job.phase is not Phase.LINK and not is_source
        if (is_unused and len(job.sources) + len(job.link_inputs) > 1) or not word.strip():
            after = f", after {shlex.join(before.words)}," if before else ""
            told = f"The word {shlex.quote(word)}{after} is taken for an input file."
            return f"{told} Remove it, or quote what it belongs to."
    return ""


def device_code_size(failure: Failure) -> str:
    """Other data can overflow a relocation too."""
    has_kernels = re.search(r"nv_fatbin|nvFatBinSegment|hip_fatbin|hipFatBinSegment|__cuda|__hip", failure.text)
    found = (objects.inspect(each.path, failure.system) for each in inputs.files_of(failure.job.args, failure.system))
    return "over 2 GiB" if has_kernels or any(code.cuda or code.hip for code in found) else ""


def kernel_template(failure: Failure) -> str:
    """Other templates can be hidden and undefined too."""
    found = (objects.inspect(each.path, failure.system) for each in inputs.files_of(failure.job.args, failure.system))
    symbol = re.search(r"hidden symbol[: `]+([^'\n]+)|#20280-D", failure.text)
    is_nvccs = "nvcc" in failure.facts.compiler_names()
    return (symbol[1] or "a template") if symbol and (is_nvccs or any(code.cuda for code in found)) else ""


def from_nvcc(failure: Failure) -> str:
    """The input that the messages blame, if it holds CUDA code."""
    paths = (each.path for each in inputs.files_of(failure.job.args, failure.system))
    blamed = (path for path in paths if os.path.basename(path) in failure.text)
    by_name = re.findall(r"tmpxft_\S*|\S*\.cu\.o|\.nv\w+", failure.text)
    return next((path for path in blamed if objects.inspect(path, failure.system).cuda), "".join(by_name[:1]))
