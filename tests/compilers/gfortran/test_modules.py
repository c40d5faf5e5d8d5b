"""Module files are outputs of the compile that defines them, and inputs of those that use them."""

import os
import shutil

import pytest

from support import Project, starts_python

pytestmark = pytest.mark.toolchains

MODULE = "module Limits  ! of the grid\n  integer, parameter :: cells = {}\nend module\n"
MAIN = "use limits\nprint '(i0)', cells\nend\n"
DEFINE = ["gfortran", "-c", "limits.f90", "-o", "limits.o"]
USE = ["gfortran", "-c", "main.f90", "-o", "main.o"]


def cells(project):
    project.run("shim", "gfortran", "main.o", "limits.o", "-o", "app")
    return int(project.printed("./app"))


@pytest.mark.parametrize(("flags", "folder"), [([], "."), (["-Jmods"], "mods"), (["-J", "mods"], "mods")])
def test_a_hit_writes_the_module(project, flags, folder):
    project.write({"limits.f90": MODULE.format(4), "mods/.keep": ""}).run(*DEFINE, *flags)
    plain = project.read(f"{folder}/limits.mod")
    assert project.build(*DEFINE, *flags) == "miss"
    (project / folder / "limits.mod").unlink()
    assert project.build(*DEFINE, *flags) == "hit"
    assert project.read(f"{folder}/limits.mod") == plain


def test_the_launcher_writes_the_module(project):
    project.write({"limits.f90": MODULE.format(4)}).build(*DEFINE)
    (project / "limits.mod").unlink()
    assert not starts_python(project, *DEFINE)[0]
    assert (project / "limits.mod").exists()


def test_a_user_follows_its_module(project):
    project.write({"main.f90": MAIN})
    for count, outcome in [(4, "miss"), (8, "miss"), (4, "hit"), (8, "hit")]:
        project.write({"limits.f90": MODULE.format(count)})
        assert project.build(*DEFINE) == outcome
        assert project.build(*USE) == outcome
        assert cells(project) == count


def test_a_module_that_appears_earlier_on_the_path_is_followed(project):
    project.write({"limits.f90": MODULE.format(4), "main.f90": MAIN, "a/.keep": "", "b/.keep": ""}).run(*DEFINE, "-Jb")
    assert project.build(*USE, "-Ia", "-Ib") == "miss"
    project.write({"limits.f90": MODULE.format(8)}).run(*DEFINE, "-Ja")
    assert project.build(*USE, "-Ia", "-Ib") == "miss"
    assert cells(project) == 8


def test_a_miss_keeps_the_time_of_a_module_that_did_not_change(project):
    project.write({"limits.f90": MODULE.format(4)}).build(*DEFINE)
    os.utime(project / "limits.mod", (1000, 1000))
    assert project.write({"limits.f90": MODULE.format(4) + "! more\n"}).build(*DEFINE) == "miss"
    assert (project / "limits.mod").stat().st_mtime == 1000


def test_submodules(project):
    parent = "module shape\ninterface\nmodule subroutine draw\nend subroutine\nend interface\nend module\n"
    child = "submodule (shape) pen\ncontains\nmodule procedure draw\nend procedure\nend submodule\n"
    project.write({"shape.f08": parent, "pen.F08": child})
    for outcome in ("miss", "hit"):
        for path in project.path.glob("*mod"):
            path.unlink()
        assert [project.build("gfortran", "-c", name, "-o", "a.o") for name in ("shape.f08", "pen.F08")] == [
            outcome
        ] * 2
        assert {path.name for path in project.path.glob("*mod")} == {"shape.mod", "shape.smod", "shape@pen.smod"}


@pytest.mark.parametrize(
    "source",
    ["#if 1\n" + MODULE.format(4) + "#endif\n", "#define NAME limits\nmodule NAME\nend module\n", "include 'inc'\n"],
    ids=["under #if", "named by a macro", "included"],
)
def test_a_module_that_was_not_foreseen_is_never_missing(project, source):
    project.write({"limits.f90": source, "inc": MODULE.format(4)})
    for _ in range(2):
        project.build(*DEFINE, "-cpp")
        project.build(*DEFINE, "-cpp")
        assert (project / "limits.mod").exists()
        (project / "limits.mod").unlink()


def test_a_module_under_a_false_condition_is_left_for_its_users(project):
    project.write({"limits.f90": MODULE.format(4), "main.f90": "#if 0\n" + MODULE.format(8) + "#endif\n" + MAIN})
    project.run(*DEFINE)
    assert project.build(*USE, "-cpp") == "miss"
    assert cells(project) == 4


def test_another_checkout_hits(project):
    project.write({".git": "", "limits.f90": MODULE.format(4), "mods/.keep": ""})
    other = Project(project.top, "other")
    shutil.copytree(project.path, other.path, dirs_exist_ok=True)
    assert [each.build(*DEFINE, f"-J{each / 'mods'}") for each in (project, other)] == ["miss", "hit"]
    assert other.read("mods/limits.mod") == project.read("mods/limits.mod")


@pytest.mark.parametrize("when", ["compiler: gfortran", "compiler: gcc", "language: fortran", "version: '>=8'"])
def test_rules_can_name_it(project, when):
    project.write({"limits.f90": "", "shim.yaml": f"rules: [{{id: a, reason: b, when: {{{when}}}, add: -O2}}]"})
    assert "-O2" in project.argv(*DEFINE)
