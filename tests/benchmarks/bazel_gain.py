"""Part of ggml under Bazel with a disk cache: alone, with genrules for nvcc, and with the shim's toolchain"""

import shutil

import toolchains
from bazel_workspace import workspace
from benchmarks.timing import cost_of, median_cost

KERNELS = [
    "acc",
    "scale",
    "norm",
    "template-instances/fattn-vec-instance-q4_0-q4_0",
    "template-instances/mmq-instance-q4_0",
]
SOURCES = [f"src/ggml-cuda/{name}.cu" for name in KERNELS]
PLAIN = ["gguf.cpp", "ggml-opt.cpp", "ggml-backend.cpp"]
FLAGS = ["-O3", "-std=c++17", "-DNDEBUG", "-Iinclude", "-Isrc", "--extended-lambda", "-arch=sm_80"]
COMMON = """HEADERS = glob(["include/*.h", "src/*.h", "src/ggml-cuda/**/*.cuh", "src/ggml-cuda/**/*.h"])
cc_library(name = "base", srcs = ["src/gguf.cpp", "src/ggml-opt.cpp", "src/ggml-backend.cpp", "src/ggml-alloc.c"],
    textual_hdrs = glob(["include/*.h", "src/*.h"]), copts = ["-Iinclude", "-O3"], linkstatic = True)
"""
ALONE = '[genrule(name = each + ".o", srcs = [each] + HEADERS, outs = [each + ".obj"], cmd = "%s -c %%s -o $@" %% each) for each in %r]'
WITH_THE_SHIM = 'cuda_library(name = "kernels", srcs = %r, textual_hdrs = HEADERS, copts = %r)'


def times(project, top, name):
    nvcc, header = toolchains.path("cublas") / "bin/nvcc", project / "src/ggml-cuda/common.cuh"
    shutil.copytree(toolchains.path("ggml") / "ggml", project.path, dirs_exist_ok=True)
    words, original = ["//:all", "--cxxopt=-std=c++17"], header.read_text()
    project.write({".bazelrc": f"build --disk_cache={top}/disk\n"})
    if name == "shim":
        load = 'load("@shim//:defs.bzl", "cuda_library")\n'
        project.write(
            {"BUILD": load + COMMON + WITH_THE_SHIM % (SOURCES, FLAGS), "shim.yaml": "toolchain: {hipcc: off}"}
        )
        project.run("shim", "bazel", "init", env={"SHIM_NVCC": nvcc})
        words.append("--config=shim")
    else:
        project.write({"BUILD": COMMON + ALONE % (" ".join([str(nvcc), *FLAGS]), SOURCES)})
    project.bazel("build", "--nobuild", *words)
    texts = {"cold": original, "a header edit": original + "int added();\n"}
    texts |= {
        "a switch to a new branch": original + "int other();\n",
        "a switch back": original,
        "a new output base": original,
    }
    for step, text in texts.items():
        header.write_text(text)
        if "base" in step:
            project.bazel("clean", "--expunge")
        yield step, cost_of(lambda: project.bazel("build", *words), 0)
    costs = []
    for number in range(3):
        project.write({f"src/{each}": f"{project.read(f'src/{each}').decode()}int edit{number};\n" for each in PLAIN})
        costs.append(cost_of(lambda: project.bazel("build", *words), 0))
    yield "an edit of three C++ files", median_cost(costs)


def run(project):
    costs = []
    for name in ("alone", "shim"):
        with workspace(top := project.top / name, example=None) as made:
            costs.append(dict(times(made, top, name)))
    print("| step | Bazel alone | with the shim |")
    for step, plain in costs[0].items():
        print(f"| {step} | {plain} | {costs[1][step].beside(plain)} |")
