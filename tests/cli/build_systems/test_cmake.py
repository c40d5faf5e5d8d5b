"""CMake, as Debian has it and as PyPI's newest."""

import json

import pytest

import toolchains

pytestmark = pytest.mark.toolchains

TOOLCHAIN = "-DCMAKE_TOOLCHAIN_FILE=shim.cmake"
NINJA, MAKE = "-GNinja", "-GUnix Makefiles"
WIDE = pytest.mark.matrix


def cmake(which):
    return toolchains.path("build-systems") / "bin/cmake" if which == "newest" else "/usr/bin/cmake"


@pytest.mark.parametrize(
    "cuda", ["-DCMAKE_CUDA_COMPILER_LAUNCHER=shim", pytest.param("-DCMAKE_CUDA_COMPILER=shim-nvcc", marks=WIDE)]
)
def test_cmake_and_ninja(project, cuda):
    project.example("cmake").run("cmake", "-GNinja", "-Bbuild", cuda, env={"CC": "shim-cc", "CXX": "shim-c++"})
    project.run("ninja", "-Cbuild")
    assert project.printed("build/scale").startswith("42, in blocks of 128")
    project.run("ninja", "-Cbuild", "clean")
    project.run("shim", "stats", "--zero")
    project.run("ninja", "-Cbuild")
    counted = {name: count for name, count in project.counters().items() if count and name != "saved_ms"}
    assert counted == {"hit": 3, "uncached.link": 1}
    assert project.printed("build/scale").startswith("42, in blocks of 128")
    assert "no work to do" in project.printed("ninja", "-Cbuild")
    (project / "scale.h").touch()
    assert project.printed("ninja", "-Cbuild", "-n").count("Building") == 3


def builds_again_from_hits(project, which, compiles):
    for _ in range(2):
        project.run("shim", "stats", "--zero")
        project.run(cmake(which), "--build", "build", "--clean-first")
        assert project.printed("build/app") == "42"
    assert project.counters().get("hit") == compiles and not any(name.startswith("miss") for name in project.counters())


@pytest.mark.parametrize(
    ("which", "generator", "way"),
    [
        ("newest", MAKE, "file"),
        pytest.param("debian", MAKE, "CUDACXX", marks=WIDE),
        pytest.param("debian", NINJA, "file", marks=WIDE),
        pytest.param("newest", NINJA, "CUDACXX", marks=WIDE),
    ],
)
def test_separable_compilation(project, which, generator, way):
    project.example("cmake-separable").run("shim", "cmake", "init")
    env = {"CUDACXX": "shim-nvcc", "CXX": "shim-c++", "CUDAARCHS": "80"} if way == "CUDACXX" else {}
    project.run(cmake(which), generator, "-Bbuild", *[TOOLCHAIN] * (not env), env=env)
    builds_again_from_hits(project, which, 4)
    assert b"sm_80" in project.read("build/app") and b"fill_kernel" in project.read("build/app")


@pytest.mark.parametrize(
    ("which", "generator", "way", "compiles"),
    [
        ("debian", NINJA, "helpers", 4),
        # FindHIP lists a source's headers with a further call.
        pytest.param("debian", MAKE, "FindHIP", 3, marks=WIDE),
        ("newest", NINJA, "language", 2),
        pytest.param("debian", MAKE, "language", 2, marks=WIDE),
        pytest.param("newest", MAKE, "helpers", 4, marks=WIDE),
        pytest.param("newest", NINJA, "FindHIP", 3, marks=WIDE),
    ],
)
def test_hip(project, which, generator, way, compiles):
    project.example("cmake-hip").run("shim", "cmake", "init")
    project.run(cmake(which), generator, "-Bbuild", TOOLCHAIN, f"-DWAY={way}")
    builds_again_from_hits(project, which, compiles)
    assert b"amdhsa--gfx906" in project.read("build/libfill.so") and b"fill_kernelPi.kd" in project.read(
        "build/libfill.so"
    )
    if way == "helpers":
        assert "100% tests passed" in project.printed(cmake(which), "--build", "build", "--target", "test")


def test_init_keeps_a_file_that_is_not_ours_and_writes_no_machines_path(project):
    assert "did not write it" in project.write({"shim.cmake": "mine"}).fail("shim", "cmake", "init")
    assert project.read("shim.cmake") == b"mine"
    (project / "shim.cmake").unlink()
    for _ in range(2):
        project.run("shim", "cmake", "init")
    assert bytes(project.top) not in project.read("shim.cmake") and b"/usr/" not in project.read("shim.cmake")


def test_explaining_an_entry_of_compile_commands(project):
    project.write(
        {
            "CMakeLists.txt": 'project(p C)\nadd_library(a x/a.c y/a.c b.c)\nadd_compile_options(-g)\ntarget_compile_definitions(a PRIVATE "T=a b")'
        }
    )
    project.write({"x/a.c": "", "y/a.c": "", "b.c": "", "shim.yaml": "rules: [{id: a, reason: b, add: [-DRULED]}]"})
    assert "CMAKE_EXPORT_COMPILE_COMMANDS" in project.fail("shim", "--explain", "b.c")
    project.run("cmake", "-Bbuild", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    for words in (["x/a.c"], ["-p", "build", "x/a.c"], ["build/compile_commands.json", project / "x/a.c"]):
        explained = project.explain(*words)
        assert explained["cwd"] == str(project / "build")
        assert {"-DT=a b", "-DRULED", str(project / "x/a.c")} <= set(explained["commands"][0]["argv"])
    assert str(project / "b.c") in project.argv("b.c", cwd="x")
    assert "Give more of its path" in project.fail("shim", "--explain", "a.c")
    assert "no entry for c.c" in project.fail("shim", "--explain", "c.c")
    project.write(
        {
            "own.json": json.dumps([{"directory": ".", "file": "b.c", "arguments": ["gcc", "-c", "b.c"]}]),
            "bad.json": "[1]",
        }
    )
    assert project.argv("-p", "own.json", "b.c")[1:] == ["-c", "b.c", "-DRULED"]
    assert "no compilation database" in project.fail("shim", "--explain", "-p", "bad.json", "b.c")
