"""Every path that strace sees a compiler use, the observer sees too, or the table says why it need not."""

import os
import re

import pytest

import support
import toolchains
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.observer import ignored, library, records
from crosstool_shim.execution.observer.ignored import Subject
from crosstool_shim.execution.observer.watch import Watch
from crosstool_shim.util.system import System
from support import COMPILERS, NEW_DRIVER, NVCC, OPENMP, WRAPPER

pytestmark = pytest.mark.toolchains

WIDE = pytest.mark.matrix
SOURCE = '#include <stddef.h>\n#include "own.h"\n#if __has_include(<absent/header.h>)\n#endif\n#warning look\n'
PATH_RECORDS = "PLRstkrdWUD"


def paths_in(calls):
    """Each call's name, and each absolute path that it names."""
    for name, arguments in re.findall(r"(?m)^\d+ +(\w+)\((.*)", calls):
        named = re.findall(r'(?:<([^>]*)>, )?"((?:[^"\\]|\\.)*)"', arguments)
        takes_two = name.startswith(("rename", "link"))
        for folder, path in named[1:2] if name.startswith("symlink") else named[: 1 + takes_two]:
            if path and name != "getcwd":
                yield name, os.path.normpath(os.path.join(folder or os.getcwd(), path))


def only_strace_saw(project, monkeypatch, command):
    monkeypatch.chdir(project.path)
    observer = library.find(Context(load_settings()).memo)
    watch = Watch(observer, command[0], {"HIP_PLATFORM": "amd"})
    variables = [word for item in watch.env.items() for word in ("-E", "=".join(item))]
    project.run("strace", "-fqqy", "-s4096", "-e", "trace=%file", "-o", "../calls", *variables, *command)
    trace, trouble = watch.finish()
    assert trouble is None, trouble.detail
    assert not any(process.did[records.UNSEEN] for process in trace.processes)

    spelled = {path for process in trace.processes for kind in PATH_RECORDS for path in process.did[kind]}
    spelled.update(path for process in trace.processes for path in process.absent_paths())
    seen = {observer, *map(os.path.abspath, spelled)}
    # realpath, and execve for a script, take each part of a path in turn.
    resolving = System()
    parts = {resolving.real_path(path) for path in spelled} | {subject for _, subject in resolving.answers}
    names = (records.LOADED, records.SOUGHT_LIBRARY)
    libraries = {os.path.basename(path) for each in trace.processes for kind in names for path in each.did[kind]}
    calls = set(paths_in(project.read("../calls").decode()))
    assert len(calls) > 50
    searched = {os.path.dirname(path) for _, path in calls if os.path.basename(path) in libraries}
    if any(path == "/etc/nsswitch.conf" for _, path in calls):
        calls.discard(("newfstatat", "/"))  # the table's row for the look-up of a user
    return sorted(
        (name, path)
        for name, path in calls
        if path not in seen
        and not ignored.is_ignored(Subject.PATH, path)
        and not (name in ("readlink", "faccessat2", "lstat") and path in parts)
        and not (os.path.basename(path) in libraries or path in searched)  # the table's row for the loader
    )


@pytest.mark.parametrize("compiler", [*COMPILERS, NEW_DRIVER, OPENMP, WRAPPER])
def test_each_compiler(project, monkeypatch, compiler):
    support.nvcc_wrapper(project.write({compiler.source: SOURCE, "own.h": ""}))
    assert only_strace_saw(project, monkeypatch, compiler.command("-g", "-Iabsent", "-MD", "-MF", "main.d")) == []


@pytest.mark.parametrize("shell", ["/bin/bash", None])
def test_a_script_whose_shell_may_look_its_user_up(project, shell, monkeypatch):
    project.env["SHELL"] = shell
    project.write({"main.c": SOURCE, "own.h": ""})
    assert only_strace_saw(project, monkeypatch, ["bash", "-c", "gcc -c main.c; exit"]) == []
    assert (b"/etc/nsswitch.conf" in project.read("../calls")) == (shell is None)


@pytest.mark.parametrize(
    "release",
    ["12.0", *(pytest.param(each, marks=WIDE) for each in ("12.2", "12.4", "12.6", "12.8", "12.9", "13.2", "wheel"))],
)
def test_each_cuda_release(project, monkeypatch, release):
    project.write({"main.cu": SOURCE + support.KERNEL, "own.h": ""})
    assert only_strace_saw(project, monkeypatch, [support.cuda(release), *NVCC.command("-dc")[1:3], "main.cu"]) == []
    assert only_strace_saw(project, monkeypatch, [support.cuda(release), "-dlink", "main.o"]) == []


@WIDE
@pytest.mark.parametrize("version", ["9", "12.4", "13.4", "14.3"])
def test_each_gcc_release(project, monkeypatch, version):
    project.write({"main.cpp": SOURCE, "own.h": ""})
    assert only_strace_saw(project, monkeypatch, [support.gcc(version), "-g", "-flto", "-c", "main.cpp"]) == []


@WIDE
@pytest.mark.parametrize("release", ["clang-cuda", "clang-22"])
def test_clang_for_cuda(project, monkeypatch, release):
    root = toolchains.path(release)
    project.write({"main.cu": SOURCE + support.KERNEL, "own.h": ""})
    words = [f"--cuda-path={root}/targets/x86_64-linux", "--offload-arch=sm_80", "-c", "main.cu"]
    assert only_strace_saw(project, monkeypatch, [str(root / "bin/clang++"), *words]) == []


def test_the_comparison_notices_a_path_that_the_observer_misses(project, monkeypatch):
    text = '#include <dlfcn.h>\nint main() { ((int (*)(char *, int))dlsym(dlopen("libc.so.6", 1), "open"))("hidden", 0); system("gcc -E - </dev/null"); }'
    program = support.c_program(project, "sly", text, "-ldl")
    assert only_strace_saw(project, monkeypatch, [program]) == [("openat", str(project / "hidden"))]
