"""Every toolkit that can be installed, with the host compilers and C libraries that clash with some."""

import os
import re

import pytest

import support
import toolchains
from crosstool_shim.model import archs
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


@pytest.mark.parametrize("release", ["11.8", *RELEASES])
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


TWO = ["-gencode=arch=compute_70,code=sm_70", "-gencode=arch=compute_80,code=sm_80"]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (KERNEL, ["-MD"]),
        (KERNEL, ["-rdc=true", "-g"]),
        ("namespace { __global__ void k() {} }\nint f() { k<<<1, 1>>>(); }", []),
    ],
    ids=["plain", "relocatable", "anonymous"],
)
def test_cuda_11_whose_cicc_makes_the_module_id_is_split(project, text, flags):
    words = [support.cuda("11.8"), *TWO, *flags, "-c", "a.cu", "-o", "a.o"]
    done = project.write({"a.cu": f"#warning look\n{text}"}).run("shim", *words, env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, (done.stderr, project.counters())
    assert project.build(*words) == "hit"
    assert done.stderr == project.run("shim", *words, env={"SHIM_NO_CACHE": 1}).stderr


def test_cuda_11_reuses_stages_and_links(project):
    words = [support.cuda("11.8"), *TWO, "-c", "a.cu", "-o", "a.o"]
    for text in ("", "static __global__ void k() {}", KERNEL, KERNEL.replace("ok", "fine")):
        project.write({"a.cu": text}).build(*words)
        reused = project.read("a.o")
        project.build(*words, env={"SHIM_RECACHE": 1})
        assert project.read("a.o") == reused
    assert project.counters()["stage.reused"] >= 2 and not any(
        name.startswith("unsplit") for name in project.counters()
    )
    project.run("shim-c++", "a.o", env={"SHIM_NVCC": words[0]})
    assert project.printed("./a.out") == "fine"


def test_tile_code_is_split(project):
    text = "__tile_global__ void t(int *p) { *p = 1; }\n__global__ void k(int *p) { *p = 2; }\n"
    words = [
        support.cuda("wheel"),
        "--enable-tile",
        "-std=c++20",
        "-gencode=arch=compute_100,code=sm_100",
        "-c",
        "a.cu",
    ]
    done = project.write({"a.cu": text}).run("shim", *words, env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, (done.stderr, project.counters())
    for edited in (text.replace("= 1", "= 3"), text.replace("= 2", "= 4")):
        project.write({"a.cu": edited}).run("shim", *words, env={"SHIM_STAGES": "check", "SHIM_WARM": "on"})
    assert project.counters()["stage.checked"] == 3 and project.counters()["stage.reused"] >= 2


def test_the_architectures_of_a_concatenated_fatbin(project):
    nvcc = project.env["SHIM_NVCC"] = support.cuda("wheel")
    targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in ("80", "90a")]
    project.write({"a.cu": KERNEL}).run(nvcc, "-dc", "-concat", *targets, "a.cu")
    assert [word for word in project.argv(nvcc, "-dlink", "a.o") if "-gencode" in word] == targets
    project.run("shim-c++", "a.o")
    assert project.printed("./a.out") == "ok"


def test_a_compile_that_asks_makes_named_pipe_for_cores_is_cached(project):
    os.mkfifo(pipe := project.top / "pool")
    words = ["nvcc", "--jobserver", "--threads=2", "--split-compile=2", "-c", "a.cu", "-o", "a.o"]
    project.write({"a.cu": KERNEL}).env["MAKEFLAGS"] = f" -j3 --jobserver-auth=fifo:{pipe}"
    with pipe.open("r+b", buffering=0) as pool:
        pool.write(b"++")
        assert [project.build(*words) for _ in range(2)] == ["miss", "hit"]


def test_the_names_of_architectures_are_pytorchs():
    source = next(toolchains.path("torch").glob("lib/*/site-packages/torch/utils/cpp_extension.py")).read_text()
    named = re.findall(r"\('([A-Z][\w+]+)', '(\d+\.[\d.;+PTX]+)'\)", source)
    assert len(named) > 10
    assert [name for name, meaning in named if archs.parse_cuda(name) != archs.parse_cuda(meaning)] == []
