"""Plain make, from the checkout and from the package as users install it."""

import os
import shutil
import sys

import pytest

from support import copy_of_the_repository, starts_python

pytestmark = pytest.mark.toolchains


def builds_the_make_example(project):
    for _ in range(2):
        project.run("make", "CXX=shim-c++", "clean", "sum")
        assert project.printed("./sum").startswith("32 cells")
    assert project.counters()["hit"] == 2
    assert {"fast-math-kernels", "nvcc-gnu-standard"} <= project.fired("shim-c++", "-std=gnu++17", "-c", "sum.cu")


def test_make(project):
    builds_the_make_example(project.example("make"))


@pytest.mark.parametrize("route", ["wheel", pytest.param("git", marks=pytest.mark.matrix)])
def test_installed_outside_the_checkout(project, route):
    source, venv = copy_of_the_repository(project, project.top / "source"), project.top / "venv"
    if route == "wheel":
        project.run(sys.executable, "-m", "build", source)
        wanted = shutil.copy(*(source / "dist").glob("*.whl"), project.top)
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
            project.run(*git, *words)
        wanted = f"git+{source.as_uri()}"
    # The second also shows that all works in Python alone.
    env = {"CC": "/no/compiler"} if route == "git" else {}
    project.run(sys.executable, "-m", "venv", "--without-pip", venv)
    install = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install"]
    project.run(*install, wanted, env=env)
    shutil.rmtree(source)
    project.first_on_path(venv / "bin")
    assert (venv / "bin/shim-c++").read_bytes().startswith(b"#!" if env else b"\x7fELF")
    (packages,) = venv.glob("lib/*/site-packages")
    assert f"{packages}/crosstool_shim/flag_rules/" in project.printed("shim", "rules")
    record = next(packages.glob("crosstool_shim-*/RECORD")).read_text().splitlines()
    assert {line.split(os.sep)[0].partition("-")[0] for line in record} == {"..", "crosstool_shim"}
    builds_the_make_example(project.example("make"))
    assert "Wrote shim.cmake" in project.printed("shim", "cmake", "init")
    if route == "wheel":
        words = ["gcc", "-c", "kept.c"]
        project.write({"kept.c": "int x;"})
        assert [starts_python(project, *words)[0] for _ in range(2)] == [True, False]
        project.run(*install, "--force-reinstall", "--no-deps", wanted)
        assert [starts_python(project, *words)[0] for _ in range(2)] == [True, False]
