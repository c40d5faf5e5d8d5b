"""A command that works is left alone, and one that has failed does not fail again."""

import os

import pytest

import support
from support import KERNEL

RULE = "rules: [{id: old-c, reason: It is old., error: 'size. undeclared', add: [-Dsize=4]}]"
BROKEN = {"shim.yaml": RULE, "a.c": '#include "a.h"\nint main(void) { return size; }', "a.h": ""}
COMPILE = ["gcc", "-c", "a.c", "-o", "a.o"]


def started(project, tool, *words):
    """How often a call of the shim starts that tool."""
    project.run("strace", "-fqq", "-e", "trace=execve", "-o", "../calls", "shim", *words)
    return sum(
        f'/{tool}", ['.encode() in line and b"ENOENT" not in line for line in project.read("../calls").splitlines()
    )


@pytest.mark.toolchains
def test_the_next_build_pays_nothing_for_a_compile_that_failed(project):
    assert "old-c says: add -Dsize=4" in project.write(BROKEN).run("shim", *COMPILE).stderr
    assert [started(project, "cc1", *COMPILE) for _ in range(3)] == [0, 0, 0]
    (change,) = project.explain(*COMPILE)["changes"]
    assert (change["rule"], change["class"]) == ("old-c", "failed")


def test_a_failure_is_forgotten_when_its_cause_has_gone(project):
    for _ in range(3):
        project.write(BROKEN).run("shim", *COMPILE)
    assert project.write({"a.h": "int size = 9;"}).run("shim", *COMPILE).stderr == ""
    project.run("gcc", "a.o")
    assert project.attempt("./a.out").returncode == 9


@pytest.mark.toolchains
def test_the_next_build_pays_nothing_for_a_link_that_failed(project):
    project.write({"a.cu": KERNEL}).run("nvcc", "-c", "a.cu")
    assert [started(project, "collect2", "g++", "a.o") for _ in range(2)] == [2, 1]
    assert project.printed("./a.out") == "ok"


def test_explain_shows_what_waits_for_a_failure(project):
    words = ["g++", "-isystem", "/usr/include", "-c", "a.cpp"]
    explained = project.write({"a.cpp": ""}).explain(*words)
    assert (explained["changes"], explained["commands"][0]["argv"][1:]) == ([], words[1:])
    assert ("system-include-order", "failed") in [(each["rule"], each["class"]) for each in explained["waiting"]]
    assert "Only after a failure" in project.printed("shim", "--explain", *words)


def test_a_project_can_ask_for_a_waiting_change_at_once(project):
    project.write({"a.cpp": "", "shim.yaml": "enable: [system-include-order]"})
    (change,) = project.explain("g++", "-isystem", "/usr/include", "-c", "a.cpp")["changes"]
    assert (change["class"], change["after"]) == ("setting", ["-idirafter", "/usr/include"])


@pytest.mark.toolchains
def test_code_that_asks_what_it_can_include_gets_the_plain_answer(project):
    project.write({"a.cpp": "#if __has_include(<cuda/std/version>)\nint has_cccl;\n#endif\n"})
    words = ["g++", f"-I{support.cuda_root()}/include", "-c", "a.cpp", "-o"]
    project.run(*words, "plain.o")
    project.run("shim", *words, "ours.o")
    assert project.read("ours.o") == project.read("plain.o")


@pytest.mark.toolchains
@pytest.mark.parametrize(
    "words",
    [
        ["hipcc", "-c", "a.c"],
        ["hipcc", "--offload-arch=gfx906", "-D_GLIBCXX_ASSERTIONS", "-fstack-protector-strong", "-c", "a.hip"],
        ["nvcc", "-forward-unknown-to-host-compiler", "-fPIC", "-Wall", "-flto", "-funsigned-char", "-c", "a.cu"],
        ["nvcc", "-Xcompiler", "-pedantic,-std=c++17", "-c", "a.cu"],
    ],
    ids=lambda words: " ".join(words[:3]),
)
def test_flags_that_a_rule_may_repair_reach_a_compiler_that_takes_them(project, words):
    project.write({"a.c": "int a;", "a.cu": KERNEL, "a.hip": support.HIP_KERNEL}).env["HIP_PLATFORM"] = "amd"
    plain, ours = project.run(*words), project.run("shim", *words)
    assert ours.stderr.count("\n") == plain.stderr.count("\n")
    assert project.argv(*words)[1:] == words[1:]


@pytest.mark.toolchains
def test_cmakes_test_of_a_flag_gets_the_plain_answer_and_the_projects_flags_are_repaired(project):
    lists = """cmake_minimum_required(VERSION 3.20)
    project(p CUDA)
    include(CheckCompilerFlag)
    check_compiler_flag(CUDA -Os HAS_OS)
    check_compiler_flag(CUDA -lineinfo HAS_LINES)
    message(STATUS "answers: ${HAS_OS},${HAS_LINES}")"""
    words = ["cmake", "-Bbuild", "-GNinja", "-DCMAKE_CUDA_ARCHITECTURES=80", "-DCMAKE_CUDA_FLAGS=-std=gnu++17"]
    assert "answers: ,1" in project.write({"CMakeLists.txt": lists}).printed("shim", "run", "--", *words)


@pytest.mark.toolchains
@pytest.mark.parametrize("flag", ["-fPIC", "-std=gnu++17", "-Wl,--as-needed"])
def test_autoconfs_test_of_a_flag_gets_the_plain_answer(project, flag):
    project.write({"conftest.cpp": "int main() {}"})
    assert project.attempt("shim", "nvcc", flag, "conftest.cpp").returncode == 1


def test_every_name_that_the_shim_lists_can_be_disabled(project):
    names = [line.split()[0] for line in project.printed("shim", "rules").splitlines() if not line.startswith(" ")]
    assert {"nvcc-no-pedantic", "host-flag", "device-link"} <= set(names)
    project.write({"shim.yaml": f"disable: [{', '.join(names)}]"})
    assert "  on  " not in project.printed("shim", "rules")


APART = {
    "a.c": "#ifdef LINKING\nint f(void) { return 1; }\n#else\nint f(void) { return 7; }\n#endif\n",
    "m.c": "int f(void);\nint main(void) { return f(); }\n",
    "z.c": "int main() { return sizeof(1 == 1); }\n",
    "s.s": ".text\n",
    "s.specs": "*cc1_options:\n+ %{static:-DLINKING}\n\n",
}


@pytest.mark.parametrize(
    "words",
    [
        ["gcc", "-shared", "a.c", "-o", "./a.c"],
        ["g++", "-x", "c", "a.c", "z.c"],
        ["g++", "-x", "c", "-c", "a.c", "m.c"],
        ["gcc", "-static", "-specs=s.specs", "a.c", "m.c"],
        pytest.param(["clang-15", "-Werror", "-DX", "-c", "a.c", "s.s"], marks=pytest.mark.toolchains),
        pytest.param(["clang-15", "-c", "a.c", "m.c", "-lm"], marks=pytest.mark.toolchains),
        pytest.param(["clang-15", "-Werror", "-fsyntax-only", "-pie", "a.c", "m.c"], marks=pytest.mark.toolchains),
    ],
    ids=" ".join,
)
def test_a_command_is_taken_apart_only_where_that_changes_nothing(tmp_path, words):
    outcomes = []
    for name, front in (("plain", []), ("ours", ["shim"])):
        project = support.Project(tmp_path, name).write(APART)
        done = project.attempt(*front, *words)
        outcomes.append(
            (done.returncode, done.stderr, {path.name: path.read_bytes() for path in project.path.iterdir()})
        )
    assert outcomes[0] == outcomes[1]


@pytest.mark.toolchains
def test_a_source_is_not_overwritten_where_the_shim_chose_the_compiler(project):
    assert "one of the sources" in project.write({"a.cu": KERNEL}).fail("shim-c++", "a.cu", "-o", "a.cu")
    assert project.read("a.cu") == KERNEL.encode()


@pytest.mark.toolchains
def test_an_output_that_is_meant_for_hipccs_shell(project):
    project.write({"a.c": "int a;"}).run("shim", "hipcc", "-c", "a.c", "-o", "$PWD/b.o", env={"HIP_PLATFORM": "amd"})
    assert (project / "b.o").exists()


def test_a_depfile_that_is_a_named_pipe(project):
    os.mkfifo(project.write({"a.c": "int a;"}) / "a.d")
    with project.start("cat", "a.d") as reader:
        project.run("timeout", "60", "shim", "gcc", "-MD", "-c", "a.c")
        assert reader.communicate()[0].startswith("a.o: a.c")
