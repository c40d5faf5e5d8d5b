"""Under `shim run`, compiles that are not split share the memory too."""

import os
import shutil
import time

import pytest

import support
from crosstool_shim.execution.stages import budget as budgets
from crosstool_shim.model.settings import Settings, Value
from crosstool_shim.util.lock_dir import LockDir
from crosstool_shim.util.system import System
from overlap import Overlap

#: Stands in for a compiler that needs much memory.
HUNGRY = """#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) { char *volatile held = memset(malloc(BYTES), 1, BYTES); usleep(700000); }
"""
MAKEFILE = "all: 1.o 2.o 3.o 4.o\n%.o: %.cpp\n\tbin/g++ -c $< -o $@\n"


def slow_build(project, work):
    project.write({"Makefile": MAKEFILE, **{f"{number}.cpp": f"int v{number};" for number in "1234"}})
    support.driver(project, "bin/g++", f'case "$*" in *.cpp*) {work};; esac\nexec {shutil.which("g++")} "$@"')
    return project


@pytest.mark.parametrize(("env", "most"), [({"SHIM_MAX_MEMORY": "700MB"}, 1), ({"SHIM_JOBS": 2}, 2), ({}, 4)])
def test_a_high_j_is_held_to_the_memory_and_the_cores(project, env, most):
    overlap = Overlap(project)
    slow_build(project, overlap.job())
    assert overlap.most_at_once(most, "shim", "run", "--", "make", "-j", env={"SHIM_JOBS": 4, **env}) == most


def test_a_link_that_is_repeated_waits_like_a_new_one(project):
    overlap = Overlap(project)
    project.script("bin/ld", f'[ ! -e slow ] || {{ {overlap.job()}; }}\nexec ld "$@"')
    project.write({"a.c": "int main() {}", "Makefile": "all: 1 2 3\n1 2 3:\n\tgcc -Bbin/ a.o -o $@\n"}).run(
        "gcc", "-c", "a.c"
    )
    build = ["shim", "run", "--", "make", "-Bj"]
    for _ in range(2):
        project.run(*build, env={"SHIM_JOBS": 1})
    project.write({"slow": ""})
    assert overlap.most_at_once(1, *build, env={"SHIM_JOBS": 1}) == 1


def test_the_two_ends_of_a_pipe_never_wait_for_each_other(project):
    project.write({"a.cpp": "#include <string>\n"})
    project.run(
        "shim", "run", "--", "sh", "-c", "g++ -S a.cpp -o - | g++ -x assembler -c - -o a.o", env={"SHIM_JOBS": 1}
    )
    assert (project / "a.o").exists()


def test_a_wait_for_memory_lasts_as_long_as_its_holder(tmp_path, monkeypatch):
    settings = Settings(System())
    settings.values["max_memory"] = Value(1 << 20, "")
    holder, waiter = (budgets.Budget(LockDir(str(tmp_path)), settings) for _ in range(2))
    grant = holder.request(1 << 20)
    tomorrow = time.monotonic() + 86400
    monkeypatch.setattr(time, "monotonic", lambda: tomorrow)
    assert waiter.request(1 << 20) is None
    holder.release(grant)
    assert waiter.request(1 << 20)


@pytest.mark.matrix
@pytest.mark.parametrize(("needed", "limit"), [(400, 1100), (1200, 2000)], ids=["as guessed", "more than guessed"])
def test_a_build_that_is_killed_for_memory_finishes_under_the_shim(project, needed, limit):
    hungry = support.c_program(project, "hungry", HUNGRY, f"-DBYTES={needed << 20}")
    slow_build(project, f"{hungry} || exit")
    with support.memory_limit(limit << 20) as limited:
        assert project.attempt(*limited, "make", "-j").returncode
        project.run(*limited, "shim", "run", "--", "make", "-Bj", env={"SHIM_JOBS": 4})
    assert all(os.path.exists(project / f"{number}.o") for number in "1234")
