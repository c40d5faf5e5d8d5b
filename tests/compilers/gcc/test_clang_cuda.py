import pytest

import support
import toolchains
from crosstool_shim.util import bundles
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


@pytest.mark.matrix
def test_a_path_inside_a_compressed_bundle_keeps_the_object_to_its_checkout(tmp_path):
    text = "#define assert(x) x\n__attribute__((device)) char name[999] = assert(__FILE__);\n"
    outcomes = []
    for name in ("first", "first", "second"):
        project = support.Project(tmp_path, name).write({"shim.yaml": "project: one", "a.hip": text})
        flags = ["--offload-arch=gfx906", "-nogpulib", "-nogpuinc", "--offload-compress", "--no-offload-new-driver"]
        outcomes.append(project.build(support.clang_22()[0], *flags, "-c", project / "a.hip", "-o", "a.o"))
        assert f"/{name}/a.hip".encode() in bundles.unpacked(project.read("a.o"))
    assert outcomes == ["miss", "hit", "miss"]
