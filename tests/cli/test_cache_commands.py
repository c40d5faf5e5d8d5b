import json
import os
import time

import pytest

from support import GCC, NVCC


@pytest.fixture
def built(project):
    project.write({"main.cpp": '#include "a.h"\n', "a.h": "int x;\n"}).build(*GCC.command())
    return project


def test_why_names_the_header_before_and_after_the_rebuild(built):
    built.write({"a.h": "int y;\n"})
    assert "Since then:\n  a.h changed" in built.printed("shim", "why", "main.o")
    built.build(*GCC.command())
    assert built.printed("shim", "why", built / "main.o").endswith("missed the cache:\n  a.h changed")
    built.build(*GCC.command())
    assert built.printed("shim", "why", "main.o") == "main.o came from the cache."


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("command", "env", "reason"),
    [
        (GCC.command("-O2"), {}, "the flag -O2 was added"),
        (GCC.command(), {"CPATH": "/opt"}, "the variable CPATH is now set"),
        (["clang++-15", *GCC.command()[1:]], {}, "the compiler changed from"),
        (
            GCC.command("-save-temps"),
            {},
            "was not cached:\n  an option writes files that the cache does not know: -save-temps",
        ),
    ],
)
def test_why_names_what_differs(built, command, env, reason):
    built.build(*command, env=env)
    assert reason in built.printed("shim", "why", "main.o")


def test_why_names_a_new_root_and_calls_no_file_gone(project):
    command = GCC.command(source=project / "main.cpp")
    project.write({"main.cpp": "int x;\n"}).build(*command)
    (project.top / ".git").touch()
    project.build(*command)
    assert project.printed("shim", "why", "main.o").splitlines()[1:] == [
        f"  the project's root changed from none to {project.top}"
    ]


def test_why_names_a_flag_without_the_paths_that_it_brings_into_the_key(built):
    built.build(*GCC.command("-g"))
    assert built.last("main.o").reasons == ["the flag -g was added"]


@pytest.mark.toolchains
def test_why_names_a_source_once_however_the_tools_spell_it(project):
    for value in (1, 2):
        project.write({"main.cu": f"__global__ void k(int *p) {{ *p = {value}; }}"}).build(*NVCC.command("-lineinfo"))
    assert project.last("main.o").reasons == ["the source main.cu changed"]


def test_why_names_the_source(built):
    built.write({"main.cpp": "int z;\n"}).build(*GCC.command())
    assert json.loads(built.printed("shim", "why", "--json", "main.o"))["reasons"] == ["the source main.cpp changed"]


@pytest.mark.parametrize("upkeep", [["clear"], ["trim", "1kB"]])
def test_why_after_the_result_was_removed(built, upkeep):
    assert "Removed" in built.printed("shim", "cache", *upkeep)
    assert built.build(*GCC.command()) == "miss"
    assert "or the cache was cleared" in built.printed("shim", "why", "main.o")


def test_why_for_an_unknown_output(built):
    assert "no record of other.o" in built.fail("shim", "why", "other.o")


def test_stats_count_by_reason(built):
    built.build(*GCC.command())
    built.write({"a.h": "int main() {}\n"}).build(*GCC.command())
    built.run("shim", "g++", "main.o")
    counted = json.loads(built.printed("shim", "stats", "--json"))
    assert (counted["hits"], counted["misses"], counted["entries"]) == (1, 2, 2) and counted["seconds_saved"] > 0
    assert (counted["miss_reasons"], counted["uncacheable_reasons"]) == ({"first_build": 1, "header": 1}, {"link": 1})
    assert "a header or another input changed" in built.printed("shim", "stats")
    assert "Hits:        0" in built.printed("shim", "stats", "--zero")


def test_verify_removes_what_is_damaged(built):
    assert "0 damaged" in built.printed("shim", "cache", "verify")
    next(built.cache.rglob("*.blob")).write_bytes(b"junk")
    assert "1 damaged and removed" in built.printed("shim", "cache", "verify")
    assert not list(built.cache.rglob("*.blob"))


@pytest.mark.parametrize("program", ["shim", "shim-python"])
@pytest.mark.parametrize("form", ["10m", "%s", "@%s", "%Y-%m-%dT%H:%M"])
def test_trim_keeps_what_was_used_since(built, program, form):
    built.build(*GCC.command())
    built.build(*GCC.command("-O2", output="unused.o"))
    for path in built.cache.glob("v1/??/*"):
        os.utime(path, (time.time() - 900,) * 2)
    built.run(program, *GCC.command())
    built.run("shim", "cache", "trim", "--since", time.strftime(form, time.localtime(time.time() - 600)))
    assert json.loads(built.printed("shim", "stats", "--json"))["entries"] == 1
    built.run("shim-python", *GCC.command())
    assert (built.last("main.o").outcome, built.build(*GCC.command("-O2", output="unused.o"))) == ("hit", "miss")


def test_clear_leaves_what_is_not_ours(built):
    (built.cache / "notes.txt").write_text("mine")
    built.run("shim", "cache", "clear")
    assert (built.cache / "notes.txt").exists() and not list(built.cache.rglob("*.blob"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cache", "trim", "lots"], "not a usable size"),
        (["cache", "wipe"], "invalid choice"),
        (["--frob"], "--help"),
        (["cache", "trim", "--since", "monday"], "is not a time"),
        (["cache", "trim", "--since", "2999-01-01"], "in the future"),
        (["cache", "clear", "--since", "1h"], "takes no --since"),
    ],
)
def test_bad_usage_gets_a_message(project, words, message):
    assert message in project.fail("shim", *words)


@pytest.mark.toolchains
def test_why_tells_a_new_time_from_an_edit(project):
    project.write({"main.cu": '#include "a.h"\n__global__ void k() {}', "a.h": ""}).build(*NVCC.command("-lineinfo"))
    project.write({"a.h": "int a;"}).build(*NVCC.command("-lineinfo"))
    assert project.last("main.o").reasons == ["a.h changed"]
    os.utime(project / "main.cu", (1e9, 1e9))
    project.build(*NVCC.command("-lineinfo"))
    (reason,) = project.last("main.o").reasons
    assert "another modification time of main.cu" in reason
