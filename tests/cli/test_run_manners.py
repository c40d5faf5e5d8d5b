"""Under `shim run`, a program that is no compiler behaves as it does without, and no build waits for a stopped one."""

import os
import shutil
import signal
import socket
import threading

import pytest

import support
from support import c_program, wait_until

SHOWS_PRELOAD = '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { puts(getenv("LD_PRELOAD") ?: "none"); }'


def unchanged(project, *words, **options):
    plain, ours = project.run(*words, **options), project.run("shim", "run", "-q", "--", *words, **options)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("started_by", ["the run", "a shell"])
@pytest.mark.parametrize(
    "own", ["", 'const char *__asan_default_options(void) { return "detect_leaks=0"; }\n'], ids=["plain", "own options"]
)
def test_a_sanitized_program(project, own, started_by):
    program = c_program(project, "checked", own + SHOWS_PRELOAD, "-fsanitize=address")
    words = [program] if started_by == "the run" else ["sh", "-c", f"{program}; true"]
    unchanged(project, *words, env={"ASAN_OPTIONS": "detect_leaks=0"})


@pytest.mark.toolchains
@pytest.mark.parametrize("parent", ["dynamic", "static"])
def test_a_musl_program(project, parent):
    project.write({"a.c": '#include <stdio.h>\nint main(void) { puts("ok"); }'}).run("musl-gcc", "a.c")
    text = "#include <unistd.h>\nint main(int count, char **words) { execv(words[1], words + 1); }"
    unchanged(project, c_program(project, "parent", text, *["-static"] * (parent == "static")), "./a.out")


def test_a_program_that_gains_privileges(project):
    os.chmod(program := c_program(project, "privileged", SHOWS_PRELOAD), 0o4755)
    unchanged(project, "sh", "-c", f"{program}; true")


@pytest.mark.parametrize(
    "lister", ["ldd", "env LD_TRACE_LOADED_OBJECTS=1", "$(ldd /bin/sh | grep -o '/.*ld-.*so.[0-9]') --list"]
)
def test_a_list_of_libraries(project, lister):
    unchanged(project, "sh", "-c", f"{lister} /bin/true | cut -d'(' -f1")


@pytest.mark.parametrize("name", ["cc", "nvcc", "clang-15"])
@pytest.mark.parametrize("kind", ["program", "script"])
def test_a_projects_own_program_with_a_compilers_name_is_never_probed(project, name, kind):
    text = '#include <stdio.h>\nint main(int n, char **words) { fprintf(fopen("runs", "a"), "%s\\n", words[1]); }'
    if kind == "program":
        shutil.move(c_program(project, "own", text), project / name)
    else:
        project.script(name, 'echo "$1" >> runs')
    project.write({"shim.yaml": "rules: [{id: own, reason: A test., when: {version: '>1'}, add: [-DA]}]"})
    project.run("shim", "run", "--", "sh", "-c", f"./{name} graph.c; ./{name} graph.c")
    assert project.read("runs") == b"graph.c\n" * 2


def test_an_inner_build_stays_in_makes_jobserver(project):
    project.write({"Makefile": "all:\n\t+@echo $$MAKEFLAGS [$$CMAKE_BUILD_PARALLEL_LEVEL$$MAX_JOBS]\n"})
    for words in (["make", "-j37"], ["sh", "-c", "make -j37"]):
        shown = project.printed("shim", "run", "--", *words)
        assert "-j37 --jobserver" in shown and shown.endswith("[]")
    assert project.printed("shim", "run", "--", "make", "-j37", env={"MAX_JOBS": 5}).endswith("[5]")


@pytest.mark.parametrize("limit", [{"SHIM_JOBS": 1}, {"SHIM_MAX_MEMORY": "250MB"}, {}], ids=["core", "memory", "key"])
@pytest.mark.parametrize("state", ["stopped", "waiting"])
def test_a_compile_that_is_not_at_work_holds_up_no_other(project, limit, state):
    """Without a limit the two are the same compile, and the second would wait for the first one's result."""
    os.mkfifo(project / "gate")
    hold = "while :; do :; done" if state == "stopped" else ": < gate"
    support.driver(
        project, "bin/gcc", f'case " $* " in *" -c "*) mkdir held 2>&- && {hold};; esac\nexec /usr/bin/gcc "$@"'
    )
    project.write({"a.c": "int a;", "b.c": "int b;"}).env.update(limit)
    with project.start("shim", "run", "--", "bin/gcc", "-c", "a.c", start_new_session=True) as first:
        try:
            wait_until((project / "held").exists)
            if state == "stopped":
                os.killpg(first.pid, signal.SIGSTOP)
            project.run("timeout", "120", "shim", "run", "--", "bin/gcc", "-c", "b.c" if limit else "a.c")
        finally:
            os.killpg(first.pid, signal.SIGKILL)
    assert (project / ("b.o" if limit else "a.o")).exists()


def test_a_module_is_compiled_while_its_importer_waits_for_the_mapper(project):
    project.write({"m.cc": "export module m;\nexport int f() { return 1; }\n", "u.cc": "import m;\nint u = f();\n"})
    replies = {"HELLO": "HELLO 1 test", "MODULE-REPO": "PATHNAME .", "MODULE-IMPORT": "PATHNAME m.gcm"}
    project.write({"map": "m m.gcm\n"}).env["SHIM_JOBS"] = 1
    compile_words = ["shim", "run", "--", "g++", "-std=c++20", "-fmodules-ts", "-c"]

    def serve():
        with server.accept()[0] as peer, peer.makefile() as lines:
            for words in map(str.split, lines):
                if words[0] == "MODULE-IMPORT":
                    project.run(*compile_words, "-fmodule-mapper=map", "m.cc")
                peer.sendall(f"{replies.get(words[0], 'OK')}{' ;' * (words[-1] == ';')}\n".encode())

    with socket.socket(socket.AF_UNIX) as server:
        folder = os.open(project.path, os.O_PATH)  # A socket's path must be short.
        server.bind(f"/proc/self/fd/{folder}/mapper")
        os.close(folder)
        server.listen()
        (thread := threading.Thread(target=serve, daemon=True)).start()
        project.run("timeout", "120", *compile_words, "-fmodule-mapper==mapper", "u.cc")
        thread.join()
    assert (project / "u.o").exists()
