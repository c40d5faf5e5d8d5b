"""What a build shows while it runs, and the times that it reports."""

import json
import os
import pty
import select

import pytest

from support import wait_until

AT_WORK = [(1, None), (0, "a core")]
HELD = 'while [ ! -e go ]; do :; done\nexec as "$@"'


@pytest.fixture
def project(project):
    project.write({"a.c": "int a;", "b.c": "int b;", "bin/keep": ""}).env["SHIM_JOBS"] = 1
    project.script("bin/as", f": > started; {HELD}")
    return project


def status(project):
    return json.loads(project.printed("shim", "status", "--json"))["steps"]


def test_what_runs_and_what_waits_and_the_time_of_each(project):
    line = "gcc -Bbin/ -c a.c & until [ -e started ]; do sleep 0.01; done; gcc -c b.c; wait"
    with project.start("shim", "run", "--", "sh", "-c", line) as run:
        wait_until(lambda: [(len(step["stages"]), step["waits_for"]) for step in status(project)] == AT_WORK)
        first, _ = status(project)
        shown = project.printed("shim", "status")
        project.write({"go": ""})
        said = run.communicate()[1]
    assert (first["name"], first["stages"][0]["tool"]) == ("a.c", "compile") and first["memory_bytes"] > 0
    assert "1 running, 1 waiting for a core" in shown and "done" not in said
    assert project.printed("shim", "status") == "Nothing is compiling."
    files = {each["name"]: each for each in json.loads(project.printed("shim", "report", "--json"))["slowest"]}
    assert not files["a.c"]["wait_seconds"] and files["b.c"]["wait_seconds"]

    project.run("shim", "gcc", "-c", "b.c")
    assert project.counters()["saved_ms"] == round(files["b.c"]["seconds"] * 1000)
    (project / "go").unlink()
    with project.start("shim", "gcc", "-Bbin/", "-O2", "-c", "a.c") as again:
        wait_until(lambda: any(step["last_seconds"] for step in status(project)))
        again.kill()
    wait_until(lambda: not status(project))


def test_a_silent_build_gives_its_terminal_a_line(project):
    ours, theirs = pty.openpty()
    words = ["setsid", "-c", "shim", "run", "--", "sh", "-c", "printf unfinished; gcc -Bbin/ -c a.c"]
    shown = b""
    with project.start(*words, stdin=theirs, stdout=theirs, stderr=theirs):
        while not shown.endswith(b"\n") and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 1000)
        project.write({"go": ""})
    assert shown.startswith(b"unfinished" + b" " * 80 + b"\rshim: 0 done, 1 running") and b"a.c: compile" in shown


def test_the_report_names_the_project_of_a_build_folder_outside_it(project):
    project.write({".git": "", "../build/keep": ""})
    project.run("shim", "run", "--", "sh", "-c", f"gcc -c {project.path}/a.c; gcc -shared a.o", cwd="../build")
    assert json.loads(project.printed("shim", "report", "--json"))["folder"] == str(project.path)
