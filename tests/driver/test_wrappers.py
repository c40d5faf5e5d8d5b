"""A wrapper runs on every call, and the compiler that it starts is cached."""

import sys

import pytest

import support
from markers import NEW, OLD, SHOW, follows
from support import GCC, NVCC

SWITCHED = f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}"
WORDS = GCC.command()[1:]
WALKING = """#include <string.h>\n#include <unistd.h>
int main(int count, char **words, char **variables) {
  char *all[99] = {"g++", "-DOTHER"};
  for (; *variables; variables++) if (!strncmp(*variables, "SITE_", 5)) all[1] = strchr(*variables, '=') + 1;
  while (--count) all[count + 1] = words[count];
  execvp("g++", all);
}"""
#: Each takes a flag from SITE_FLAGS in a way that neither a scan nor the observer would show.
WRAPPERS = {
    "sh": '#!/bin/sh\nname=SITE; eval "flags=\\$${name}_FLAGS"\nexec g++ $flags "$@"\n',
    "bash": '#!/bin/bash\nname=SITE_$(echo FLAGS)\n/usr/bin/g++ ${!name} "$@"\n',
    "no first line": 'g++ $(env | sed -n "s/^SITE_[A-Z]*=//p") "$@"\n',
    "python": f"#!{sys.executable}\nimport os, subprocess, sys\nown = [v for k, v in os.environ.items() if k[:5] == 'SITE_']\n"
    "sys.exit(subprocess.call(['g++', *own, *sys.argv[1:]], env={'PATH': '/usr/bin'}))\n",
    "a program": None,
}


def wrapper(project, kind, name="cxx"):
    if kind == "a program":
        return support.c_program(project, name, WALKING)
    (project.write({name: WRAPPERS[kind]}) / name).chmod(0o755)
    return str(project / name)


@pytest.mark.parametrize("name", ["cxx", "my-linux-g++"])
@pytest.mark.parametrize("kind", WRAPPERS)
def test_whatever_a_wrapper_uses_reaches_the_object(project, kind, name):
    command = [wrapper(project.write({"main.cpp": SWITCHED}), kind, name), *WORDS]
    follows(project, command, lambda: project.env.update(SITE_FLAGS="-DCHANGED"))


def test_it_runs_on_a_hit_too_and_its_status_and_messages_stand(project):
    front = project.write({"main.cpp": ""}).script("cxx", 'g++ "$@"; echo ran >> log; echo said >&2; exit 3')
    for _ in range(3):
        done = project.attempt("shim", front, *WORDS)
        assert (done.returncode, done.stderr) == (3, "said\n")
    assert (project.read("log"), project.counters()["hit"]) == (b"ran\n" * 3, 2)


def test_one_that_reads_the_clock_by_itself_is_never_stale(project):
    text = '#include <stdio.h>\n#include <time.h>\nint main(void) { struct timespec t; clock_gettime(0, &t); printf("%ld", t.tv_nsec); }'
    front = project.script("cxx", f'exec g++ -DBUILT=$({support.c_program(project, "date", text)}) "$@"')
    project.write({"main.cpp": "long built = BUILT;"})
    assert [project.build(front, *WORDS) for _ in range(2)] == ["miss", "miss"]


@pytest.mark.parametrize("starts", ["a known compiler", "one of another name"])
def test_a_users_rule_applies_once(project, starts):
    (project / "unknown").symlink_to("/usr/bin/g++")
    front = project.script("cxx", f'true\n{"g++" if starts == "a known compiler" else "./unknown"} "$@"')
    rule = "rules: [{id: own, reason: A test., add: [-include, once.h]}]"
    project.write({"shim.yaml": rule, "once.h": "int from_the_rule = 1;", "main.cpp": ""})
    for _ in range(2):
        project.run("shim", front, *WORDS)
        assert b"from_the_rule" in project.read("main.o")


def test_a_wrapper_inside_a_compile_keeps_it_out_of_the_cache(project):
    project.write({"main.cpp": ""}).script("bin/as", "name=SITE_FLAGS; eval exec /usr/bin/as \\$$name '\"$@\"'")
    assert project.build(*GCC.command("-Bbin/")) == "uncached"
    assert project.build(*GCC.command("-Bbin/"), env={"SITE_FLAGS": "--defsym added=1"}) == "uncached"
    assert b"added" in project.read("main.o")
    assert project.counters()["uncached.runs_a_wrapper"] == 2


@pytest.mark.toolchains
def test_a_cuda_compile_below_a_wrapper_is_split(project):
    front = project.write({"main.cu": support.KERNEL}).script("cuda-cc", 'export SITE=1\nnvcc "$@"')
    assert [project.build(front, *NVCC.command()[1:]) for _ in range(2)] == ["miss", "hit"]
    assert project.counters()["stage.ran"] == 4


@pytest.mark.parametrize(("line", "outcome"), [("set -e", "hit"), ("sleep 0.01", "hit"), ("sleep $PAUSE", "uncached")])
def test_a_line_that_has_no_say_leaves_a_script_one_that_passes_its_words_on(project, line, outcome):
    project.write({"main.cpp": ""}).script("bin/as", f'{line}\nexec /usr/bin/as "$@"')
    for _ in range(2):
        project.run("shim", *GCC.command("-Bbin/"), env={"PAUSE": 0})
    assert project.last("main.o").outcome == outcome
