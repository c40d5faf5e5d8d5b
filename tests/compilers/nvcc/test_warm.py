"""A warm compile gives a cold one's object and messages."""

import types

import pytest

import support
from crosstool_shim.compilers.nvcc.dry_run import Line, Pass
from crosstool_shim.compilers.nvcc.shortcuts import Shortcuts
from crosstool_shim.model.pipeline import FOLDER
from crosstool_shim.model.statistics import Cold, RunsCold
from warm_sources import COMMON, FILES, ON, counted, edit, same_as_cold

pytestmark = pytest.mark.toolchains
WIDE = pytest.mark.matrix
TWO = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_86,code=sm_86"]
#: The flags, and how many stages start warm: after an edit, and in another file.
CASES = {
    "-O3": (["-O3", *TWO, "-Xcompiler=-Wall,-Wextra,-fPIC"], 3, 3),
    "lambdas": (["--extended-lambda"], 2, 2),
    "-g": (["-g", "-O2"], 2, 0),
    "-lineinfo": (["-lineinfo", "-O2"], 2, 0),
    "-rdc": (["-rdc=true", "-O2"], 2, 0),
    "-G": (["-G"], 2, 0),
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
    assert counters["warm.used"] == 2
    edit(second, "common.cuh", "#pragma once", "#pragma once // A comment.")
    assert same_as_cold(second, source=second / "longer-name.cu")["stage.reused"] == 4


@WIDE
@pytest.mark.parametrize("host", ["clang++-15", "9", "14.3"])
def test_any_host_compiler_gets_warm_front_ends(project, host):
    flags = ["-ccbin", host if "clang" in host else support.gcc(host)]
    same_as_cold(project.write(FILES), *flags)
    assert same_as_cold(project, *flags, source="longer-name.cu")["warm.used"] == 2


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


def test_an_edit_to_a_header_reaches_the_object(project):
    project.write({**FILES, "common.cuh": "__device__ int early = 1;\nint on_host = 1;\n" + COMMON})
    same_as_cold(project)
    edit(project, "common.cuh", "= 1;", "= 2;")
    assert "warm.used" not in same_as_cold(project)
    # The module id now follows a name in the header.
    assert same_as_cold(project, source="longer-name.cu")["warm.used"] >= 1


def test_a_file_or_a_variable_that_was_read_before_parking_must_be_unchanged(project):
    flags = ["-Iinclude"]
    same_as_cold(project.write({**FILES, "include/empty.h": ""}), *flags)
    edited_kernel(project)
    shadow = "#include_next <crt/host_runtime.h>\n#ifndef ONCE\n#define ONCE\nint shadowed = 1;\n#endif\n"
    project.write({"include/crt/host_runtime.h": shadow})
    counters = same_as_cold(project, *flags, env={**ON, "USR_INCLUDE": "/elsewhere"})
    assert counters["cold.stale"] == 2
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


#: What gcc's precompiled headers forget, in a header and then in the source. Each program returns 1 if all is well.
HOST_STATE = {
    "pack": (
        "#pragma GCC visibility push(default)\n#pragma pack(1)\n#pragma GCC visibility pop",
        "struct P { char c; long l; };\nint main() { return sizeof(P) == 9; }",
    ),
    "register": (
        '#ifndef __CUDA_ARCH__\nregister long current asm("r15");\n#endif',
        "#ifndef __CUDA_ARCH__\n__attribute__((noinline)) void set(long v) { current = v; }\n"
        "__attribute__((noinline)) long get() { return current; }\n"
        "int main() { long old = get(); set(42); long v = get(); set(old); return v == 42; }\n#endif",
    ),
    "concept": (
        "template <class T> concept Complete = requires { sizeof(T); };\ntemplate <class T> int kind() { return 1; }\n"
        "template <Complete T> int kind() { return 2; }\nstruct Impl;\nstatic_assert(!Complete<Impl>);",
        "struct Impl {};\nint main() { return kind<Impl>(); }",
    ),
}


@pytest.mark.parametrize("case", [pytest.param(case, marks=() if case == "pack" else WIDE) for case in HOST_STATE])
def test_state_that_a_header_leaves_in_the_host_compiler_is_kept(project, case):
    header, source = HOST_STATE[case]
    common = f"#include <map>\n{header}\n{COMMON}" if case != "pack" else f"{COMMON}{header}\n"
    project.write({"common.cuh": common, "a.cu": f'#include "common.cuh"\nint edit = 1;\n{source}\n'})
    for value in "123":
        project.write({"a.cu": f'#include "common.cuh"\nint edit = {value};\n{source}\n'})
        counters, _ = counted(project, support.nvcc(), "-std=c++20", "-O2", "-c", "a.cu")
    assert counters["warm.used"] == 2
    project.run(support.nvcc(), "a.o")
    assert project.attempt("./a.out").returncode == 1


def test_check_holds_a_warm_compile_against_plain_nvcc(project):
    counted(project.write(FILES), support.nvcc(), "-c", "a.cu")
    counters, done = counted(project, support.nvcc(), "-c", "longer-name.cu", env={**ON, "SHIM_STAGES": "check"})
    assert (counters["warm.used"], counters["stage.checked"], done.stderr) == (2, 1, "")


@pytest.mark.parametrize("version", ["11.8.89", "13.6.1", "14.0", ""])
def test_an_untested_toolkit_runs_cold(version):
    line = Line(Pass.FRONT_END, ["cudafe++", f"{FOLDER}/a.cpp4.ii"])
    with pytest.raises(RunsCold) as raised:
        Shortcuts(types.SimpleNamespace(context=None), lambda: version).warm(line).form()
    assert raised.value.reason == Cold.UNTESTED
