"""Leaves a command only the architectures that the GPUs of `toolchain.only_archs` would run."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from crosstool_shim.compilers.detect import gpus
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.model import archs, changes
from crosstool_shim.model.archs import CudaArch, Gpus
from crosstool_shim.model.arguments import Dialect, Trait, values_of, words_of
from crosstool_shim.model.best_code import best_cuda, best_hip
from crosstool_shim.model.job import Job, Phase
from crosstool_shim.model.languages import Language
from crosstool_shim.util.startup.tuples import NamedTuple

SETTING = "toolchain.only_archs"
_NAME = r"\d+[af]?"


class Target(NamedTuple):
    """As in -gencode arch=compute_VIRTUAL,code=KIND_NAME."""

    virtual: str
    kind: str
    name: str


class Narrowing(NamedTuple):
    offered: Sequence[str]
    #: The flags that take the place of those which name architectures. None if they can stay.
    flags: Sequence[str] | None


def narrowed(job: Job, facts: Facts) -> Job:
    is_for_gpus = job.phase in (Phase.COMPILE, Phase.DEVICE_LINK, Phase.LINK) and not job.is_sycl
    if not is_for_gpus or any(arg.text.startswith("--no-offload-arch") for arg in job.args):
        return job
    named = [arg for arg in job.args if arg.has(Trait.ARCH)]
    is_nvcc = any(arg.dialect is Dialect.NVCC for arg in named)
    # hipcc may have them from a variable. OpenMP's offloading takes the same flag.
    is_clang = not is_nvcc and (facts.languages(job) & {Language.CUDA, Language.HIP} or "-fopenmp" not in job.names)
    if not (is_nvcc or (is_clang and (named or Language.HIP in facts.languages(job)) and facts.archs(job))):
        return job
    text = facts.context.settings.text(SETTING)
    wanted = gpus.named_by(text, facts.context.memo)
    offered, flags = _for_nvcc(job, wanted, facts) if is_nvcc else _for_clang(facts.archs(job), wanted)
    if flags is None or not facts.gate.is_open(changes.ONLY_ARCHS) or facts.gate.is_under_test(words_of(named)):
        return job
    if not flags:
        why = f"none of them runs on {text}" if wanted.cuda or wanted.hip else "no GPU was found here"
        facts.context.trace.warn(
            f"warning: {', '.join(offered)} are built as the command asks, since {why} ({SETTING})."
        )
        return job
    # clang warns of a flag for a pass that does not run.
    gone = {name.partition(":")[0] for name in offered} - set(re.findall(r"(?<==)[\w-]+", " ".join(flags)))
    named += [arg for arg in job.args if not is_nvcc and arg.words[0].removeprefix("-Xarch_") in gone]
    if not facts.gate.makes(changes.ONLY_ARCHS, named, flags):
        return job
    position = next((number for number, arg in enumerate(job.args) if arg in named), 0)
    rest = [arg for arg in job.args if arg not in named]
    return Job([*rest[:position], *facts.parse(flags, "the shim"), *rest[position:]])


def _for_clang(names: Sequence[str], wanted: Gpus) -> Narrowing:
    cuda = [name for name in names if re.fullmatch(_NAME, name)]
    if "native" in names:
        return Narrowing(names, None)
    kept = {name for gpu in wanted.hip for name in best_hip(gpu, names)}
    for gpu in wanted.cuda:
        # Where clang adds PTX, it does so for each.
        kept.add(best_cuda(gpu.name, cuda, is_machine_code=True) or best_cuda(gpu.name, cuda, is_machine_code=False))
    spelled = {name: f"sm_{name}" if name in cuda else name for name in names}
    flags = [f"--offload-arch={spelled[name]}" for name in names if name in kept]
    return Narrowing(list(spelled.values()), flags if len(flags) < len(names) else None)


def _for_nvcc(job: Job, wanted: Gpus, facts: Facts) -> Narrowing:
    offered = _targets(job, archs.split(facts.fact("supported_archs", job)))
    is_linked = job.relocatable or job.phase is not Phase.COMPILE
    chosen = {target for gpu in wanted.cuda for target in _best(gpu, offered, is_linked=is_linked)}
    kept = [target for target in offered if target in chosen]
    # PTX beside its machine code costs nothing.
    dropped = [each for each in offered if each not in kept]
    saves = any(each.kind != "compute" or each.virtual not in {other.virtual for other in kept} for each in dropped)
    flags = [f"-gencode=arch=compute_{each.virtual},code={each.kind}_{each.name}" for each in kept]
    return Narrowing([f"{each.kind}_{each.name}" for each in offered], flags if saves else None)


def _best(gpu: CudaArch, offered: Sequence[Target], *, is_linked: bool) -> list[Target]:
    def best(kind: str) -> list[Target]:
        names = [each.name for each in offered if each.kind == kind]
        name = best_cuda(gpu.name, names, is_machine_code=kind == "sm")
        # The link may ask for sm_90 where this compile has sm_90a too.
        fitting: Collection[str] = (name, name.rstrip("af")) if is_linked else (name,)
        return [each for each in offered if each.kind == kind and each.name in fitting]

    binary = best("sm") if gpu.binary else []
    ptx = best("compute") if gpu.ptx or not binary else []
    # nvcc links no device code for a target of PTX alone.
    beside = [each for each in offered if is_linked and not binary and each.virtual in {other.name for other in ptx}]
    return [*binary, *ptx, *beside, *best("lto")]


def _targets(job: Job, supported: Sequence[str]) -> list[Target]:
    """Empty unless all are understood. nvcc is then left to judge them."""
    pairs = [
        re.fullmatch(r"arch=([^,]+),code=(.+)", re.sub(r"""[\\"'\[\]]""", "", value))
        for value in values_of(job.args, "-gencode")
    ]
    lists = [(pair[1], pair[2]) if pair else ("", "") for pair in pairs]
    arch, codes = job.value("-arch") or "", re.sub(r"""[\\"'\[\]]""", "", ",".join(values_of(job.args, "-code")))
    if arch in ("all", "all-major") and not codes and "-dlto" not in job.names:
        plain = [name for name in supported if name.isdigit()]
        majors = [name for name in plain if name.endswith("0")]
        lists += [(f"compute_{name}", f"sm_{name}") for name in plain if arch == "all" or name in (*majors, plain[0])]
        lists.append((f"compute_{majors[-1]}", f"compute_{majors[-1]}"))
    elif arch.startswith("sm_") and not codes and "-dlto" not in job.names:
        lists.append((virtual := arch.replace("sm", "compute"), f"{arch},{virtual}"))
        if (plain_one := virtual.rstrip("af")) != virtual:
            lists.append((plain_one, plain_one))
    elif arch or codes:
        lists.append((arch, codes or arch))
    targets = []
    for virtual, listed in lists:
        for code in listed.split(","):
            found = re.fullmatch(f"compute_({_NAME}) (sm|compute|lto)_({_NAME})", f"{virtual} {code.strip()}")
            if not found:
                return []
            targets.append(Target(*found.groups()))
    return list(dict.fromkeys(targets))
