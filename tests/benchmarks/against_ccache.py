"""Hits and misses, beside the plain compiler and ccache"""

import functools
import itertools

import toolchains
from benchmarks.timing import medians
from support import GCC, HIP_KERNEL, HIPCC, KERNEL, NVCC

THRUST = "#include <thrust/device_vector.h>\n#include <thrust/sort.h>\nvoid f(thrust::device_vector<int> &v) { thrust::sort(v.begin(), v.end()); }\n"
CASES = {
    "C++, <regex>": (
        GCC,
        '#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex("a+")); }\n',
    ),
    "CUDA, one kernel": (NVCC, KERNEL),
    "CUDA, a Thrust sort": (NVCC, THRUST),
    "HIP, one kernel": (HIPCC, HIP_KERNEL),
}


def run(project):
    ccache = toolchains.path("peers") / "bin/ccache"
    project.env.update(CCACHE_DIR=str(project.top / "ccache"), HIP_PLATFORM="amd")
    print(project.printed(ccache, "--version").splitlines()[0])
    print("| source | plain | miss / plain | ccache's miss / plain | hit | ccache's hit | hit / ccache's |")
    edits = itertools.count()
    for title, (compiler, text) in CASES.items():

        def build(*launcher, edit, compiler=compiler, text=text):
            if edit:
                project.write({compiler.source: f"{text}int edit = {next(edits)};\n"})
            project.run(*launcher, *compiler.command("-O2"))

        launchers = {"plain": [], "shim": ["shim"], "ccache": [ccache]}
        missed = medians({name: functools.partial(build, *each, edit=True) for name, each in launchers.items()}, 3)
        hit = medians({name: functools.partial(build, *launchers[name], edit=False) for name in ("shim", "ccache")}, 21)
        assert project.last("main.o").outcome == "hit"
        cells = [f"{missed['plain']:.2f} s", *(f"{missed[name] / missed['plain']:.2f}" for name in hit)]
        cells += [*(f"{seconds * 1000:.0f} ms" for seconds in hit.values()), f"{hit['shim'] / hit['ccache']:.1f}"]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
