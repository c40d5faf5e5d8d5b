"""Warm compilers come only when they are worth it, hold nothing of a build's, and go when they are in the way."""

import fcntl
import json
import os
import signal
import stat
import sys
from pathlib import Path

import pytest

import support
from benchmarks import sources
from support import is_running, wait_until
from warm_sources import COMMON, FILES, ON, counted, edit, listed, same_as_cold

pytestmark = pytest.mark.toolchains
AUTO = {}


def compiled(project, *words, source="a.cu", env=ON, **options):
    counters, done = counted(project, support.nvcc(), *words, "-c", source, env=env, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return counters


def edited(project):
    """Adds a line, so that every stage runs."""
    edit(project, "a.cu", "__global__", "\n__global__")
    return project


def records(project):
    return list(project.top.glob("locks/warm-*/warm/*"))


def state_of(pid):
    """Its state's letter, and its parent."""
    letter, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    return letter, int(parent)


def children_of(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def resumed_cicc(project):
    """Starts a slow compile. Returns it, and the id of its cicc, which is a copy of a parked one."""
    compiled(project.write({**FILES, "slow.cu": '#include "a.cuh"\n' + sources.edited(sources.TILES)}))
    (parked,) = (each["pid"] for each in listed(project) if each["stage"].startswith("cicc"))
    shim = project.start("shim", support.nvcc(), "-c", "slow.cu", env=ON)
    wait_until(lambda: any(map(children_of, children_of(parked))))
    return shim, children_of(children_of(parked)[0])[0]


def test_auto_parks_what_was_parsed_twice_and_the_commands_show_it(project):
    assert "warm.made" not in compiled(project.write(FILES), env=AUTO)
    assert compiled(edited(project), env=AUTO)["warm.made"] == 2
    assert compiled(edited(project), env=AUTO)["warm.used"] == 2
    assert "in 2 stages" in project.printed("shim", "report")
    assert json.loads(project.printed("shim", "report", "--json"))["warm_seconds_saved"] > 0
    assert "2 made, 2 used again" in project.printed("shim", "stats")
    assert "cudafe++" in project.printed("shim", "warm")
    assert not any(name.startswith("warm") for name in compiled(edited(project), env={"SHIM_WARM": "off"}))
    pids = [each["pid"] for each in listed(project)]
    assert project.printed("shim", "warm", "stop") == "Stopped 2 warm compilers."
    wait_until(lambda: not any(map(is_running, pids)))
    assert listed(project) == records(project) == []


@pytest.mark.matrix
def test_auto_makes_nothing_for_the_one_file_that_departs_from_the_shared_headers(project):
    project.write({**FILES, "common.cuh": f"{COMMON}#ifndef SHORT\n#include <regex>\n#endif\n"})
    compiled(project, env=AUTO)
    compiled(edited(project), env=AUTO)
    project.write({"short.cu": '#define SHORT\n#include "common.cuh"\n#include <random>\n'})
    assert "warm.made" not in compiled(project, source="short.cu", env=AUTO)


def test_auto_leaves_a_small_file_alone(project):
    project.write({"a.cu": "__global__ void k(int *p) { *p = 1; }\n"})
    assert not any(name.startswith(("warm", "cold")) for _ in range(2) for name in compiled(edited(project), env=AUTO))


def test_they_hold_nothing_of_the_build_and_end_when_idle(project):
    reader, writer = os.pipe()
    with open(project.top / "build.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        compiled(project.write(FILES), pass_fds=[writer, lock.fileno()])
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b""
    with open(project.top / "build.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    pids = [each["pid"] for each in listed(project)]
    assert [os.readlink(f"/proc/{pid}/cwd") for pid in pids] == ["/"] * 2
    assert os.getsid(0) not in map(os.getsid, pids)
    assert list(project.temporary.iterdir()) == []
    assert stat.S_IMODE(records(project)[0].parent.parent.stat().st_mode) == 0o700
    for record in records(project):
        os.utime(record, (0, record.stat().st_mtime - 601))
    wait_until(lambda: not any(map(is_running, pids)))


#: Runs a command as a CI runner does, and then waits for all that it left behind.
REAPER = """import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)
subprocess.run(sys.argv[1:], check=True)
try:
    while True: os.wait()
except ChildProcessError: pass
"""
JOBS = {
    "a runner that waits for its descendants": [sys.executable, "-c", REAPER],
    "a sandbox with its own processes": ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid"],
    "a session": ["setsid", "--wait"],
}


@pytest.mark.parametrize("job", JOBS)
def test_they_serve_a_job_and_end_with_it(project, job):
    build = f"shim {support.nvcc()} -c a.cu && shim {support.nvcc()} -c longer-name.cu; exit"
    project.write(FILES).run("timeout", "300", *JOBS[job], "sh", "-c", build, env=ON)
    assert project.counters()["warm.used"] == 2
    wait_until(lambda: not listed(project), seconds=10)


def test_they_hold_no_space_in_the_builds_folders(project):
    compiled(project.write(FILES))
    for pid in (each["pid"] for each in listed(project)):
        held = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
        held += [line.split(None, 5)[-1] for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
        assert [path for path in held if path.startswith((str(project.path), str(project.temporary)))] == []


@pytest.mark.matrix
def test_the_limit_holds_and_real_compiles_come_first(project):
    counters = compiled(project.write(FILES), env={**ON, "SHIM_MAX_WARM_MEMORY": "10MB"})
    assert (counters["cold.no_room"], listed(project)) == (2, [])
    compiled(edited(project), env={**ON, "SHIM_MAX_WARM_MEMORY": "300MB"})
    assert 0 < sum(each["bytes"] for each in listed(project)) <= 300e6
    compiled(edited(project), env={"SHIM_WARM": "off", "SHIM_MAX_MEMORY": "150MB"})
    assert listed(project) == []


def test_none_is_started_under_a_tracer_or_in_bazel(project):
    project.write(FILES).run(
        "strace", "-f", "-o", os.devnull, "-e", "trace=none", "shim", support.nvcc(), "-c", "a.cu", env=ON
    )
    assert project.counters()["cold.sandbox"] == 2
    project.write({f"execroot/main/{name}": text for name, text in FILES.items()})
    assert compiled(project, "-O1", "-DOTHER", source="longer-name.cu", cwd="execroot/main")["cold.sandbox"] == 2
    assert listed(project) == []


@pytest.mark.parametrize("words", [["prlimit", "--cpu=500"], ["nice"]], ids=["a limit", "a priority"])
@pytest.mark.matrix
def test_a_caller_with_other_limits_does_not_use_them(project, words):
    compiled(project.write(FILES))
    edited(project).run(*words, "shim", support.nvcc(), "-c", "a.cu", env=ON)
    assert (project.counters()["warm.made"], project.counters().get("warm.used")) == (4, None)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_a_resumed_tool_stops_and_ends_with_its_caller(project, number):
    shim, worker = resumed_cicc(project)
    with shim:
        shim.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(worker)[0] == "T")
        shim.send_signal(signal.SIGCONT)
        wait_until(lambda: state_of(worker)[0] != "T")
        shim.send_signal(number)
        assert shim.wait() == -number
    wait_until(lambda: not is_running(worker), seconds=2)
    assert not (project / "slow.o").exists()


@pytest.mark.parametrize("victim", ["worker", "supervisor"])
def test_a_crash_falls_back_to_cold(project, victim):
    shim, worker = resumed_cicc(project)
    os.kill(worker if victim == "worker" else state_of(worker)[1], signal.SIGKILL)
    assert (shim.communicate(), shim.returncode) == (("", ""), 0)
    assert project.counters()["cold.crashed"] == 1
    assert b"multiply" in project.read("slow.o")
    assert project.last("slow.o").outcome == "miss"


@pytest.mark.matrix
def test_those_that_were_killed_are_made_again(project):
    compiled(project.write(FILES))
    for each in listed(project):
        os.kill(each["pid"], signal.SIGKILL)
        wait_until(lambda each=each: not is_running(each["pid"]))
    assert same_as_cold(edited(project))["warm.made"] == 2


def test_compiles_at_the_same_time_share_them(project):
    compiled(project.write(FILES))
    project.write({f"{n}.cu": FILES["a.cu"].replace("*= 3", f"*= {n + 20}") for n in range(3)})
    calls = [project.start("shim", support.nvcc(), "-c", f"{n}.cu", env=ON) for n in range(3)]
    assert [call.communicate() for call in calls] == [("", "")] * 3
    assert project.counters()["warm.used"] == 6
    cold = {"SHIM_WARM": "off", "SHIM_CACHE_DIR": project.top / "cold"}
    project.run("shim", support.nvcc(), "-c", "1.cu", "-o", "cold.o", env=cold)
    assert project.read("cold.o") == project.read("1.o")
