import shutil

import pytest

import support
import toolchains

pytestmark = pytest.mark.toolchains


def test_meson(project):
    project.example("meson").run(
        toolchains.path("build-systems") / "bin/meson", "setup", "build", "--native-file", "shim.ini"
    )
    project.run("ninja", "-Cbuild")
    project.run("ninja", "-Cbuild", "clean")
    project.run("shim", "stats", "--zero")
    project.run("ninja", "-Cbuild")
    assert project.printed("build/app") == "42" and project.counters()["hit"] == 2
    assert "no work to do" in project.printed("ninja", "-Cbuild")


@pytest.mark.matrix
def test_a_pytorch_extension(project):
    python = toolchains.path("torch") / "bin/python"
    project.example("pytorch").env.update(
        CXX="shim-c++", PYTORCH_NVCC="shim-nvcc", TORCH_CUDA_ARCH_LIST="8.0", CUDA_HOME=str(support.cuda_root())
    )
    project.env["TORCH_NO_COMPILER_WRAPPER"] = "1"
    for _ in range(2):
        shutil.rmtree(project / "build", ignore_errors=True)
        done = project.run(python, "setup.py", "build_ext", "--inplace")
    assert project.counters()["hit"] == 2 and "not compatible" not in done.stderr
    assert project.printed(python, "-c", "import torch, fill; print(fill.value())") == "42"
