"""Every toolkit that can be installed, with the host compilers and C libraries that clash with some."""

import pytest

import support
import toolchains
from nvcc_help import check_table_against_help
from samples import INTRINSICS, LIBCUXX_FIRST
from support import KERNEL

pytestmark = pytest.mark.matrix

RELEASES = ["12.0", "12.2", "12.4", "12.6", "12.8", "12.9", "13.2", "wheel"]
MATH = """#include <cmath>
#include <cstdio>
#include <mutex>
__global__ void k(double *p) { *p = cospi(*p) + rsqrt(*p) + sinpif(*p); }
int main(int n, char **) { std::mutex m; std::lock_guard<std::mutex> g(m); printf("%g %g", cospi(1. * n), rsqrt(4. * n)); }
"""


@pytest.mark.parametrize("release", RELEASES)
def test_the_option_table(project, release):
    check_table_against_help(project, support.cuda(release))


@pytest.mark.parametrize("release", RELEASES)
def test_translation_caching_and_a_device_link(project, release):
    project.write({"a.cu": KERNEL + "char text[] = TEXT;"}).env.update(
        SHIM_NVCC=support.cuda(release), SHIM_CUDA_ARCHS="80;90+PTX"
    )
    command = [
        "shim-c++",
        "-std=gnu++17",
        "-Os",
        "-Wall",
        '-DTEXT="a,$b\\\\"',
        "-rdc=true",
        "-MD",
        "-c",
        "a.cu",
        "-o",
        "a.o",
    ]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    project.run("shim-c++", "a.o", "-o", "app")
    assert project.printed("./app") == "ok" and b"a,$b\\\0" in project.read("app")


@pytest.mark.parametrize(
    ("release", "host"),
    [
        (release, host)
        for release in RELEASES[:6]
        for host in ("12.2", "12.4", "13.4")
        if host < "13" or release >= "12.4"
    ],
)
def test_intrinsic_headers_get_a_workaround_only_where_nvcc_fails(project, release, host):
    compiler = "g++-12" if host == "12.2" else support.gcc(host)
    command = [support.cuda(release), "-ccbin", compiler, "-c", "a.cu"]
    project.write({"a.cu": LIBCUXX_FIRST + INTRINSICS}).run("shim", *command)
    assert bool(project.fired(*command)) == bool(project.attempt(*command).returncode)


@pytest.mark.parametrize("libc", ["2.41", "2.43"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_newer_glibc(project, release, libc):
    root = toolchains.path(f"glibc-{libc}")
    libraries = f"{root}/usr/lib/x86_64-linux-gnu"
    command = [support.cuda(release), "-ccbin", "g++-12", "-Xcompiler", f"--sysroot={root}", "-c", "a.cu"]
    project.write({"a.cu": MATH})
    assert ("glibc-math-overlay" in project.fired(*command)) == bool(project.attempt(*command).returncode)
    project.run("shim", *command)
    project.run("shim-c++", f"--sysroot={root}", f"-L{libraries}", "a.o", env={"SHIM_NVCC": command[0]})
    loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", f"{libraries}:/usr/lib/x86_64-linux-gnu"]
    assert project.printed(*loader, "./a.out") == "-1 0.5"


def test_a_library_that_is_too_new_despite_the_override(project):
    flags = ["-ccbin", support.gcc("14.3"), "-allow-unsupported-compiler"]
    assert "SHIM_HOST_COMPILER" in project.write({"a.cu": KERNEL}).fail(
        "shim", support.cuda("12.4"), *flags, "-c", "a.cu"
    )


def test_a_standard_that_an_old_host_would_ignore(project):
    project.write({"a.cu": 'static_assert(__cplusplus == 202002, "");'})
    command = ["shim", support.cuda("12.0"), "-ccbin", support.gcc("9"), "-std=c++20", "-c", "a.cu"]
    assert "nvcc ignored -std=c++20" in project.fail(*command)
    project.run(*command, env={"SHIM_HOST_COMPILER": "g++-12"})
