"""Finding toolchains, keeping their facts, and `shim doctor`."""

import json
import os
import shutil

import pytest

import support
import toolchains
from support import BIN, KERNEL

pytestmark = pytest.mark.toolchains


@pytest.fixture
def bare(project):
    """With no GPU compiler on PATH."""
    (project / "bin").mkdir()
    for name in ("gcc", "g++", "as", "ld"):
        (project / "bin" / name).symlink_to(shutil.which(name))
    project.env["PATH"] = str(project / "bin")
    return project


def chosen(project, source, *flags, **env):
    done = project.run(BIN / "shim-c++", "--explain", "--json", *flags, "-c", source, env=env)
    return json.loads(done.stdout)["toolchain"][-1]


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT", "CONDA_PREFIX", "SHIM_NVCC"])
def test_cuda_by_a_variable(bare, variable):
    found = chosen(bare, "a.cu", **{variable: toolchains.path("cuda-12.0")})
    assert (found["path"], found["version"][:4]) == (support.cuda("12.0"), "12.0")


def test_cuda_from_wheels_compiles_and_links(bare):
    (bare / "venv/lib/python3.11").mkdir(parents=True)
    (bare / "venv/lib/python3.11/site-packages").symlink_to(toolchains.path("cuda-wheel"))
    bare.write({"a.cu": KERNEL}).env["VIRTUAL_ENV"] = str(bare / "venv")
    assert chosen(bare, "a.cu")["why"] == "from a pip wheel"
    for entry in ("shim-c++", "shim-nvcc"):
        bare.run(BIN / entry, "-rdc=true", "a.cu", "-o", entry)
        assert bare.printed(f"./{entry}") == "ok"


def test_a_conda_toolkit_links(project):
    project.write({"a.cu": KERNEL}).run("shim-c++", "-rdc=true", "a.cu", env={"SHIM_NVCC": support.cuda("12.4")})
    assert project.printed("./a.out") == "ok"


def test_rocm_anywhere(bare):
    assert chosen(bare, "a.hip")["path"] == "/usr/bin/hipcc"
    front = bare.script("rocm/bin/hipcc", 'exec /usr/bin/hipcc "$@"')
    assert chosen(bare, "a.hip", ROCM_PATH=bare / "rocm")["path"] == front


@pytest.mark.parametrize("variable", ["CONDA_PREFIX", "CMPLR_ROOT"])
def test_sycl_by_a_variable(bare, variable):
    found = chosen(bare, "a.cpp", "-fsycl", **{variable: toolchains.path("dpcpp")})
    assert (found["path"], found["version"][:6]) == (support.icpx(), "2025.3")


def test_a_missing_toolchain_says_where_it_looked_and_what_to_set(bare):
    said = bare.fail(BIN / "shim-c++", "-fsycl", "-c", "a.cpp")
    assert all(word in said for word in ("icpx", "$ONEAPI_ROOT", str(bare / "bin"), "/opt/intel", "SHIM_SYCL"))


def test_facts_are_probed_once_and_renewed_when_the_tool_changes(project):
    def version_behind(real):
        if real:
            support.driver(project, "nvcc", f'echo >> {project / "calls"}\nexec {real} "$@"')
        project.write({"calls": ""})
        return project.explain("./nvcc", "-c", "a.cu")["toolchain"][-1]["version"][:4], bool(project.read("calls"))

    assert version_behind(support.cuda("12.0")) == ("12.0", True)
    assert version_behind(None) == ("12.0", False)
    assert version_behind(support.cuda("12.4")) == ("12.4", True)


def test_the_doctor_compiles_with_each_back_end(project):
    report = json.loads(project.printed("shim", "doctor", "--json", env={"SHIM_SYCL": support.icpx()}))
    checks = {check["name"]: check for check in report["checks"]}
    assert report["ok"] and {name: check["status"] for name, check in checks.items()} == dict.fromkeys(
        ["cache", "host", "CUDA", "HIP", "SYCL"], "ok"
    )
    assert "hip-platform" in checks["HIP"]["rules"] and "gfx906" in checks["HIP"]["facts"]["architectures"]
    assert not os.listdir(project.temporary) and not os.listdir(project.path)


def test_the_doctor_fails_with_the_remedy(project):
    env = {"SHIM_NVCC": support.cuda("12.0"), "SHIM_HOST_COMPILER": "clang++-15", "SHIM_HIPCC": "/no/hipcc"}
    done = project.attempt("shim", "doctor", env=env)
    assert done.returncode == 1
    for line in (
        "host: ok",
        "CUDA: failed",
        "Set SHIM_HOST_COMPILER",
        "HIP: failed",
        "Set SHIM_HIPCC",
        "SYCL: not installed",
    ):
        assert line in done.stdout
