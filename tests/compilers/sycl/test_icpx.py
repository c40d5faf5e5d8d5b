"""Real icpx, with kernels that run on the CPU."""

import pytest

import support
from samples import SYCL_KERNEL, SYCL_MAIN

pytestmark = pytest.mark.toolchains


@pytest.fixture
def sycl(project):
    project.env.update(support.sycl_runtime(), SHIM_SYCL=support.icpx())
    return project.write({"kernel.cpp": SYCL_KERNEL, "main.cpp": SYCL_MAIN, "device.h": "#define FACTOR 4\n"})


def test_a_kernel_runs_from_an_archive_and_from_a_shared_library(sycl):
    hardening = ["-O2", "-fcf-protection", "-fstack-protector-strong", "-D_FORTIFY_SOURCE=2", "-D_GLIBCXX_ASSERTIONS"]
    command = ["shim-c++", "-fsycl", "-fPIC", "-DOFFSET=2", *hardening, "-MMD", "-c", "kernel.cpp", "-o", "kernel.o"]
    assert [sycl.build(*command) for _ in range(2)] == ["miss", "hit"]
    assert b"device.h" in sycl.read("kernel.d") and b"/tmp/shim-" not in sycl.read("kernel.d")
    sycl.run("ar", "rcs", "libkernel.a", "kernel.o")
    sycl.run("shim-c++", "main.cpp", "-L.", "-lkernel", "-o", "app")
    assert sycl.printed("./app") == "42"
    sycl.run("shim-c++", "-flto", "-c", "main.cpp")
    sycl.run("shim-c++", "-fsycl", "-flto", "main.o", "kernel.o", "-o", "app")
    assert sycl.printed("./app") == "42"
    sycl.run("shim", support.icpx(), "-shared", "kernel.o", "-o", "libshared.so")
    sycl.run("g++", "main.cpp", "./libshared.so", "-o", "app")
    assert sycl.printed("./app") == "42"


def test_two_passes_with_gxx_as_the_host(sycl):
    command = [
        "shim-c++",
        "-fsycl",
        "-fsycl-host-compiler=g++",
        "-O1",
        "-DOFFSET=2",
        "-MMD",
        "-c",
        "kernel.cpp",
        "-o",
        "kernel.o",
    ]
    assert [sycl.build(*command) for _ in range(2)] == ["miss", "hit"], sycl.last("kernel.o")
    depfile = sycl.read("kernel.d")
    assert (
        depfile.startswith(b"kernel.o:")
        and b"kernel.cpp" in depfile
        and b"device.h" in depfile
        and b"header.h" not in depfile
    )
    assert sycl.write({"device.h": "#define FACTOR 5\n"}).build(*command) == "miss"
    sycl.run("shim-c++", "main.cpp", "kernel.o", "-o", "app")
    assert sycl.printed("./app") == "252"


def test_a_link_with_no_sycl_compiler_fails(sycl):
    sycl.write({"a.cpp": "int main() {}"}).run("shim-c++", "-fsycl", "-c", "a.cpp")
    assert "SYCL code" in sycl.fail("shim-c++", "a.o", env={"SHIM_SYCL": "/no/icpx"})


def test_a_c_file_with_the_projects_flags_goes_to_the_host_compiler(sycl):
    sycl.write({"a.c": "#ifdef __clang__\n#error\n#endif\n"}).run("shim-cc", "-fsycl", "-c", "a.c")
    assert (sycl / "a.o").exists()
