"""Files that are mostly optimiser, on one core, as a share of the plain compiler's wall time"""

import os
import re
import shutil
import time
from typing import NamedTuple

import support
import toolchains
from benchmarks import sources
from benchmarks.edits import TORCH_FLAGS, started_afresh

STEPS = ("cold", "first edit", "second edit", "lines moved", "kernel edit", "another release")
#: A peer's later edits cost what its first one does.
PEERS_STEPS = ("cold", "first edit", "another release")
SIZES = "".join(f"  tile<{size}, {size}, {size}><<<1, 32>>>(a, b, c);\n" for size in range(8, 17))
TILES = re.sub(r"(  tile<.*\n)+", SIZES, sources.edited(sources.TILES))


class Case(NamedTuple):
    words: list
    #: Folders to copy as `src`: the one to start from, and perhaps the next release's.
    trees: list
    header: str  # the one that gets a declaration
    kernel_edit: tuple  # a file, a text in it, and what takes that text's place


def cases(project):
    nvcc, tiles = support.cuda_root() / "bin/nvcc", project.top / "tiles"
    support.Project(project.top, "tiles").write({"a.cu": '#include "a.h"\n' + TILES, "a.h": "#pragma once\n"})
    tile_edit = ("a.cu", "n] * 3", "n] * 5")
    yield "tile kernels", Case([nvcc, "-arch=sm_80", "src/a.cu"], [tiles], "a.h", tile_edit)
    hip = ["hipcc", "--offload-arch=gfx90a", "-include", "hip/hip_runtime.h", "-x", "hip", "src/a.cu"]
    yield "tile kernels in HIP", Case(hip, [tiles], "a.h", tile_edit)

    ggml = [toolchains.path("cublas") / "bin/nvcc", "-arch=sm_80", "-std=c++17", "-DNDEBUG", "-use_fast_math"]
    ggml += ["-extended-lambda", "-Isrc/include", "-Isrc/src"]
    releases = [toolchains.path(name) / "ggml" for name in ("ggml-before", "ggml")]
    for name, edit in (
        ("mmq-instance-q4_0", ("mmq.cuh", "__syncthreads();", "__syncthreads(); __threadfence();")),
        ("fattn-vec-instance-q4_0-q4_0", ("fattn-vec.cuh", "__syncthreads();", "__syncthreads(); __threadfence();")),
    ):
        words, folder = [*ggml, f"src/src/ggml-cuda/template-instances/{name}.cu"], "src/ggml-cuda"
        yield f"ggml {name}", Case(words, releases, f"{folder}/common.cuh", (f"{folder}/{edit[0]}", *edit[1:]))

    flash, folder = toolchains.path("flash-attn") / "csrc", "flash_attn/src"
    words = [nvcc, "-arch=sm_80", "--use_fast_math", "--expt-extended-lambda", f"-I{flash}/cutlass/include"]
    words += project.printed(toolchains.path("torch") / "bin/python", "-c", TORCH_FLAGS).split()
    words = [word for word in words if "-D__CUDA_NO_" not in str(word)]
    edit = ("flash_fwd_kernel.h", "__syncthreads();", "__syncthreads(); __threadfence();")
    for name in ("hdim64_fp16_causal", "hdim128_bf16_causal"):
        source = f"src/flash_fwd_{name}_sm80.cu"
        yield f"flash-attn {name}", Case([*words, source], [flash / folder], "flash.h", edit)


def prepare(project, case, step):
    """False if the case lacks that step."""
    header, (name, old, new) = project / "src" / case.header, case.kernel_edit
    if step in ("cold", "another release"):
        if len(case.trees) == 1 and step != "cold":
            return False
        shutil.rmtree(project / "src", ignore_errors=True)
        shutil.copytree(case.trees[step != "cold"], project / "src")
    elif step == "kernel edit":
        text = (project / "src" / name).read_text()
        assert old in text
        project.write({f"src/{name}": text.replace(old, new)})
    else:
        text, added = header.read_text(), f"int {step.replace(' ', '_')}();\n"
        header.write_text(added + text if step == "lines moved" else f"{text}\n{added}")
    time.sleep(2)  # ccache does not trust a file that is newer.
    return True


def times(project, name, launcher, case):
    flags = ["--threads=2"] if name == "--threads" else []
    steps = {"shim": STEPS, "plain": ("cold", "another release"), "--threads": ("cold",)}.get(name, PEERS_STEPS)
    with started_afresh(project, name, [*launcher, support.cuda_root() / "bin/nvcc"]):
        for step in (step for step in steps if prepare(project, case, step)):
            start = time.perf_counter()
            project.run(*launcher, *case.words, *flags, "-O3", "-c", "-o", "a.o")
            yield step, time.perf_counter() - start


def run(project):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    project.env.update(CCACHE_DIR=project.cache, SCCACHE_DIR=project.cache, SCCACHE_SERVER_UDS=project.top / "socket")
    project.env["HIP_PLATFORM"] = "amd"
    launchers = {"plain": [], "shim": ["shim"], "--threads": []}
    launchers |= {name: [toolchains.path("peers") / "bin" / name] for name in ("ccache", "sccache")}
    launchers = {name: words for name, words in launchers.items() if name in os.environ.get("ONLY", name)}
    print(f"| source | step | {' | '.join(launchers)} |")
    for title, case in cases(project):
        if not re.search(os.environ.get("SOURCES", ""), title):
            continue
        plain, *others = (
            {} if name == "--threads" and "HIP" in title else dict(times(project, name, words, case))
            for name, words in launchers.items()
        )
        for step in others[0]:
            seconds = plain.get(step, plain["cold"])
            shares = (f"{each[step] / seconds:.2f}" if step in each else "" for each in others)
            print(f"| {title} | {step} | {seconds:.1f} s | {' | '.join(shares)} |", flush=True)
