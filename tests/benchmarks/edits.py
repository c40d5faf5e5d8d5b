"""A cold compile and edits, as a share of plain nvcc's wall time. In brackets: of its CPU time, and peak memory"""

import collections
import contextlib
import functools
import os
import shutil
import subprocess

import support
import toolchains
from benchmarks import sources
from benchmarks.timing import cost_of, median_cost, memory_in_use

ROUNDS = int(os.environ.get("ROUNDS", "3"))
#: The arguments of `sources.edited`.
EDITS = {
    "cold": (3, 3),
    "first edit": (4, 3),
    "second edit": (4, 4),
    "kernel edit": (5, 4),
    "host edit": (5, 5),
    "a line added": (5, 5, True),
    "a third architecture": (5, 5, True),
}
#: Only the shim is quicker after these, so the others skip them.
WARMING_UP = ("first edit", "second edit")
TORCH_FLAGS = """import sysconfig, torch.utils.cpp_extension as extension
print(*(f"-isystem={folder}" for folder in [*extension.include_paths(), sysconfig.get_path("include")]))
print(*extension.COMMON_NVCC_FLAGS, "-std=c++20", "-Xcompiler=-fPIC")"""


def run(project):
    peers, nvcc = toolchains.path("peers") / "bin", support.cuda_root() / "bin/nvcc"
    project.env.update(CCACHE_DIR=project.cache, SCCACHE_DIR=project.cache, SCCACHE_SERVER_UDS=project.top / "socket")
    contestants = {"plain": [nvcc], "shim": ["shim", nvcc], "--threads": [nvcc, "--threads=2"]}
    contestants.update({name: [peers / name, nvcc] for name in ("ccache", "sccache")})
    contestants = {name: words for name, words in contestants.items() if name in os.environ.get("ONLY", name)}
    torch_flags = project.printed(toolchains.path("torch") / "bin/python", "-c", TORCH_FLAGS).split()
    cases = {
        "tile kernels": (sources.TILES, [], [80, 86]),
        "a Thrust sort": (sources.THRUST, [], [80, 86]),
        "torch/extension.h": (sources.TORCH, torch_flags, [80]),
    }
    print(f"| source | step | {' | '.join(contestants)} |")
    for title in (title for title in cases if title in os.environ.get("SOURCES", title)):
        costs = collections.defaultdict(list)
        for _ in range(ROUNDS):
            for name, words in contestants.items():
                for step, cost in edit_and_compile(project, name, words, *cases[title]):
                    costs[step, name].append(cost)
        for step in (step for step in EDITS if costs[step, "plain"]):
            plain, *others = (costs[step, name] and median_cost(costs[step, name]) for name in contestants)
            shares = (each.beside(plain) if each else "" for each in others)
            print(f"| {title} | {step} | {plain} | {' | '.join(shares)} |", flush=True)


def edit_and_compile(project, name, words, text, flags, archs):
    idle_bytes, has_cache = memory_in_use(), name not in ("plain", "--threads")
    with started_afresh(project, name, words):
        for step, edit in EDITS.items():
            is_skipped = step in WARMING_UP and name not in ("plain", "shim")
            if is_skipped or (step == "a third architecture" and len(archs) == 1):
                continue
            project.write({"a.cu": sources.edited(text, *edit)})
            targets = [*archs, 90] if step == "a third architecture" else archs
            gencode = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in targets]
            work = functools.partial(project.run, *words, "-O3", *flags, *gencode, "-c", "a.cu", "-o", "a.o")
            # With no cache, an edit is the same work as a cold compile.
            if has_cache or step in ("cold", "a third architecture"):
                cost = cost_of(work, idle_bytes)
            yield step, cost


@contextlib.contextmanager
def started_afresh(project, name, words):
    shutil.rmtree(project.cache, ignore_errors=True)
    if name == "sccache":
        project.run(words[0], "--start-server", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        # Each learns its compiler first, as it would have from the build's first file.
        project.write({"first.cu": ""}).run(*words, "-c", "first.cu")
        yield
    finally:
        project.run(*([words[0], "--stop-server"] if name == "sccache" else ["shim", "warm", "stop"]))
