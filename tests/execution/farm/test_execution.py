"""Stages on a real farm give the bytes that they give here."""

import re
import signal

import pytest

import servers
import support
from crosstool_shim.cli.report import builds
from crosstool_shim.compilers.gcc import remote as gcc_remote
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.nvcc import remote
from crosstool_shim.compilers.nvcc.dry_run import Line, Pass
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.observer.observation import Observation
from crosstool_shim.execution.stages import folder
from crosstool_shim.model.job import Job
from crosstool_shim.model.pipeline import FOLDER
from crosstool_shim.util.lock_dir import LockDir, Topic
from machines import machine, trouble

pytestmark = pytest.mark.toolchains

SOURCE = """#include <cassert>
#include <cstdio>
__global__ void fill(float *p) { *p = sinf(*p); }
int main(int n, char **) { assert(n); if (n > 5) fill<<<1, 1>>>(0); puts("ok"); }
"""
WIDE = pytest.mark.matrix


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with servers.buildbox(tmp_path_factory.mktemp("farm")) as server:
        yield server


def on_farm(tmp_path, server, text=SOURCE, **env):
    return machine(tmp_path, "only", None, {"shim.yaml": "", "é a.cu": text}, SHIM_REMOTE_EXECUTOR=server.url, **env)


def where_stages_ran(project):
    return sorted(run.tool for run in builds.read(project.store)[-1].stages if run.how == "remote")


def compare(project, *flags, nvcc="nvcc"):
    """Returns the tools that ran on the farm."""
    words = ["shim", nvcc, "-arch=sm_80", *flags, "-c", project / "é a.cu", "-o", "a.o"]
    remote = project.attempt(*words), project.read("a.o") if (project / "a.o").exists() else None
    ran_there = where_stages_ran(project)
    local = project.attempt(*words, env={"SHIM_REMOTE_EXECUTOR": None, "SHIM_RECACHE": 1})
    printed = [re.sub(r"/shim-\w+", "", done.stdout + done.stderr) for done in (remote[0], local)]
    assert (remote[0].returncode, printed[0]) == (local.returncode, printed[1])
    assert local.returncode or remote[1] == project.read("a.o")
    return ran_there


ALL = ["cicc", "host", "ptxas"]
CASES = {
    "native": (["-O2", "-Xcompiler=-march=native,-fopenmp,-pipe"], {}, ALL),
    "plain": ([], {}, ALL),
    "optimised clang": (["-O3", "-ccbin=clang++-14"], {}, ALL),
    "clang": (["-ccbin=clang++-14", "-rdc=true"], {}, ALL),
    "lineinfo": (["-lineinfo", "-g"], {}, ["cicc"]),
    "mapped": (["-lineinfo"], {"SHIM_MAP_PATHS": "1"}, ALL),
    "G": (["-G"], {}, ["host"]),
    "lto": (["-dlto", "-rdc=true"], {"SHIM_MAP_PATHS": "1"}, ["cicc", "host"]),
    "unmapped lto": (["-dlto", "-rdc=true"], {}, ["host"]),
    "sanitizer": (["-Xcompiler=-fsanitize=undefined"], {}, ["cicc", "ptxas"]),
}


@pytest.mark.parametrize(
    ("release", "case"),
    [
        *(pytest.param(None, case, marks=() if case in ("plain", "native") else WIDE) for case in CASES),
        *(
            pytest.param(release, case, marks=WIDE)
            for release in ("12.0", "12.9", "wheel")
            for case in ("plain", "lto")
        ),
    ],
)
def test_the_object_is_the_same_byte_for_byte(tmp_path, farm, release, case):
    flags, env, expected = CASES[case]
    project = on_farm(tmp_path, farm, **env)
    assert compare(project, *flags, nvcc=support.cuda(release) if release else "nvcc") == expected
    assert not trouble(project)


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        (
            "__global__ void k() { int idle; }\nint f(int unused) { return 1; }",
            ["-Xcompiler=-Wextra,-Wall"],
            ["cicc", "ptxas"],
        ),
        ('__global__ void k() { asm("no such instruction;"); }', [], ["cicc"]),
        pytest.param(
            "template <class T> auto g(T) { return __PRETTY_FUNCTION__; }\nauto h = g(   []{});",
            ["-ccbin=clang++-14", "-w"],
            ["cicc", "ptxas"],
            marks=WIDE,
        ),
    ],
    ids=["warnings", "error", "columns"],
)
def test_what_the_farm_would_do_differently_is_done_here(tmp_path, farm, text, flags, expected):
    project = on_farm(tmp_path, farm, text)
    assert compare(project, *flags) == expected and not trouble(project)


def test_a_host_compile_that_includes_a_file_in_assembly_stays(tmp_path, farm):
    assert "host" not in compare(on_farm(tmp_path, farm, 'asm(".incbin \\"shim.yaml\\"");'))


def test_a_stage_that_names_a_file_stays(tmp_path, request, monkeypatch):
    monkeypatch.setenv("SHIM_CACHE_DIR", str(tmp_path / "cache"))
    (plugin := tmp_path / "plugin.so").touch()
    text = f"{FOLDER}/host.i"
    (tmp_path / "host.i").touch()
    folder.mount(tmp_path)
    request.addfinalizer(folder.unmount)
    assert remote.for_device(Line(Pass.PTXAS, ["ptxas", f"--apply-controls={plugin}"]), None, None, {}, ()) is None
    context = Context(load_settings())
    with context.scratch:
        key, ask = CompileKey(Job([]), [], (), context), Observation([], context).ask
        assert gcc_remote.for_compile(["g++", "-c", "-xc++", text], text, key, ask)
        for flag in (f"-fplugin={plugin}", "-fplugin=by-name", f"-fprofile-use={plugin}", "-fprofile-use"):
            assert gcc_remote.for_compile(["g++", flag, "-c"], text, key, ask) is None


def test_no_core_is_held_while_a_stage_is_away_and_a_hung_farm_is_left(tmp_path):
    with servers.buildbox(tmp_path) as server:
        project = on_farm(tmp_path, server, SHIM_JOBS="1", SHIM_REMOTE_TIMEOUT="3")
        server.process.send_signal(signal.SIGSTOP)
        lock_dir = LockDir(project.env["SHIM_LOCK_DIR"])
        with project.start("shim", "nvcc", "-c", "é a.cu", "-o", "a.o") as shim:
            support.wait_until(lambda: list(project.temporary.glob("*/*/*.cudafe1.cpp")))
            core = lock_dir.hold(Topic.CORES, "0")
            assert not list(project.temporary.glob("*/*/*.ptx"))
            core.close()
            assert (shim.communicate(), shim.returncode) == (("", ""), 0)
    assert trouble(project) == {"remote_timeout"} and not where_stages_ran(project)
    project.run("shim-c++", "a.o")
    assert project.printed("./a.out") == "ok"
