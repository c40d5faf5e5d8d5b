"""Real clangd reads what `shim compile-commands` writes."""

import json

import pytest

import support
import toolchains
from bazel_workspace import workspace

pytestmark = pytest.mark.toolchains

BODY = """#include "own.h"
static_assert(sizeof TEXT == 4 && OWN);
__global__ void k(float *p) { p[threadIdx.x] = sinf(*p); atomicAdd(p, 1.f); __syncthreads(); }
void launch() { k<<<1, 1>>>(nullptr); }
"""
FILES = {
    "a.cu": "#include <thrust/device_vector.h>\n#include <cuda_fp16.h>\n" + BODY,
    "b.hip": "#include <hip/hip_runtime.h>\n" + BODY,
    "c.cpp": '#include "own.h"\n#include <string>\nstatic_assert(OWN);\n',
    "my include/own.h": "#define OWN 1\n",
}


def errors(project, name):
    done = project.attempt(toolchains.path("clangd") / "bin/clangd", f"--check={name}", "--check-locations=0")
    assert "Compile command from CDB" in done.stderr
    return [line for line in done.stderr.splitlines() if line.startswith("E[")]


@pytest.mark.parametrize("release", [None, "12.4"])
def test_from_a_build_and_the_one_after_it(project, release):
    flags = [f"-I{project.path}/my include", '-DTEXT="a b"', "-c"]
    nvcc = [support.cuda(release) if release else "nvcc", "-gencode=arch=compute_80,code=sm_80", "-rdc=true"]
    nvcc += ["--expt-relaxed-constexpr", "-Xcompiler=-fPIC,-Wall", "-Xptxas", "-O3", "--use_fast_math", "-lineinfo"]
    project.write(FILES).run("shim", "run", "--", *nvcc, *flags, "a.cu")
    project.run("shim", "run", "--", "g++", "-fno-gnu-unique", "-Wno-class-memaccess", *flags, "c.cpp")
    project.run("shim-c++", "--offload-arch=gfx906", "-std=c++17", *flags, "b.hip")
    assert "3 of the sources" in project.printed("shim", "compile-commands")
    assert [errors(project, name) for name in ("a.cu", "b.hip", "c.cpp")] == [[]] * 3
    assert errors(project.write({"a.cu": FILES["a.cu"] + "int wrong = absent;"}), "a.cu")


def test_from_cmakes_own_file(project):
    lists = """cmake_minimum_required(VERSION 3.20)\nproject(a CUDA)\nadd_library(a a.cu)
    target_include_directories(a PRIVATE "my include")\ntarget_compile_definitions(a PRIVATE TEXT="abc")"""
    project.write({**FILES, "CMakeLists.txt": lists}).run("cmake", "-Bbuild", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    theirs = project.read("build/compile_commands.json")
    (project / "compile_commands.json").symlink_to("build/compile_commands.json")
    assert errors(project, "a.cu")
    project.run("shim", "compile-commands")
    assert not errors(project, "a.cu") and project.read("build/compile_commands.json") == theirs
    assert "the sources' folder" in project.fail("shim", "compile-commands", cwd="build")
    assert project.read("build/compile_commands.json") == theirs


def test_another_tools_file_is_kept(project):
    theirs = json.dumps([{"directory": str(project.path), "file": "a.c", "command": "gcc -DA -c a.c"}])
    project.write({"a.c": "", "compile_commands.json": theirs})
    for _ in range(2):
        project.run("shim", "compile-commands")
        assert project.read("compile_commands.json.orig").decode() == theirs
        assert "-DA" in json.loads(project.read("compile_commands.json"))[0]["arguments"]


def test_from_bazel(tmp_path):
    with workspace(tmp_path) as project:
        project.run("shim", "bazel", "init")
        project.app()
        project.run("shim", "compile-commands")
        assert json.loads(project.printed("shim", "report", "--json"))["folder"] == str(project.path)
        assert [errors(project, name) for name in ("fill.cu", "fill.hip", "by_flag.cc")] == [[]] * 3


def test_with_nothing_to_start_from(project):
    assert "shim run" in project.fail("shim", "compile-commands")
    assert "no compilation database" in project.write({"bad.json": "[1]"}).fail(
        "shim", "compile-commands", "-p", "bad.json"
    )
