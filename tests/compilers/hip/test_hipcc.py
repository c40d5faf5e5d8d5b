import re

import pytest

from support import HIP_KERNEL

pytestmark = pytest.mark.toolchains

ARCH = "--offload-arch=gfx906"
HARDENING = [
    "-O2",
    "-fcf-protection",
    "-fstack-protector-strong",
    "-fstack-clash-protection",
    "-fzero-call-used-regs=used-gpr",
]
HARDENING += ["-D_FORTIFY_SOURCE=2", "-Wp,-D_GLIBCXX_ASSERTIONS", "-fno-plt", "-Werror=format-security"]
WITH_ARRAY = (
    "#include <array>\n"
    + HIP_KERNEL
    + "__global__ void pick(int *p) { std::array<char, 64> a{}; a[*p] = 1; *p = a[p[1]]; }\n"
)
NVCCS = [
    "--expt-relaxed-constexpr",
    "--extended-lambda",
    "-Xcompiler",
    "-fPIC,-Wall",
    "-Xptxas",
    "-v",
    "--use_fast_math",
]
NVCCS += ["-Xcudafe", "--diag_suppress=1", "-lineinfo", "-rdc=false", "--threads", "2", "-ftz=true", "-fmad=false"]


def archs_in(project, name):
    return {arch.decode() for arch in re.findall(rb"amdhsa--(gfx[\w:+-]*[\w+-])", project.read(name))}


@pytest.mark.parametrize("words", [["a.hip"], ["a.hip.cu"], ["-x", "hip", "a.cc"], ["-x", "rocm", "a.cc"]])
def test_what_goes_to_hipcc(project, words):
    project.write({words[-1]: HIP_KERNEL}).run("shim-c++", ARCH, *words, "-o", "app")
    assert project.printed("./app") == "ok" and archs_in(project, "app") == {"gfx906"}


@pytest.mark.parametrize(
    ("flags", "setting", "expected"),
    [
        ([], "gfx906;gfx90a:xnack+", {"gfx906", "gfx90a:xnack+"}),
        (["--offload-arch=native"], "gfx908", {"gfx908"}),
        (["--offload-arch=gfx906;gfx908"], "gfx900", {"gfx906", "gfx908"}),
    ],
)
def test_architectures(project, flags, setting, expected):
    project.write({"a.cpp": HIP_KERNEL}).run("shim-hipcc", *flags, "-c", "a.cpp", env={"SHIM_HIP_ARCHS": setting})
    assert {arch for arch in expected if f"amdhsa--{arch}".encode() in project.read("a.o")} == expected
    assert b"gfx900" not in project.read("a.o") and b"gfx803" not in project.read("a.o")


def test_no_architecture_at_all_is_not_silent(project):
    assert "SHIM_HIP_ARCHS" in project.write({"a.hip": ""}).run("shim-hipcc", "-c", "a.hip").stderr


def check_hardening(project, *command):
    project.write({"a.hip": WITH_ARRAY}).run(*command, "-std=c++17", *HARDENING, "-c", "a.hip", "-o", "a.o")
    assert "IBT" in project.printed("readelf", "-n", "a.o")


def test_hardening_flags_reach_the_host_alone(project):
    check_hardening(project, "shim-hipcc", ARCH)


def test_nvccs_flags(project):
    project.write({"a.hip": HIP_KERNEL}).run("shim-hipcc", ARCH, *NVCCS, "a.hip", "-o", "app")
    assert project.printed("./app") == "ok"


def test_objects_and_archives_after_a_source(project):
    project.write(
        {"a.cpp": "int six(), one();\nint main() { return six() + one(); }", "six.cpp": "int six() { return 6; }"}
    )
    project.write({"one.cpp": "int one() { return 1; }"}).run("g++", "-c", "six.cpp", "one.cpp")
    project.run("ar", "rcs", "lib one.a", "one.o")
    project.run("shim-hipcc", ARCH, "a.cpp", "six.o", "lib one.a", "-o", "app")
    assert project.attempt("./app").returncode == 7


@pytest.mark.parametrize("words", [["-x", "c++", "a.cpp"], ["a.c"], ["a.cpp"]])
def test_hip_version_without_its_header(project, words):
    project.write({words[-1]: "int version = HIP_VERSION;\n#include <hip/hip_version.h>\n"})
    first, second = (project.run("shim-hipcc", ARCH, "-Werror", "-c", *words).stderr for _ in range(2))
    assert all(line.startswith("shim: ") for line in first.splitlines()) and second == ""


@pytest.mark.parametrize("flags", [["-M"], ["-MM"], ["-MM", "-MF", "-"]])
def test_a_dependency_listing_has_device_only_headers(project, flags):
    project.write({"a.hip": '#ifdef __HIP_DEVICE_COMPILE__\n#include "device.h"\n#else\n#include "host.h"\n#endif\n'})
    listed = project.write({"device.h": "", "host.h": ""}).printed("shim-c++", ARCH, *flags, "a.hip")
    assert listed.startswith("a.o:") and "device.h" in listed and "host.h" in listed


def test_a_listing_that_works_is_left_as_it_is(project):
    project.write({"a.hip": ""}).env["HIP_PLATFORM"] = "amd"
    words = ["hipcc", ARCH, "-MM", "-c", "a.hip"]
    assert project.printed("shim", *words) == project.printed(*words)


def test_a_listing_into_a_named_file_has_device_only_headers(project):
    project.write({"a.hip": '#ifdef __HIP_DEVICE_COMPILE__\n#include "device.h"\n#endif\n', "device.h": ""})
    project.run("shim-hipcc", ARCH, "-MM", "-MF", "a.d", "a.hip")
    assert b"device.h" in project.read("a.d")


def test_the_depfile_is_whole_with_the_cache_off(project):
    project.write({"a.hip": '#ifdef __HIP_DEVICE_COMPILE__\n#include "device.h"\n#endif\n', "device.h": ""})
    project.run("shim-hipcc", ARCH, "-MMD", "-c", "a.hip", env={"SHIM_NO_CACHE": 1})
    assert b"device.h" in project.read("a.d")


def test_clang_as_the_hip_compiler(project):
    libraries = "--hip-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"
    project.write(
        {"a.hip": '#ifdef __HIP_DEVICE_COMPILE__\n#include "device.h"\n#endif\n' + HIP_KERNEL, "device.h": ""}
    )
    project.env.update(SHIM_HIPCC="clang++-15", SHIM_HIP_ARCHS="gfx906")
    command = [
        "shim-c++",
        "--rocm-path=/usr",
        "--hip-version=5.2.0",
        libraries,
        "-fcf-protection",
        "-MMD",
        "-c",
        "a.hip",
        "-o",
        "a.o",
    ]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    project.run("shim-c++", "a.o", "-o", "app")
    assert (
        project.printed("./app") == "ok"
        and b"device.h" in project.read("a.d")
        and archs_in(project, "app") == {"gfx906"}
    )
