"""A warm compile gives a cold one's object and messages."""

import pytest

import support
from crosstool_shim.compilers.nvcc.warm import WarmOffers
from crosstool_shim.compilers.nvcc.warm_host import HostForm
from crosstool_shim.model.pipeline import Stage
from crosstool_shim.model.statistics import Cold, RunsCold
from warm_sources import COMMON, FILES, ON, counted, edit, same_as_cold

pytestmark = pytest.mark.toolchains
WIDE = pytest.mark.matrix
TWO = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_86,code=sm_86"]
#: The flags, and how many stages start warm: after an edit, and in another file.
CASES = {
    "-O3": (["-O3", *TWO, "-Xcompiler=-Wall,-Wextra,-fPIC"], 4, 4),
    "lambdas": (["--extended-lambda"], 3, 3),
    "-g": (["-g", "-O2"], 2, 0),
    "-lineinfo": (["-lineinfo", "-O2"], 3, 1),
    "-rdc": (["-rdc=true", "-O2"], 3, 1),
    "-G": (["-G"], 3, 1),
}


def edited_kernel(project):
    edit(project, "a.cu", "__global__", "\n__global__")
    edit(project, "a.cu", "*= 3", "*= 5")


@pytest.mark.parametrize(
    ("release", "case"),
    [
        *((None, case) for case in ("-O3", "-g")),
        *(pytest.param(None, case, marks=WIDE) for case in ("lambdas", "-lineinfo", "-rdc", "-G")),
        *(pytest.param(release, case, marks=WIDE) for release in ("12.0", "wheel") for case in CASES),
        *(pytest.param(release, "lambdas", marks=WIDE) for release in ("12.2", "12.4", "12.6", "12.8", "12.9", "13.2")),
    ],
)
def test_an_edit_and_another_file_start_warm_where_that_is_exact(project, release, case):
    flags, after_edit, in_another = CASES[case]
    nvcc = release and support.cuda(release)
    # The output's name is part of a relocatable unit's id.
    counters, _ = counted(project.write(FILES), nvcc or support.nvcc(), *flags, "-c", "a.cu", "-o", "out.o")
    assert counters["warm.made"] == after_edit
    edited_kernel(project)
    assert same_as_cold(project, *flags, nvcc=nvcc)["warm.used"] == after_edit
    assert same_as_cold(project, *flags, nvcc=nvcc, source="longer-name.cu").get("warm.used", 0) == in_another


def test_what_warm_compilers_made_serves_another_checkout(project):
    files = {**FILES, "shim.yaml": "project: one\ncache: {map_paths: true}"}
    first, second = project.write(files), support.Project(project.top, "the-second").write(files)
    for name in ("a.cu", "longer-name.cu"):
        counters, _ = counted(first, support.nvcc(), "-c", first / name, "-o", "out.o")
    assert counters["warm.used"] == 3
    edit(second, "common.cuh", "#pragma once", "#pragma once // A comment.")
    assert same_as_cold(second, source=second / "longer-name.cu")["stage.reused"] == 4


@WIDE
@pytest.mark.parametrize("version", ["10", "12.4", "13.4", "14.3"])
def test_each_gcc_takes_a_precompiled_header(project, version):
    flags = ["-ccbin", support.gcc(version), "-O2"]
    same_as_cold(project.write(FILES), *flags)
    assert same_as_cold(project, *flags, source="longer-name.cu")["warm.used"] == 3


@WIDE
@pytest.mark.parametrize("host", ["clang++-15", "9"])
def test_clang_and_gcc_9_get_warm_front_ends_only(project, host):
    flags = ["-ccbin", support.gcc(host) if host == "9" else host]
    same_as_cold(project.write(FILES), *flags)
    counters = same_as_cold(project, *flags, source="longer-name.cu")
    assert (counters["warm.used"], counters["cold.untested"]) == (2, 1)


def test_warnings_and_errors_are_a_cold_compiles(project):
    early = "static int never_used;\ninline void early() { int unused; }\n#include <map>\n"
    project.write({**FILES, "common.cuh": early + COMMON})
    same_as_cold(project)
    project.write({"b.cu": '#include "a.cuh"\nstatic int mine;\nvoid f() { int late; }\n'})
    counters, done = counted(project, support.nvcc(), "-c", "b.cu")
    assert counters["warm.used"] >= 2
    assert all(f'"{name}"' in done.stderr for name in ("unused", "late", "mine"))
    edit(project, "b.cu", "int late", "int later")
    same_as_cold(project, source="b.cu")
    edit(project, "b.cu", "int later", "no_such_name()")
    # With a second core, cicc could start before cudafe++ has failed.
    assert same_as_cold(project, source="b.cu", env={**ON, "SHIM_JOBS": 1})["warm.used"] == 1


@WIDE
def test_a_warning_of_the_host_compiler_comes_from_a_cold_run_and_is_not_tried_again(project):
    flags = ["-Xcompiler=-Wconversion"]
    same_as_cold(project.write(FILES), *flags)
    edit(project, "a.cu", "helper(11)", "helper(values[0] * 0.5)")
    assert same_as_cold(project, *flags)["cold.doubt"] == 1
    edit(project, "a.cu", "0.5", "1.5")
    counters = same_as_cold(project, *flags)
    assert (counters["cold.doubt"], counters["warm.used"]) == (1, 2)


def test_an_edit_to_a_header_reaches_the_object(project):
    project.write({**FILES, "common.cuh": "__device__ int early = 1;\nint on_host = 1;\n" + COMMON})
    same_as_cold(project)
    edit(project, "common.cuh", "= 1;", "= 2;")
    assert "warm.used" not in same_as_cold(project)
    # The module id now follows a name in the header.
    assert same_as_cold(project, source="longer-name.cu")["warm.used"] >= 2


def test_a_file_or_a_variable_that_was_read_before_parking_must_be_unchanged(project):
    flags = ["-Iinclude"]
    same_as_cold(project.write({**FILES, "include/empty.h": ""}), *flags)
    edited_kernel(project)
    shadow = "#include_next <crt/host_runtime.h>\n#ifndef ONCE\n#define ONCE\nint shadowed = 1;\n#endif\n"
    project.write({"include/crt/host_runtime.h": shadow})
    counters = same_as_cold(project, *flags, env={**ON, "USR_INCLUDE": "/elsewhere"})
    assert counters["cold.stale"] == 3
    assert b"shadowed" in project.read("out.o")


ODD_SOURCES = {
    "a marker in a raw string": ("b.cu", 'const char *text = R"(\n# 1 "x" 1\n\n# 2 "y" 2\n)";\n'),
    "the stand-in's name": ("b.cu", 'const char *text = "shim-warm.cu"; int shim_warm_cu;\n'),
    "no external symbol": ("b.cu", "static __global__ void k() {}\n"),
    "a space in its name": ("b c.cu", "__global__ void k() {}\n"),
    "a folder, and dots in its name": ("sub/b.v1.2+x.cu", "namespace { __global__ void k() {} }\nauto p = k;\n"),
    "a path that is not normal": ("./sub/../b.cu", "static int unused;\nvoid f() { int late; }\n"),
    "its name as code": ("b.cu", "__device__ const char *f() { return __builtin_FILE(); }\nauto p = __builtin_FILE();"),
    "its id as code": (
        "b.cu",
        "namespace { struct Q {}; }\nconstexpr int size(const char *s) { return *s ? 1 + size(s + 1) : 0; }\n"
        "template <class T> constexpr int n() { return size(__PRETTY_FUNCTION__); }\n"
        "template <int N, class T> __global__ void k() {}\nvoid f() { k<n<Q>(), Q><<<1, 1>>>(); }\n"
        "namespace { " + "".join(f"struct S{n} {{ int v; }}; " for n in range(200)) + "}\n",
    ),
}


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=() if n < 3 else WIDE) for n, case in enumerate(ODD_SOURCES)]
)
def test_a_source_that_could_tell_the_stand_in_from_itself(project, case):
    name, text = ODD_SOURCES[case]
    counted(project.write(FILES), support.nvcc(), "-I.", "-c", "a.cu")
    project.write({"sub/empty": "", name: f'#include "a.cuh"\n{text}'})
    assert "cold.crashed" not in same_as_cold(project, "-I.", source=name)


@WIDE
@pytest.mark.parametrize("pragma", ["pack(1)", "pack(push, 1)", "GCC visibility push(hidden)", "weak first"])
def test_a_pragma_that_a_precompiled_header_would_forget(project, pragma):
    common = f"#include <string>\n#include <vector>\n#pragma {pragma}\n#include <cuda_bf16.h>\n{COMMON}"
    project.write({**FILES, "common.cuh": common})
    edit(project, "a.cu", "int first", "struct P { char c; long l; } p = {1, 2};\nint first")
    same_as_cold(project)
    edited_kernel(project)
    assert same_as_cold(project)["warm.used"] >= 2


def test_check_holds_a_warm_compile_against_plain_nvcc(project):
    counted(project.write(FILES), support.nvcc(), "-c", "a.cu")
    counters, done = counted(project, support.nvcc(), "-c", "longer-name.cu", env={**ON, "SHIM_STAGES": "check"})
    assert (counters["warm.used"], counters["stage.checked"], done.stderr) == (3, 1, "")


@pytest.mark.parametrize("version", ["11.8.89", "13.6.1", "14.0", ""])
def test_an_untested_toolkit_runs_cold(version):
    WarmOffers(None, lambda: version, None).add_to_host(stage := Stage("host"), "a.cpp")
    with pytest.raises(RunsCold) as raised:
        stage.warm.form()
    assert raised.value.reason == Cold.UNTESTED


@pytest.mark.parametrize("flag", ["-g", "-fsanitize=address", "-frecord-gcc-switches", "-includex.h", "-Wp,-MD,x.d"])
def test_a_host_flag_that_names_files_gets_no_precompiled_header(flag):
    with pytest.raises(RunsCold) as raised:
        HostForm(["gcc", "-c", flag, "a.cpp"], "a.cpp", "a.o")
    assert raised.value.reason == Cold.HOST_OPTION
