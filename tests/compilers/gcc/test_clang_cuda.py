import pytest

import toolchains
from support import KERNEL

pytestmark = pytest.mark.matrix


@pytest.fixture
def clang(project):
    root = toolchains.path("clang-cuda")
    project.env.update(SHIM_NVCC=str(root / "bin/clang++"), CUDA_HOME=str(root), SHIM_CUDA_ARCHS="8.0;9.0")
    return [f"--cuda-path={root}/targets/x86_64-linux"]


def test_clang_as_the_cuda_compiler(project, clang):
    project.write({"a.cu": '#if __CUDA_ARCH__ == 900\n#include "device.h"\n#endif\n' + KERNEL, "device.h": ""})
    flags = ["--expt-relaxed-constexpr", "-fcf-protection", "-fstack-protector-strong", "-D_GLIBCXX_ASSERTIONS", "-MMD"]
    command = ["shim-c++", *clang, *flags, "-c", "a.cu", "-o", "a.o"]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"], project.last("a.o")
    assert b"device.h" in project.read("a.d")
    assert project.write({"device.h": "__device__ int added;"}).build(*command) == "miss"
    project.run("shim-c++", "a.o", "-o", "app")
    assert project.printed("./app") == "ok"


def test_an_embedded_file(project, clang):
    project.write({"a.c": 'char data[] = {\n#embed "data"\n};\n'})
    command = [project.env["SHIM_NVCC"], "-x", "c", "-w", "-c", "a.c", "-o", "a.o"]
    outcomes = [project.write({"data": text}).build(*command) for text in ("first", "first", "other")]
    assert outcomes == ["miss", "hit", "miss"] and b"other" in project.read("a.o")
