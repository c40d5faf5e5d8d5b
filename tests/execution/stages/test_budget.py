"""Stages take idle cores only, and wait for memory."""

import os
import shutil

import pytest

import support
from crosstool_shim.execution.stages.budget import Budget
from crosstool_shim.model.settings import Settings, Value
from crosstool_shim.util import cgroup
from crosstool_shim.util.lock_dir import LockDir
from crosstool_shim.util.system import System
from overlap import Overlap

GIB = 1 << 30


@pytest.fixture
def budget(tmp_path, monkeypatch):
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    monkeypatch.setattr(cgroup, "_TOP", str(tmp_path / "cgroup"))

    def make(**values):
        settings = Settings(System())
        settings.values.update({name: Value(value, "") for name, value in values.items()})
        return Budget(LockDir(str(tmp_path / "board")), settings)

    return make


def granted(budget, peak=0):
    return list(iter(lambda: budget.request(peak), None))


def test_processes_share_the_cores_and_each_gets_one(budget):
    first, second = budget(), budget()
    grants = granted(first)
    assert (len(grants), len(granted(second))) == (4, 1)
    first.release(grants[-1])
    assert len(granted(second)) == 1


def test_a_stated_number_of_jobs_binds_first_stages_too(budget):
    first, second = budget(jobs=2), budget(jobs=2)
    assert (len(granted(first)), len(granted(second))) == (2, 0)


def test_ninjas_tokens_are_taken_and_given_back(budget, tmp_path, monkeypatch):
    os.mkfifo(fifo := tmp_path / "tokens")
    pipe = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"+")
    monkeypatch.setenv("MAKEFLAGS", f" -j8 --jobserver-auth=fifo:{fifo}")
    grants = granted(own := budget())
    assert len(grants) == 2
    for grant in grants:
        own.release(grant)
    assert os.read(pipe, 9) == b"+"


@pytest.mark.parametrize(("maximum", "high"), [(4 * GIB, "max"), ("max", 4 * GIB), (64 * GIB, 4 * GIB)])
def test_a_cgroups_limits(budget, tmp_path, maximum, high):
    for folder in (
        tmp_path / "cgroup",
        tmp_path / "cgroup/memory",
        tmp_path / "cgroup/cpu",
        tmp_path / "cgroup/cpu,cpuacct",
    ):
        folder.mkdir()
        limits = {
            "memory.max": maximum,
            "memory.high": high,
            "memory.current": 2 * GIB,
            "memory.stat": f"inactive_file {GIB}",
            "cpu.max": "300000 100000",
        }
        for name, value in limits.items():
            (folder / name).write_text(f"{value}\n")
    assert len(granted(budget())) == 3
    first = budget()
    assert len(granted(first, GIB)) == 2 and not granted(budget(), GIB)


def test_a_stage_too_large_for_the_machine_runs_alone(budget):
    assert len(granted(budget(max_memory=GIB), 2 * GIB)) == 1


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("runner", "env", "most"),
    [
        (["make", "-j2"], {}, 2),
        (["make", "-j2", "all", "busy"], {}, 1),
        (["make", "-j2"], {"SHIM_JOBS": 1}, 1),
        (["make", "-j2"], {"SHIM_MAX_MEMORY": "120MB"}, 1),
    ],
)
def test_real_stages_under_make(project, runner, env, most):
    toolkit = project.top / "toolkit"
    project.run("cp", "-rs", f"{support.cuda_root()}/.", toolkit)
    (toolkit / "bin/nvcc").unlink()
    shutil.copy(support.cuda_root() / "bin/nvcc", toolkit / "bin")
    overlap = Overlap(project)
    # One cicc may start beside cudafe++, and the other only after it.
    for tool, job in (("bin/cudafe++", overlap.job(is_held=False)), ("nvvm/bin/cicc", overlap.job())):
        (toolkit / tool).unlink()
        project.script(toolkit / tool, f'{job}; exec {support.cuda_root() / tool} "$@"')
    recipe = f"shim {toolkit}/bin/nvcc -arch=80,90 -c a.cu; touch done"
    project.write(
        {"a.cu": support.KERNEL, "Makefile": f"all:\n\t{recipe}\nbusy:\n\tuntil [ -e done ]; do sleep 0.1; done\n"}
    )
    assert overlap.most_at_once(most, *runner, env={"SHIM_JOBS": 2, **env}) == most
    assert overlap.held_jobs() == 2 and overlap.stderr == "" and (project / "a.o").exists()


def test_a_group_that_is_killed_as_a_whole_gets_more_room(budget, tmp_path):
    (group := tmp_path / "cgroup").mkdir()
    for name, value in {"memory.max": 5 * GIB, "memory.current": 0, "memory.oom.group": 1}.items():
        (group / name).write_text(str(value))
    for name in ("memory", "cpu"):
        (group / name).symlink_to(".")
    assert cgroup.free_bytes() == 4 * GIB
