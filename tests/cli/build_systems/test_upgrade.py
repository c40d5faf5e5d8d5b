"""The files that the last release wrote, and the entries of any, go on working once the shim is upgraded under them."""

import sys

import pytest

import servers
import toolchains
from bazel_workspace import workspace
from machines import build, compile_words, machine
from support import KERNEL, REPOSITORY, Project

pytestmark = pytest.mark.releases


def install(project, source):
    venv = project.top / "venv"
    if not venv.exists():
        project.run(sys.executable, "-m", "venv", venv)
        project.first_on_path(venv / "bin")
    project.run(venv / "bin/pip", "install", "-q", source)


def test_wrappers_and_the_cmake_file(tmp_path):
    project = Project(tmp_path).example("cmake-separable").write({"k.cc": KERNEL})
    install(project, toolchains.path("release-40a112b") / "source")
    project.run("shim", "crosstool", "cuda", "-o", "wrapper")
    project.run("shim", "cmake", "init")
    project.run("cmake", "-GNinja", "-Bearlier", "-DCMAKE_TOOLCHAIN_FILE=shim.cmake")
    install(project, REPOSITORY)

    for outcome in ("miss", "hit"):
        project.run("env", "-i", "./wrapper", "-x", "cuda", "-c", "k.cc", "-o", "k.o")
        assert project.last("k.o").outcome == outcome
    project.run("cmake", "-GNinja", "-Blater", "-DCMAKE_TOOLCHAIN_FILE=shim.cmake")
    for folder in ("earlier", "later"):
        project.run("ninja", "-C", folder)
        assert project.printed(f"{folder}/app") == "42"
    assert project.printed(tmp_path / "venv/bin/python", "-m", "crosstool_shim", "--version").startswith("shim ")


@pytest.mark.matrix
@pytest.mark.parametrize("start", [servers.redis, servers.nginx, servers.s3, servers.buildbox, servers.shared_folder])
def test_what_it_put_on_a_server(tmp_path, start):
    with start(tmp_path) as server:
        earlier = machine(tmp_path, "earlier", server)
        install(earlier, f"{toolchains.path('release-a2af619') / 'source'}[all]")
        earlier.run("shim", *compile_words(earlier))
        assert build(machine(tmp_path, "later", server)) == "hit"


@pytest.mark.matrix
def test_a_bazel_workspace(tmp_path):
    with workspace(tmp_path) as project:
        install(project, release := toolchains.path("release-40a112b") / "source")
        project.write({"BUILD.bazel": (release / "examples/bazel/BUILD.bazel").read_bytes()})
        project.run("shim", "bazel", "init")
        assert project.app()[0] == "1 2 3"
        install(project, REPOSITORY)

        project.write({"shim.yaml": project.read("shim.yaml").replace(b"VALUE=2", b"VALUE=7")})
        assert project.app()[0] == "1 7 3"
        project.bazel("clean")
        assert project.app() == ("1 7 3", 4, 0)


@pytest.mark.matrix
def test_a_bazel_workspace_whose_gpu_code_is_in_another_repository(tmp_path):
    with workspace(tmp_path, example=None) as project:
        library = 'cc_library(name = "k", srcs = ["k.cc"], copts = ["-x cuda"])'
        files = {"../kernels/WORKSPACE": "", "../kernels/BUILD": library, "../kernels/k.cc": "__global__ void k() {}"}
        declared = project.read("WORKSPACE").decode() + '\nlocal_repository(name = "kernels", path = "../kernels")'
        project.write({**files, "WORKSPACE": declared, "shim.yaml": "toolchain: {cuda_archs: [86]}"})
        install(project, toolchains.path("release-40a112b") / "source")
        project.run("shim", "bazel", "init")
        install(project, REPOSITORY)
        project.bazel("build", "--config=shim", "@kernels//:k")
        assert b"sm_86" in project.read("bazel-bin/external/kernels/libk.a")
