"""Hits beside ccache's, and calls that are only passed through"""

import functools
import itertools
import os
import sys

import support
import toolchains
from benchmarks import sources
from benchmarks.timing import medians
from support import Project


def call(project, *words):
    """With less around it than `Project.run` has."""
    os.chdir(project.path)
    child = os.posix_spawn(
        words[0],
        list(map(str, words)),
        project.env,
        file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)],
    )
    _, status, usage = os.wait4(child, 0)
    assert status == 0
    return usage.ru_maxrss


def installed(project):
    """The folder of the programs, as users install them. An editable install checks each of its files in each call."""
    venv = project.top / "venv"
    project.run(sys.executable, "-m", "venv", "--without-pip", venv)
    source = support.copy_of_the_repository(project, project.top / "source")
    project.run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", source)
    return venv / "bin"


def touched(project, *names):
    for name in names:
        (project / name).touch()
    return project


def compare(title, project, rounds, **commands):
    contestants = {
        name: each if callable(each) else functools.partial(call, project, *each) for name, each in commands.items()
    }
    times = medians({**contestants, "python": functools.partial(call, project, sys.executable, "-c", "pass")}, rounds)
    print(f"{title}:", ", ".join(f"{name} {seconds * 1000:.1f} ms" for name, seconds in times.items()), flush=True)


def run(project):
    shim, ccache, nvcc = (
        installed(project) / "shim",
        toolchains.path("peers") / "bin/ccache",
        support.cuda_root() / "bin/nvcc",
    )
    files = {"a.c": sources.SMALL_C, "a.cu": sources.edited(sources.THRUST), ".git": ""}
    project.write(files).env["CCACHE_DIR"] = str(project.top / "ccache")
    small, thrust = ["/usr/bin/gcc", "-O2", "-c", "a.c", "-o", "c.o"], [nvcc, "-O3", "-c", "a.cu", "-o", "a.o"]
    for title, words in (("a small C file", small), ("the Thrust file", thrust)):
        for launcher in (shim, ccache, shim, ccache):
            call(project, launcher, *words)
        compare(f"hit, {title}", project, 101, shim=[shim, *words], ccache=[ccache, *words])

    fresh = iter([Project(project.top, f"checkout-{number}").write(files) for number in range(21)])
    compare(
        "hit, the Thrust file in a fresh checkout",
        project,
        21,
        shim=lambda: call(next(fresh), shim, *thrust),
        ccache=[ccache, *thrust],
    )
    assert project.counters()["miss.first_build"] == 2
    compare(
        "passed through, --version",
        project,
        51,
        shim=[shim, "/usr/bin/gcc", "--version"],
        plain=["/usr/bin/gcc", "--version"],
    )
    floor = [sys.executable, "-c", "import re, json, signal, blake3"]
    numbers = itertools.count()
    for title, words in (("a link", ["/usr/bin/gcc", "c.o", "-o", "app"]), ("-E", ["/usr/bin/gcc", "-E", "a.c"])):
        compare(
            f"passed through, {title}",
            project,
            51,
            again_with_changed_inputs=lambda words=words: call(touched(project, "c.o", "a.c"), shim, *words),
            first_time=lambda words=words: call(project, shim, *words, f"-L{next(numbers)}"),
            plain=words,
            libraries_alone=floor,
        )

    # Its own peak, which wait4 would mix with its children's.
    project.write({"a.cu": sources.edited(sources.THRUST, kernel=5)})
    with project.start(shim, *thrust) as process:
        peak = 0
        for _ in itertools.takewhile(lambda _: process.poll() is None, itertools.count()):
            lines = project.attempt("sh", "-c", f"grep VmHWM /proc/{process.pid}/status; sleep 0.02").stdout.split()
            peak = max(peak, int(lines[1]) if lines else 0)
    print(f"the shim's own peak memory on a miss of the Thrust file: {peak / 1024:.0f} MB")
    os.chdir("/")
