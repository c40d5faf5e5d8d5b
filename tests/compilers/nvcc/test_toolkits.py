"""Host compilers, architectures and system headers, on real toolkits."""

import os
import re
import shutil

import pytest

import support
from samples import INTRINSICS, LIBCUXX_FIRST
from support import KERNEL

pytestmark = pytest.mark.toolchains

SHOWS_GCC = "__global__ void k() {}\nint main() { return __GNUC__; }\n"


def host_version(project, *command, **options):
    project.write({"a.cu": SHOWS_GCC}).run(*command, "a.cu", "-o", "app", **options)
    return project.attempt("./app").returncode


def test_a_pin_overrides_every_ccbin(project):
    flags = ["-ccbin", "clang++-15", "--compiler-bindir", support.gcc("13.4")]
    env = {"SHIM_HOST_COMPILER": "g++-12", "NVCC_CCBIN": "clang++-15", "NVCC_APPEND_FLAGS": "-ccbin clang++-15"}
    assert host_version(project, "shim", support.cuda("12.0"), *flags, env=env) == 12


def test_a_pin_governs_host_compiles_and_links(project):
    project.write({"shim.yaml": "toolchain: {host_compiler: clang++-15}"})
    for command, tool in (
        ("shim-cc -c a.c", "clang-15"),
        ("shim-c++ -c a.cpp", "clang++-15"),
        ("shim-c++ a.o", "clang++-15"),
    ):
        assert os.path.basename(project.argv(*command.split())[0]) == tool


def test_a_default_that_is_too_new_gives_way_to_the_newest_that_fits(project):
    for name in ("gcc", "g++"):
        project.script(f"bin/{name}", f'exec {support.gcc("13.4")} "$@"')
    project.first_on_path("bin")
    assert host_version(project, "shim", support.cuda("12.0")) == 12
    assert host_version(project, "shim", support.cuda("12.4")) == 13
    assert "gcc 13.4.0, is too new" in project.printed("shim", "--explain", support.cuda("12.0"), "-c", "a.cu")


@pytest.mark.parametrize("host", ["clang++-15", "13.4"])
def test_an_explicit_ccbin_is_kept_and_the_failure_names_what_works(project, host):
    path = host if "clang" in host else support.gcc(host)
    said = project.write({"a.cu": KERNEL}).fail("shim", support.cuda("12.0"), "-ccbin", path, "-c", "a.cu")
    assert "SHIM_HOST_COMPILER" in said and "(gcc 12.2.0)" in said and "clang++-14" in said


@pytest.mark.parametrize("named", ["env g++", "ccache g++", "shim-c++"])
def test_a_ccbin_with_a_launcher(project, named):
    assert host_version(project, "shim-nvcc", "-ccbin", named) == 12


@pytest.mark.parametrize(
    ("flags", "setting", "expected"),
    [
        ([], "80;90", "800,900"),
        ([], "8.0 9.0+PTX", "800,900"),
        ([], "sm_90a", "900"),
        ([], "86-real;90-virtual", "860,900"),
        (["-arch=native"], "90", "900"),
        (["-arch=sm_86"], "90", "860"),
        (["-gencode=arch=compute_75+PTX,code=sm_75+PTX"], "", "750"),
    ],
)
def test_architectures(project, flags, setting, expected):
    project.write(
        {
            "a.cu": '#define RAW(...) #__VA_ARGS__\n#define TEXT(x) RAW(x)\nchar list[] = "<" TEXT(__CUDA_ARCH_LIST__) ">";'
        }
    )
    project.run("shim-nvcc", *flags, "-c", "a.cu", env={"SHIM_CUDA_ARCHS": setting})
    assert f"<{expected}>".encode() in project.read("a.o")


@pytest.mark.parametrize(
    ("toolkit", "host", "prelude", "rules"),
    [
        ("12.4", "13.4", "", {"amx-tile-guard"}),
        ("12.0", None, LIBCUXX_FIRST, {"avx512-fp16-overlay"}),
        ("12.4", None, LIBCUXX_FIRST, set()),
    ],
)
def test_intrinsic_headers_get_only_the_workarounds_that_they_need(project, toolkit, host, prelude, rules):
    command = [support.cuda(toolkit), "-ccbin", support.gcc(host) if host else "g++-12", "a.cu", "-o", "app"]
    project.write({"a.cu": prelude + INTRINSICS}).run("shim", *command)
    assert project.printed("./app") == "ok"
    assert project.fired(*command) == {*rules, "compile-apart"}


def test_a_clash_is_found_with_a_host_compiler_that_the_toolkit_refuses_by_default(project):
    command = [support.cuda("12.0"), "-ccbin", support.gcc("13.4"), "-allow-unsupported-compiler", "-c", "a.cu"]
    project.write({"a.cu": "", "shim.yaml": "enable: [amx-tile-guard]"})
    assert "amx-tile-guard" in project.fired(*command)


def test_the_old_guard_is_not_added_where_it_would_break_code(project):
    project.write({"a.cu": "#include <x86intrin.h>\nvoid wait(void *p) { _mm_monitorx(p, 0, 0); }"})
    project.run("shim-nvcc", "-Xcompiler", "-mmwaitx", "-c", "a.cu")
    assert project.fired("nvcc", "-c", "a.cu") == set()


@pytest.mark.parametrize("compiler", ["g++", "clang++-15"])
def test_the_host_compiler_finds_cccl_where_cuda_13_moved_it(project, compiler):
    project.write({"a.cpp": "#include <cuda/std/array>\nint main() { return cuda::std::array<int, 7>().size(); }"})
    project.run("shim", compiler, "-std=c++17", f"-I{support.cuda_root()}/include", "a.cpp")
    assert project.attempt("./a.out").returncode == 7


def test_a_toolkit_newer_than_the_shim_states_its_own_limits(project):
    toolkit = project.top / "toolkit"
    project.run("cp", "-rLs", f"{support.cuda_root()}/.", toolkit)
    (toolkit / "bin/nvcc").unlink()
    shutil.copy(support.cuda_root() / "bin/nvcc", toolkit / "bin")
    project.env["SHIM_NVCC"] = str(toolkit)

    def host_with_limit(newest):
        for config in toolkit.rglob("crt/host_config.h"):
            text = re.sub(r"__GNUC__ > \d\d\n", f"__GNUC__ > {newest}\n", config.read_text())
            config.unlink()
            config.write_text(text)
        return project.explain("shim-c++", "-c", "a.cu")["toolchain"][0]["path"]

    assert "clang" in host_with_limit(10)
    assert host_with_limit(99).endswith("/gcc")


def test_an_option_newer_than_the_shim_takes_its_value_along(project):
    row = "--future-mode <mode>                            (-future)"
    front = support.driver(project, "nvcc", f'[ "$1" = --help ] && echo "{row}"\nexec {support.nvcc()} "$@"')
    (command,) = project.explain(front, "-future", "b.cu", "-c", "a.cu")["commands"]
    assert command["argv"][1:] == ["-future", "b.cu", "-c", "a.cu"] and "newer than the shim" in command["cache"]
