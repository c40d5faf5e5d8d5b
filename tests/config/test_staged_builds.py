"""conda's builders and Spack build in new folders each time."""

import shutil

import pytest

import toolchains
from support import Project

SOURCE = "#include <dep.h>\n#include <vector>\nint f(std::vector<int> &v) { return v[N]; }\n"


def conda_build(tmp_path, time, *flags, header="#define N 3\n", specs=""):
    """With conda-forge's gcc, and its prefix written into the files that hold it, as an installer does."""
    top, original = tmp_path / f"bld/pkg_{time}", toolchains.path("gcc-13.4")
    project = Project(tmp_path, f"bld/pkg_{time}/work").write({"a.cpp": SOURCE, "../host/include/dep.h": header})
    shutil.copytree(original, prefix := top / "build_env", symlinks=True, copy_function=shutil.copy)
    (path,) = prefix.glob("lib/gcc/*/*/specs")
    text = path.read_text().replace(str(original), str(prefix))
    path.unlink()
    path.write_text(f"{text}\n*link_libgcc:\n+ -rpath {prefix}/lib\n\n{specs.format(prefix)}")
    env = {"CONDA_BUILD": 1, "SRC_DIR": project.path, "PREFIX": top / "host", "BUILD_PREFIX": prefix, "HOME": top}
    maps = [
        f"-fdebug-prefix-map={project.path}=/usr/local/src/pkg",
        f"-fdebug-prefix-map={top}/host=/usr/local/src/host",
    ]
    words = [prefix / "bin/x86_64-conda-linux-gnu-g++", "-isystem", top / "host/include", *maps, *flags, "-c"]
    outcome = project.build(*words, project / "a.cpp", "-o", "a.o", env=env)
    project.run(*words, project / "a.cpp", "-o", "plain.o", env=env)
    assert project.read("a.o") == project.read("plain.o")
    return outcome


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("flags", "second", "outcome"),
    [
        (["-O2"], {}, "hit"),
        (["-g"], {}, "miss"),
        ([], {"header": "#define N 4\n"}, "miss"),
        ([], {"specs": "*cc1plus:\n+ -O2\n\n"}, "miss"),
    ],
)
def test_a_new_prefix(tmp_path, flags, second, outcome):
    assert [conda_build(tmp_path, 1001, *flags), conda_build(tmp_path, 1002, *flags, **second)] == ["miss", outcome]


@pytest.mark.toolchains
def test_a_prefix_that_the_specs_put_in_the_code(tmp_path):
    hashed = {"header": "constexpr int N = HERE[sizeof HERE - 12];\n", "specs": '*cpp:\n+ -DHERE="{}"\n\n'}
    assert [conda_build(tmp_path, time, **hashed) for time in (1001, 1002)] == ["miss", "miss"]


def test_spacks_stage(tmp_path):
    outcomes = []
    for digest in ("abcdefg", "hijklmn"):
        stage = Project(tmp_path, f"spack-stage-pkg-1.0-{digest}")
        build = f"spack-build-{digest}"
        stage.write({"spack-src/a.cpp": SOURCE, f"{build}/include/dep.h": "#define N 3\n", f"{build}/src/keep": ""})
        words = ["g++", f"-I{stage / build}/include", "-c", stage / "spack-src/a.cpp", "-o", "a.o"]
        outcomes.append(stage.build(*words, cwd=f"{build}/src"))
    assert outcomes == ["miss", "hit"]


def test_a_home_that_the_build_gives_its_steps_does_not_move_the_cache(project):
    project.write({"a.c": "int a;"}).env.update(HOME=project.top / "home", SHIM_CACHE_DIR=None, XDG_CACHE_HOME=None)
    said = project.run("shim", "run", "--", "sh", "-c", "for h in 1 2 3; do HOME=$PWD/$h gcc -c a.c; done").stderr
    assert "2 hits" in said and not list(project.path.rglob(".cache"))
