"""The wheel for Arm, with Arm's own nvcc, gcc and Python, under qemu."""

import zipfile

import pytest

import chroots
import toolchains
from support import KERNEL, Project, copy_of_the_repository

pytestmark = pytest.mark.matrix
NEWEST = "/usr/local/lib/python3.13/dist-packages/nvidia/cu13/bin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A virtual environment, into which the wheel is unpacked from outside, since pip is slow under qemu."""
    project = Project(top := tmp_path_factory.mktemp("arm"))
    copy_of_the_repository(project, project.path)
    project.run("make", "dist", "MACHINE=aarch64", env={"XDG_CACHE_HOME": toolchains.TOOLS / "zig-cache"})
    (wheel,) = (project / "dist").glob("*manylinux*_aarch64.whl")
    project.run(
        *chroots.inside("aarch64", top),
        "/usr/bin/python3",
        "-m",
        "venv",
        "--without-pip",
        "--system-site-packages",
        top / "venv",
    )
    zipfile.ZipFile(wheel).extractall(packages := top / "venv/lib/python3.13/site-packages")
    for script in packages.glob("*.data/scripts/*"):
        (program := top / "venv/bin" / script.name).write_bytes(
            script.read_bytes().replace(b"#!python", b"#!%s/venv/bin/python" % bytes(top), script.name == "shim-python")
        )
        program.chmod(0o755)
    return top


@pytest.fixture
def arm(project, installed):
    """The words that go before a command."""
    path = f"PATH={installed}/venv/bin:/usr/bin:{NEWEST}"
    return [*chroots.inside("aarch64", installed, project.top), "/usr/bin/env", path]


def test_a_split_compile_a_hit_a_link_and_shim_run(project, arm):
    project.write({"a.cu": KERNEL, "Makefile": "app:\n\tnvcc -c a.cu -o a.o\n"})
    project.run(*arm, "shim", "nvcc", "-c", "a.cu", "-o", "a.o", env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, project.counters()
    assert project.read("a.o")[18] == 183  # EM_AARCH64
    assert "1 hit" in project.run(*arm, "shim", "run", "--", "make").stderr
    project.run(*arm, "shim-c++", "a.o")
    assert project.printed(*arm, "./a.out") == "ok"


def test_headers_that_an_older_toolkit_cannot_parse(project, arm):
    project.write({"a.cu": "#include <math.h>\nfloat f(float x) { return sinf(x); }", "b.cu": "#include <arm_neon.h>"})
    nvcc = ["/opt/cuda-11.8/bin/nvcc", "-ccbin", "g++-12", "-allow-unsupported-compiler", "-c"]
    assert "math-vector.h" in project.attempt(*arm, *nvcc, "a.cu").stderr
    assert "arm-math-vector-overlay" in project.run(*arm, "shim", *nvcc, "a.cu").stderr
    assert "#ifndef __CUDACC__" in project.fail(*arm, "shim", *nvcc, "b.cu")
