"""A known failure keeps the compiler's output, and gains the cause and the fix."""

import re

import pytest

import support
from support import HIP_KERNEL, KERNEL

TEMPLATE = (
    "template <class T> __global__ void fill(T *);\nint main(int n, char **) { if (n > 5) fill<int><<<1, 1>>>(0); }"
)
INSTANCE = "template <class T> __global__ void fill(T *p) { *p = 1; }\ntemplate __global__ void fill<int>(int *);"
GLOBAL_PTR = "#error multiple overloads of 'global_ptr' instantiate to the same signature\n"


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("command", "text", "fix"),
    [
        ("nvcc -gencode=arch=compute_,code=sm_", KERNEL, "SHIM_CUDA_ARCHS"),
        (
            "nvcc -arch=sm_90a",
            '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }',
            "arch=compute_90a,code=sm_90a",
        ),
        ("nvcc -arch=sm_75", '__global__ void k() { asm volatile("cp.async.commit_group;"); }', "SHIM_CUDA_ARCHS=80"),
        ("nvcc -std=c++26", KERNEL, "standards: {cuda: c++2"),
        ("nvcc", "__device__ int other();\n__global__ void k(int *p) { *p = other(); }", "-rdc=true"),
        ("nvcc -ccbin /no/g++", KERNEL, "SHIM_HOST_COMPILER"),
        ("hipcc --offload-arch=gfx942", HIP_KERNEL, "gfx942"),
        ("hipcc --offload-arch=gfx906 --offload-arch=gfx906:xnack-", HIP_KERNEL, "xnack"),
        ("hipcc --offload-arch=gfx906", "#include <thrust/sort.h>", "rocThrust"),
        ("g++ -x c++", GLOBAL_PTR, "Eigen"),
    ],
)
def test_advice(project, command, text, fix):
    project.write({"a.cu": text})
    words = [*command.split(), "-c", "a.cu"]
    plain = project.attempt(*words, env={"HIP_PLATFORM": "amd"})
    done = project.attempt("shim", *words)
    own, mark, said = done.stderr.partition("shim:")
    assert fix in said and all(line.startswith("shim:") for line in (mark + said).splitlines())
    assert (done.returncode, without_temporaries(own)) == (plain.returncode, without_temporaries(plain.stderr))


def without_temporaries(text):
    return re.sub(r"\S*/tmp/\S+", "", text)


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("flags", "files"),
    [
        (["-gencode=arch=compute_60,code=sm_60", "-gencode", "arch=compute_80,code=sm_80"], {"a.cu": KERNEL}),
        (["-std=c++14"], {"a.cu": "#include <cuda/std/type_traits>\n" + KERNEL}),
        ([], {"a.cu": TEMPLATE, "b.cu": INSTANCE}),
    ],
)
def test_the_settings_that_advice_gives_work_when_pasted(project, flags, files):
    said = project.write(files).fail("shim-nvcc", *flags, *files)
    project.write({"shim.yaml": re.search(r"shim: +((?:rules|standards): .*[\]}])", said)[1]})
    project.run("shim-nvcc", *flags, *files)
    assert project.attempt("./a.out").returncode == 0


@pytest.mark.parametrize("compiler", [support.GCC, support.NVCC])
def test_a_compiler_killed_for_memory(project, compiler):
    project.write({compiler.source: "int x;"}).script("bin/as", "kill -9 $$")
    project.first_on_path("bin")
    assert "memory ran out" in project.fail("shim", *compiler.command())


@pytest.mark.toolchains
@pytest.mark.parametrize(
    "command",
    [
        "shim-c++ -x cuda -x rocm a.cc",
        "shim-c++ -x rocm -x cuda a.cc",
        "shim-c++ --offload-arch=gfx906 a.cu",
        "hipcc --offload-arch=sm_80 a.hip",
        "shim-c++ -DGOOGLE_CUDA=1 -DTENSORFLOW_USE_ROCM=1 a.cu",
    ],
)
def test_mixing_cuda_and_rocm_is_a_named_conflict(project, command):
    said = project.fail("shim", *command.split(), "-c")
    assert "conflict" in said and "ROCm" in said and "CUDA" in said and "10-conflicts.yaml" in said


@pytest.mark.toolchains
def test_an_ordinary_error_gets_no_advice(project):
    assert project.write({"a.cu": "int x = ;"}).fail("shim-nvcc", "-c", "a.cu") == ""


def test_a_projects_own_advice(project):
    advice = "advice: [{id: a, error: '(\\w+)\\.pb\\.h: No such', say: 'Run protoc on ${1}.proto.'}]"
    project.write({"shim.yaml": advice, "a.c": '#include "model.pb.h"'})
    assert project.fail("shim-cc", "-c", "a.c") == "shim: Run protoc on model.proto."
