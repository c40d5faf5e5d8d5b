"""All that a compile writes and prints comes back, and odd calls behave as without the shim."""

import os
import shutil
import stat

import pytest

import support
from support import CLANG, COMPILERS, GCC, NVCC


@pytest.mark.toolchains
@pytest.mark.parametrize("mode", ["-dc", "-ptx", "-cubin", "-fatbin"])
def test_nvccs_phases_are_cached(project, mode):
    project.write({"main.cu": support.KERNEL})
    command = [support.nvcc(), mode, "main.cu", "-o", "result"]
    assert project.build(*command) == "miss"
    first = project.read("result")
    (project / "result").unlink()
    assert project.build(*command) == "hit"
    assert project.read("result") == first


@pytest.mark.toolchains
@pytest.mark.parametrize("argv", [["g++", "main.cpp"], ["clang++-15", "main.cpp"], ["shim-c++", "main.cu"]])
def test_assembly_is_cached_under_its_default_name(project, argv):
    project.write({argv[1]: "int answer() { return 42; }\n"})
    for outcome in ("miss", "hit"):
        project.run("shim", *argv, "-S")
        assert (project.last("main.s").outcome, b"$42" in project.read("main.s")) == (outcome, True)
        (project / "main.s").unlink()


@pytest.mark.parametrize("name", ["main.s", "main.S", "main.c", "main.i"])
def test_c_and_assembly_sources_are_cached(project, name):
    project.write({name: "int x;\n" if name[-1] in "ci" else ".globl x\nx: .long 1\n"})
    assert [project.build("gcc", "-c", name, "-o", "main.o") for _ in range(2)] == ["miss", "hit"]


@pytest.mark.toolchains
def test_nvccs_host_sources_are_cached(project):
    project.write({"main.cpp": '#include "a.h"\n', "a.h": "int a;"})
    command = [support.nvcc(), "-MD", "-c", "main.cpp", "-o", "main.o"]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    assert project.write({"a.h": "int b;"}).build(*command) == "miss"


@pytest.mark.toolchains
def test_a_device_link_is_cached_and_follows_its_libraries(project):
    def library(value):
        project.write({"helper.cu": f"__device__ int helper() {{ return {value}; }}"})
        project.run(support.nvcc(), "-dc", "helper.cu")
        project.run("ar", "rcs", "libhelper.a", "helper.o")

    project.write({"main.cu": "__device__ int helper();\n__global__ void k(int *p) { *p = helper(); }\nint main() {}"})
    project.run(support.nvcc(), "-dc", "main.cu")
    library(1)
    command = [support.nvcc(), "-dlink", "main.o", "-L.", "-lhelper", "-o", "linked.o"]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    project.run("shim-c++", "linked.o", "main.o", "libhelper.a", "-o", "app")
    library(2)
    assert project.build(*command) == "miss"


@pytest.mark.parametrize(
    ("compiler", "flags", "side"),
    [
        (GCC, ["-g", "-gsplit-dwarf"], "out/main.dwo"),
        (CLANG, ["-g", "-gsplit-dwarf"], "out/main.dwo"),
        (GCC, ["--coverage"], "out/main.gcno"),
        (CLANG, ["--coverage"], "out/main.gcno"),
        (GCC, ["-fstack-usage"], "out/main.su"),
        (CLANG, ["-fstack-usage"], "out/main.su"),
        (NVCC, ["-Xcompiler", "--coverage"], "out/main.gcno"),
    ],
)
def test_side_outputs_come_back(project, compiler, flags, side):
    project.write({compiler.source: "int f(int x) { return x ? 1 : 2; }\n", "out/x": ""})
    command = compiler.command(*flags, output="out/main.o")
    assert project.build(*command) == "miss"
    first = project.read(side)
    (project / side).unlink()
    assert project.build(*command) == "hit"
    assert project.read(side) == first


def test_an_output_name_that_enters_the_object_is_keyed(project):
    project.write({"main.cpp": "int f() { return 1; }\n"})
    for name in ("one", "two"):
        project.build(*GCC.command("--coverage", output=f"{name}.o"))
        assert f"{name}.gcda".encode() in project.read(f"{name}.o")


def test_a_side_output_that_a_script_asks_for_is_not_lost(project):
    front = project.write({"main.cpp": "int f() { return 1; }\n"}).script("cxx", 'exec g++ -fstack-usage "$@"')
    for outcome in ("miss", "hit"):
        assert project.build(front, *GCC.command()[1:]) == outcome
        assert b"int f()" in project.read("main.su")
        (project / "main.su").unlink()
    assert project.build(front, *GCC.command(output="other.o")[1:]) == "miss"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_depfile_has_this_calls_target(project, compiler):
    project.write({compiler.source: '#include "a b.h"\n', "a b.h": "", "out/x": ""})
    assert project.build(*compiler.command("-MMD", "-MP", "-MT", "first", "-MF", "first.d")) == "miss"
    again = "miss" if b"__hip_cuid_" in project.read("main.o") else "hit"  # Two outputs must not share that id.
    assert project.build(*compiler.command("-MMD", "-MP", "-MT", "second", "-MF", "second.d", output="two.o")) == again
    assert project.build(*compiler.command("-MMD", "-MP", output="out/three.o")) == again
    rests = set()
    for name, target in (("first.d", b"first"), ("second.d", b"second"), ("out/three.d", b"out/three.o")):
        head, _, rest = project.read(name).partition(b":")
        assert head.strip() == target
        rests.add(rest)
    assert len(rests) == 1 and b"a\\ b.h:" in rests.pop()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_warnings_are_replayed_and_follow_their_lines(project, compiler):
    project.write({compiler.source: '#include "a.h"\n', "a.h": "#warning look\n"})
    first, second = (project.run("shim", *compiler.command()) for _ in range(2))
    assert "a.h:1" in first.stderr and (first.stdout, first.stderr) == (second.stdout, second.stderr)
    assert project.last("main.o").outcome == "hit"
    project.write({"a.h": "// moved\n#warning look\n"})
    assert "a.h:2" in project.run("shim", *compiler.command()).stderr


def test_warnings_follow_the_locale(project):
    project.write({"main.cpp": "void f() { int unused; }\n"})
    for env in ({"LANG": "C.UTF-8"}, {"LANG": "C"}, {"LANG": None}, {"LANG": "C.UTF-8"}):
        plain = project.run(*GCC.command("-Wall"), env=env)
        assert project.run("shim", *GCC.command("-Wall"), env=env).stderr == plain.stderr


def test_a_failure_is_not_cached(project):
    project.write({"main.cpp": '#include "later.h"\n'})
    assert project.attempt("shim", *GCC.command()).returncode == 1
    assert project.write({"later.h": ""}).build(*GCC.command()) == "miss"


def test_dev_null_stays_a_device(project):
    project.write({"main.cpp": "int x;\n"}).build(*GCC.command())
    project.run("shim", *GCC.command(output=os.devnull))
    assert stat.S_ISCHR(os.stat(os.devnull).st_mode)


def test_standard_streams_are_never_cached(project):
    for name in ("one", "two"):
        assert name in project.printed("shim", "g++", "-S", "-x", "c++", "-", "-o", "-", given=f"int {name};")
    assert project.counters() == {"uncached.standard_stream": 2, "evicted": 0}


def test_a_hit_leaves_another_name_of_the_old_output_alone(project):
    project.write({"main.cpp": "int x;\n"}).build(*GCC.command())
    project.write({"kept": "precious"})
    (project / "main.o").unlink()
    os.link(project / "kept", project / "main.o")
    assert project.build(*GCC.command()) == "hit"
    assert project.read("kept") == b"precious"


def test_changing_an_output_does_not_change_the_cache(project):
    project.write({"main.cpp": "int x;\n"}).build(*GCC.command())
    first = project.read("main.o")
    for _ in range(2):
        project.write({"main.o": "spoilt"})
        assert project.build(*GCC.command()) == "hit"
        assert project.read("main.o") == first


def test_a_hit_is_newer_than_its_source_and_follows_the_umask(project):
    project.write({"main.cpp": "int x;\n"}).build(*GCC.command())
    project.write({"main.cpp": "int x;\n"})
    assert project.build(*GCC.command(), umask=0o027) == "hit"
    assert (project / "main.o").stat().st_mtime_ns >= (project / "main.cpp").stat().st_mtime_ns
    assert stat.S_IMODE((project / "main.o").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("flags", "env", "written"),
    [([], {"DEPENDENCIES_OUTPUT": "deps"}, "deps"), (["-Wp,-MD,deps"], {}, "deps"), (["-save-temps"], {}, "main.ii")],
)
def test_other_ways_to_write_files_still_write_them(project, flags, env, written):
    project.write({"main.cpp": "int x;\n"})
    for _ in range(2):
        project.build(*GCC.command(*flags), env=env)
        assert b"main.cpp" in project.read(written)
        (project / written).unlink()


def test_a_missing_output_folder_fails_as_it_would(project):
    project.write({"main.cpp": "int x;\n"}).build(*GCC.command())
    done = project.attempt("shim", *GCC.command(output="nowhere/main.o"))
    assert (done.returncode, "nowhere/main.o" in done.stderr, "shim:" in done.stderr) == (1, True, False)


@pytest.mark.parametrize(
    ("env", "outcome", "stored"),
    [({"SHIM_NO_CACHE": 1}, None, 0), ({"SHIM_DISABLE": 1}, None, 0), ({"SHIM_RECACHE": 1}, "miss", 1)],
)
def test_the_bypass_variables(project, env, outcome, stored):
    project.write({"main.cpp": "int x;\n"})
    for _ in range(2):
        project.run("shim", *GCC.command(), env=env)
        assert getattr(project.last("main.o"), "outcome", None) == outcome
    assert project.build(*GCC.command()) == ("hit" if stored else "miss")


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_kbuilds_depfile_is_cached(project, compiler):
    project.write({"main.cpp": '#include "a.h"', "a.h": "", "out/x": ""})
    command = compiler.command("-Wp,-MMD,out/.main.d", "-finput-charset=UTF-8", output="out/other.o")
    project.run(*command)
    expected = project.read("out/.main.d")
    for outcome in ("miss", "hit"):
        (project / "out/.main.d").unlink()
        assert (project.build(*command), project.read("out/.main.d")) == (outcome, expected)


@pytest.mark.parametrize("flag", ["-M", "-E"])
def test_a_result_that_cannot_be_printed_is_a_failure(project, flag):
    words = ["shim", "gcc", flag, "a.c"]
    project.write({"a.c": "#include <stdio.h>\n"})
    with open("/dev/full", "w") as full:
        for _ in range(3):  # A miss, a hit, and a hit by the launcher.
            assert project.attempt(*words, stdout=full).returncode
            assert "stdio.h" in project.printed(*words)


@pytest.mark.parametrize("compiler", [GCC, support.CLANG, support.NVCC])
@pytest.mark.parametrize("output", [".o", ".hidden", "out.d/plain", "out.d/.o", "a.b.c", "ends."])
def test_the_depfile_has_the_compilers_default_name(tmp_path, compiler, output):
    listings = []
    for name, front, times in (("plain", [], 1), ("ours", ["shim"], 2)):
        for _ in range(times):
            shutil.rmtree(tmp_path / name, ignore_errors=True)
            project = support.Project(tmp_path, name).write({"main.cpp": "", "out.d/x": ""})
            project.run(*front, compiler.path, "-MD", "-c", "main.cpp", "-o", output)
            listings.append(sorted(path.relative_to(project.path) for path in project.path.rglob("*")))
    assert listings[0] == listings[1] == listings[2]
