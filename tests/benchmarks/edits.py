"""A cold compile and three changes, as a share of plain nvcc's wall time"""

import collections
import os
import shutil
import statistics
import subprocess
import time

import support
import toolchains
from benchmarks import sources

ROUNDS = int(os.environ.get("ROUNDS", "3"))
TWO = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_86,code=sm_86"]
THREE = [*TWO, "-gencode=arch=compute_90,code=sm_90"]
STEPS = {
    "cold": (3, 3, TWO),
    "kernel edit": (5, 3, TWO),
    "host edit": (5, 5, TWO),
    "a third architecture": (5, 5, THREE),
}


def run(project):
    peers, nvcc = toolchains.path("peers") / "bin", support.cuda_root() / "bin/nvcc"
    caches = {"CCACHE_DIR": project.top / "ccache", "SCCACHE_DIR": project.top / "sccache"}
    project.env.update(caches, SCCACHE_SERVER_UDS=project.top / "socket")
    contestants = {"plain": [nvcc], "shim": ["shim", nvcc], "--threads": [nvcc, "--threads=2"]}
    contestants.update({name: [peers / name, nvcc] for name in ("ccache", "sccache")})
    contestants = {name: words for name, words in contestants.items() if name in os.environ.get("ONLY", name)}
    print(f"| source | step | {' | '.join(contestants)} |")
    for title, text in (("unrolled tile kernels", sources.TILES), ("a Thrust sort", sources.THRUST)):
        times = collections.defaultdict(list)
        for _ in range(ROUNDS):
            for folder in (project.cache, *caches.values()):
                shutil.rmtree(folder, ignore_errors=True)
            project.run(peers / "sccache", "--start-server", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            try:
                # Each learns its compiler first, as it would have from the build's first file.
                for name in contestants.keys() & {"shim", "ccache", "sccache"}:
                    project.write({"first.cu": ""}).run(*contestants[name], "-c", "first.cu")
                for step, (kernel, host, archs) in STEPS.items():
                    project.write({"a.cu": sources.edited(text, kernel, host)})
                    for name, words in contestants.items():
                        if name in ("plain", "--threads") and "edit" in step:
                            times[step, name] = times["cold", name]  # They do the same work.
                            continue
                        start = time.perf_counter()
                        project.run(*words, "-O3", *archs, "-c", "a.cu", "-o", "a.o")
                        times[step, name].append(time.perf_counter() - start)
            finally:
                project.run(peers / "sccache", "--stop-server")
        for step in STEPS:
            plain, *others = (statistics.median(times[step, name]) for name in contestants)
            print(
                f"| {title} | {step} | {plain:.1f} s | {' | '.join(f'{each / plain:.2f}' for each in others)} |",
                flush=True,
            )
