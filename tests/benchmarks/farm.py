"""The CPU time that stays on this machine when ggml is built on a BuildBox farm"""

import resource
import shutil

import servers
import toolchains
from benchmarks.ggml import TARGETS, TOP
from support import Project

PARTS = {"its C and C++ for the CPU": ["ggml-base", "ggml-cpu"], "25 of its CUDA files": TARGETS}


def run(project):
    options = {"CMAKE_BUILD_TYPE": "Release", "CMAKE_CUDA_ARCHITECTURES": "80-real", "GGML_CUDA": "ON"}
    options.update(CMAKE_CUDA_COMPILER=toolchains.path("cublas") / "bin/nvcc", GGML_CUDA_NO_VMM="ON", GGML_CCACHE="OFF")
    shutil.copytree(toolchains.path("ggml") / "ggml", project.write({"CMakeLists.txt": TOP}) / "ggml")
    cmake = toolchains.path("build-systems") / "bin/cmake"
    project.run(cmake, "-GNinja", "-Bbuild", *(f"-D{name}={value}" for name, value in options.items()))
    print("| part | plain | stays here | share that leaves | workers kept busy by one core | the shim's counters |")
    with servers.buildbox(Project(project.top, "farm").path) as server:
        for title, targets in PARTS.items():
            words = ["ninja", "-Cbuild", "-j4", *targets]
            plain = cpu_seconds(project, *words)
            here = cpu_seconds(project, "shim", "run", "--", *words, env={"SHIM_REMOTE_EXECUTOR": server.url})
            counters = {name: count for name, count in project.counters().items() if "stage" in name}
            print(
                f"| {title} | {plain:.0f} s | {here:.1f} s | {1 - here / plain:.2f} | {plain / here - 1:.1f} | {counters}"
            )
            project.run("shim", "stats", "--zero")


def cpu_seconds(project, *words, **options):
    """The farm is not counted, since it has not ended."""
    project.run("ninja", "-Cbuild", "-t", "clean")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    project.run(*words, **options)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
