import pytest

import support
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


@pytest.mark.parametrize(("release", "flags"), [(19, ["-O2"]), (22, ["-O2"]), (22, ["-fgpu-rdc"])], ids=str)
def test_its_stages_make_clangs_object_and_a_new_architecture_reuses_the_rest(project, clang, release, flags):
    start = support.clang_22() if release == 22 else [project.env["SHIM_NVCC"], *clang]
    words = [*start, *flags, "--offload-arch=sm_80", "-MD", "-c", "a.cu"]
    done = project.write({"a.cu": "#warning look\n" + KERNEL}).run("shim", *words, env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, (done.stderr, project.counters())
    assert done.stderr == project.run(*words).stderr
    project.run("shim", *words, "--offload-arch=sm_86")
    # clang 22 gives each pass the list of architectures, so only the assembler is spared.
    assert project.counters()["stage.reused"] == (1 if release == 22 else 2)


def test_a_link_that_would_lose_its_relocatable_kernels_is_refused(project):
    project.write({"a.cu": KERNEL}).run(*support.clang_22(), "--offload-arch=sm_80", "-fgpu-rdc", "-c", "a.cu")
    assert "set SHIM_NVCC to it" in project.fail("shim-c++", "a.o")


@pytest.mark.parametrize(("release", "flags"), [(19, []), (22, []), (22, ["-ffast-math"])], ids=str)
def test_an_edit_that_leaves_the_device_code_alone_skips_the_back_end(project, clang, release, flags):
    start = support.clang_22() if release == 22 else [project.env["SHIM_NVCC"], *clang]
    words = [*start, *flags, "-O3", "--offload-arch=sm_80", "-c", "a.cu"]
    kernel = "#warning look\n__global__ void k(float *p) { p[0] = sinf(p[1]) * 2 + p[2]; }\n"
    for text, reused in ((kernel, 0), ("\nvoid host() {}\n" + kernel, 1), (kernel.replace("2 +", "3 +"), 1)):
        done = project.write({"a.cu": text}).run("shim", *words, env={"SHIM_STAGES": "check"})
        assert project.counters().get("stage.kernels_reused", 0) == reused
        assert done.stderr == project.run(*words).stderr
    assert project.counters()["stage.checked"] == 3
