"""25 files of ggml-cuda through its own CMake files, with every object compared with plain nvcc's"""

import os
import shutil
import subprocess

import toolchains
from benchmarks.timing import cost_of, memory_in_use
from crosstool_shim.util import elf
from support import Project

FILES = """acc add-id arange argmax clamp conv-transpose-1d conv2d-dw conv2d-transpose count-equal cross-entropy-loss diag
fill gla im2col opt-step-adamw opt-step-sgd out-prod pad pool2d roll scale softcap tsembd upscale wkv""".split()  # noqa: SIM905
TARGETS = [f"ggml/src/ggml-cuda/CMakeFiles/ggml-cuda.dir/{name}.cu.o" for name in FILES]
TOP = "cmake_minimum_required(VERSION 3.18)\nproject(top C CXX)\nadd_subdirectory(ggml)\n"
#: Plain nvcc, given the path map, the module id and the lasting temporary names that the shim's objects have.
PLAIN = """for word; do case $word in *.cu) source=$word ;; esac; done
root=$(dirname "$0"); kept=$(mktemp -d)
"$@" "-Xcompiler=-ffile-prefix-map=$root=." -Xcudafe "--orig_src_path_name=/root${source#"$root"}" --keep --keep-dir "$kept"
status=$?; rm -r "$kept"; exit $status"""
#: Each step's title, its architectures, and its edit: a file, a text in it, and what takes that text's place.
#: An empty text stands for the file's end.
STEPS = [
    ("cold", "80-real", None),
    ("rebuild", "80-real", None),
    ("a line at the end of common.cuh", "80-real", ("common.cuh", "", "typedef int added;\n")),
    ("second checkout", "80-real", None),
    ("kernel edit", "80-real", ("scale.cu", "(x[i_src]) + bias", "(x[i_src]) - bias")),
    ("host edit", "80-real", ("scale.cu", "op_params + 1", "op_params + 2")),
    ("comment in common.cuh", "80-real", ("common.cuh", "#pragma once", "#pragma once // A comment.")),
    # The first checkout's warm compilers are gone, as after a break of ten minutes.
    ("that line, with warm compilers to be made", "80-real", ("common.cuh", "", "typedef int added_later;\n")),
    ("a second architecture", "80-real;86-real", None),
]
#: For these, nvcc with no cache would do a cold build's work, and make the objects that it has.
AS_COLD = ("rebuild", "second checkout", "comment in common.cuh")


class Contestant:
    def __init__(self, top, name, launcher):
        self.top, self.name, self.launcher = top / name, name, launcher
        self.project = self.cold_cost = None
        #: What its server or its parked compilers hold between builds.
        self.resident_bytes = 0

    def check_out(self, name):
        project = self.project = Project(self.top, name).write(
            {"CMakeLists.txt": TOP, "shim.yaml": "cache: {map_paths: true}"}
        )
        shutil.copytree(toolchains.path("ggml") / "ggml", project / "ggml")
        project.script("plain", PLAIN)
        project.env.update(CCACHE_DIR=self.top / "ccache", CCACHE_BASEDIR=project.path)
        project.env.update(
            SCCACHE_DIR=self.top / "sccache", SCCACHE_SERVER_UDS=self.top / "socket", SCCACHE_BASEDIRS=project.path
        )
        self.stop()
        if self.name == "sccache":
            project.run(self.launcher, "--start-server", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def stop(self):
        if self.name == "sccache" and self.project:
            self.project.attempt(self.launcher, "--stop-server")
        if self.name == "shim" and self.project:
            self.project.attempt("shim", "warm", "stop")
        self.resident_bytes = 0

    def configure(self, archs):
        options = {"CMAKE_BUILD_TYPE": "Release", "CMAKE_CUDA_ARCHITECTURES": archs, "GGML_CUDA": "ON"}
        options.update(
            CMAKE_CUDA_COMPILER=toolchains.path("cublas") / "bin/nvcc", GGML_CUDA_NO_VMM="ON", GGML_CPU="OFF"
        )
        options.update(CMAKE_CUDA_COMPILER_LAUNCHER=self.launcher or self.project / "plain", GGML_CCACHE="OFF")
        if self.name == "--threads":
            options["CMAKE_CUDA_FLAGS"] = "--threads=2"
        cmake = toolchains.path("build-systems") / "bin/cmake"
        self.project.run(cmake, "-GNinja", "-Bbuild", *(f"-D{name}={value}" for name, value in options.items()))

    def take(self, title, archs, edit):
        if title in AS_COLD and not self.launcher:
            return self.cold_cost
        if "checkout" in title or title == "cold":
            self.check_out(title.replace(" ", "-"))
        if edit:
            path = self.project / "ggml/src/ggml-cuda" / edit[0]
            text = path.read_text()
            assert edit[1] in text
            path.write_text(text.replace(*edit[1:], 1) if edit[1] else text + edit[2])
        elif title == "rebuild":
            self.project.run("ninja", "-Cbuild", "-t", "clean")
        else:
            self.configure(archs)
        jobs, before = len(os.sched_getaffinity(0)), memory_in_use()
        cost = cost_of(
            lambda: self.project.run("ninja", "-Cbuild", f"-j{jobs}", *TARGETS), before - self.resident_bytes
        )
        self.resident_bytes += memory_in_use() - before
        self.cold_cost = self.cold_cost or cost
        return cost


def run(project):
    peers = toolchains.path("peers") / "bin"
    launchers = {"plain": "", "shim": "shim", "--threads": "", "ccache": peers / "ccache", "sccache": peers / "sccache"}
    plain, shim, *others = (
        Contestant(project.top, name, each) for name, each in launchers.items() if name in os.environ.get("ONLY", name)
    )
    print(f"| step | plain | {' | '.join(each.name for each in (shim, *others))} | the shim's counters |")
    try:
        for title, archs, edit in STEPS[: int(os.environ.get("STEPS", len(STEPS)))]:
            baseline = plain.take(title, archs, edit)
            shares = [each.take(title, archs, edit).beside(baseline) for each in (shim, *others)]
            counters = {name: count for name, count in shim.project.counters().items() if count and name != "saved_ms"}
            print(f"| {title} | {baseline} | {' | '.join(shares)} | {counters} |", flush=True)
            for target in TARGETS:
                objects = (each.project.read(f"build/{target}") for each in (plain, shim))
                assert not (differing := elf.differences(*objects)), (target, differing)
            assert not any(name.startswith(("unsplit", "uncached", "trouble")) for name in counters)
            shim.project.run("shim", "stats", "--zero")
    finally:
        for each in (shim, *others):
            each.stop()
    print(shim.project.printed("shim", "report", "--top=3"))
