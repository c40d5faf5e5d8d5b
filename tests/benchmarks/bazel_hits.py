"""A repeated Bazel action from a new sandbox, beside ccache's hit in a folder that it knows"""

import os

import support
import toolchains
from benchmarks import sources
from benchmarks.hits import call
from benchmarks.timing import medians
from support import Project

ROUNDS = 101


def sandboxes(project, repository, count):
    """As linux-sandbox lays them out: a new number, and a link for each input."""
    inputs = {path.name: path for path in project.path.iterdir() if path.is_file()}
    for path in (repository / "wrapper", *(repository / "shim-bundle").rglob("*")):
        if path.is_file() and "local" not in path.parts:
            inputs[f"external/shim/{path.relative_to(repository)}"] = path
    for number in range(count):
        sandbox = Project(project.top, f"base/sandbox/linux-sandbox/{number}/execroot/_main")
        sandbox.env = {"PATH": "/usr/bin:/bin", "PWD": "/proc/self/cwd"}
        for name, target in inputs.items():
            (sandbox / name).parent.mkdir(parents=True, exist_ok=True)
            (sandbox / name).symlink_to(target)
        yield sandbox


def run(project):
    nvcc, ccache = support.cuda_root() / "bin/nvcc", toolchains.path("peers") / "bin/ccache"
    project.write({"a.c": sources.SMALL_C, "a.cu": sources.edited(sources.THRUST)})
    project.env["CCACHE_DIR"] = str(project.top / "ccache")
    repository = project.top / "base/external/shim"
    project.run("shim", "bazel", "fetch", "--into", repository, "--bazel-version", "8", env={"SHIM_NVCC": nvcc})
    fresh = iter(list(sandboxes(project, repository, 2 * (ROUNDS + 1))))
    for title, compiler, source in (("a small C file", "/usr/bin/gcc", "a.c"), ("the Thrust file", nvcc, "a.cu")):
        words = ["-O2", "-I.", "-MD", "-MF", "a.d", "-c", source, "-o", "a.o"]
        contestants = {
            "shim": lambda words=words: call(next(fresh), "external/shim/wrapper", *words),
            "ccache": lambda words=words, compiler=compiler: call(project, ccache, compiler, *words),
        }
        medians(contestants, 1)
        times = medians(contestants, ROUNDS)
        print(f"{title}:", ", ".join(f"{name} {seconds * 1000:.1f} ms" for name, seconds in times.items()), flush=True)
    os.chdir("/")
