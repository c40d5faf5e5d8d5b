"""A cold build at full -j, beside the plain one"""

import functools
import os
import shutil

from benchmarks import sources
from benchmarks.timing import medians

FILES = 4
MAKEFILE = f"""all: {" ".join(f"{n}.o" for n in range(FILES))}
%.o: %.cu
\t$(LAUNCHER) nvcc -O3 -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_86,code=sm_86 -c $< -o $@
"""


def run(project):
    project.write(
        {"Makefile": MAKEFILE, **{f"{n}.cu": sources.edited(sources.TILES, kernel=n + 3) for n in range(FILES)}}
    )

    def build(launcher):
        shutil.rmtree(project.cache, ignore_errors=True)
        project.run("make", "-B", f"-j{len(os.sched_getaffinity(0))}", f"LAUNCHER={launcher}")

    plain, shim = medians({name: functools.partial(build, name) for name in ("", "shim")}, 3).values()
    print(f"{FILES} files of tile kernels: plain {plain:.1f} s, shim {shim:.1f} s; ratio {shim / plain:.2f}")
