"""Plain C and C++, and HIP's passes, go to a real farm with their headers, and give what they give here."""

import pytest

import servers
import support
from crosstool_shim.cli.report import builds
from crosstool_shim.util.lock_dir import LockDir, Topic
from machines import machine, trouble

pytestmark = pytest.mark.toolchains

FILES = {
    "shim.yaml": "",
    "include/own.h": '#pragma once\n#include "../src/near.h"\nstatic const char *header(void) { return __FILE__; }\n',
    "src/near.h": "#if __has_include(<absent.h>)\n#error\n#endif\n#include <assert.h>\n",
    "build/keep": "",
}
C = '#include "own.h"\nconst char *f(int n) { assert(n); return n > 1 ? __FILE__ : header(); }\n'
CXX = f'#include <iostream>\n#include <map>\n{C}static std::map<int, const char *> m{{{{1, R"(\n# 1\n)"}}}};\n'
MISLEADING = "int f(int n) {\n  if (n)\n    n++;\n    n++;\n  return n;\n}\n"


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with servers.buildbox(tmp_path_factory.mktemp("farm")) as server:
        yield server


def sent(tmp_path, farm, compiler, name, text, *flags, top="..", files=(), **env):
    """The tools that ran on the farm. All that the compile leaves and prints is as without one."""
    files = {**FILES, f"src/{name}": text, **dict(files)}
    project = machine(tmp_path, "only", None, files, SHIM_REMOTE_EXECUTOR=farm.url, **env)
    top = top or project.path
    words = ["shim", compiler, f"-I{top}/include", *flags, "-MD", "-c", f"{top}/src/{name}", "-o", "a.o"]
    results = []
    for local in ({}, {"SHIM_REMOTE_EXECUTOR": None, "SHIM_RECACHE": 1}):
        done = project.attempt(*words, cwd="build", env=local)
        made = {path.name: (path.read_bytes(), path.unlink())[0] for path in project.path.glob("build/a.*")}
        results.append((done.returncode, done.stdout, done.stderr, made))
    assert results[0] == results[1] and not trouble(project)
    first = builds.read(project.store)[0]
    assert done.returncode or first.outcome == "miss"
    return sorted(run.tool for run in first.stages if run.how == "remote")


@pytest.mark.parametrize("top", ["..", ""], ids=["relative", "absolute"])
@pytest.mark.parametrize(
    ("compiler", "name", "text", "flags"),
    [
        ("gcc", "a.c", C, ["-Wall", "-pipe"]),
        ("g++", "a.cpp", CXX, ["-O2", "-Wall", "-march=native", "-fopenmp", "-I/usr/include"]),
        ("g++", "a.cpp", "const char *f() { return header(); }", ["-include", "own.h"]),
        ("clang++-15", "a.cpp", CXX, ["-O2", "-Wall"]),
    ],
    ids=["C", "C++", "forced include", "clang"],
)
def test_a_plain_compile(tmp_path, farm, compiler, name, text, flags, top):
    assert sent(tmp_path, farm, compiler, name, text, *flags, top=top) == ["host"]


def test_with_mapped_paths(tmp_path, farm):
    assert sent(tmp_path, farm, "gcc", "a.c", C, top="", SHIM_MAP_PATHS="1") == ["host"]


@pytest.mark.parametrize(
    ("compiler", "text", "flags"),
    [
        ("g++", MISLEADING, ["-Wall"]),
        ("g++", MISLEADING, ["-Wall", "-Werror"]),
        ("g++", "#warning look\n", []),
        ("g++", C, ["-g"]),
        ("g++", C, ["-fsanitize=undefined"]),
        ("g++", 'asm(".incbin \\"keep\\"");', []),
        ("g++", "const char *f() { return __builtin_FILE(); }", []),
        ("clang++-15", "template <class T> auto g(T) { return __PRETTY_FUNCTION__[30]; }\nauto h = g([]{});", []),
        ("clang++-15", C, ["-Lunused"]),
    ],
)
def test_what_could_differ_stays(tmp_path, farm, compiler, text, flags):
    assert sent(tmp_path, farm, compiler, "a.cpp", text, *flags, top="") == []


def test_a_header_that_the_worker_would_read_twice(tmp_path, farm):
    project = support.Project(tmp_path / "only")
    (project / "alias").symlink_to("include")
    text = '#include "../include/once.h"\n#include "../alias/once.h"\nint count = __COUNTER__;\n'
    sent(tmp_path, farm, "gcc", "a.c", text, files={"include/once.h": "#pragma once\nenum { A = __COUNTER__ };\n"})


def test_an_edit_of_a_header_is_seen(tmp_path, farm):
    project = machine(tmp_path, "only", None, {"a.c": '#include "a.h"\n'}, SHIM_REMOTE_EXECUTOR=farm.url)
    outcomes = [project.write({"a.h": f"int {name};"}).build("gcc", "-c", "a.c", "-o", "a.o") for name in "aab"]
    assert outcomes == ["miss", "hit", "miss"] and project.counters()["stage.remote"] == 2


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-O3"], ["device back end", "device front end", "host"]),
        (["-O3", "-ffast-math"], ["device", "host"]),
        (["-fgpu-rdc"], ["host"]),
    ],
    ids=str,
)
def test_hips_passes(tmp_path, farm, flags, expected):
    text = (
        "#include <hip/hip_runtime.h>\n__global__ void k(float *p) { *p = sinf(*p); }\nvoid f() { k<<<1, 1>>>(0); }\n"
    )
    assert sent(tmp_path, farm, "hipcc", "a.hip", text, "--offload-arch=gfx906", *flags, top="") == expected


@pytest.mark.parametrize("first_free", [Topic.FARM, Topic.CORES])
def test_a_stage_for_a_full_farm_takes_the_first_place_that_is_free(tmp_path, farm, first_free):
    project = machine(tmp_path, "only", None, {"a.c": "int a;"}, SHIM_REMOTE_EXECUTOR=farm.url)
    lock_dir = LockDir(project.env["SHIM_LOCK_DIR"])
    held = {topic: lock_dir.hold(topic, "0") for topic in (Topic.FARM, Topic.CORES)}
    with project.start("shim", "gcc", "-c", "a.c", env={"SHIM_JOBS": 1, "SHIM_REMOTE_JOBS": 1}) as shim:
        support.wait_until(lambda: [each.add("alive") for each in held.values()] and lock_dir.names(Topic.SCRATCH))
        support.wait_for_retries(shim, "farm/0")
        held.pop(first_free).close()
        support.wait_until(lambda: [each.add("alive") for each in held.values()] and shim.poll() is not None)
    assert (shim.returncode, project.counters().get("stage.remote", 0)) == (0, first_free == Topic.FARM)
