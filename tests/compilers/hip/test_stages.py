import re

import pytest

import support
from support import HIP_KERNEL

pytestmark = pytest.mark.toolchains


def command(archs, *flags):
    return ["shim", "hipcc", *(f"--offload-arch={arch}" for arch in archs), *flags, "-MD", "-c", "a.hip", "-o", "a.o"]


def device_compiles(project, words):
    project.run("strace", "-fqq", "-s99", "-v", "-e", "trace=execve", "-o", "calls", *words)
    calls = [
        line
        for line in project.read("calls").decode().splitlines()
        if '"-fcuda-is-device"' in line and '"-E"' not in line
    ]
    return sorted(re.search(r'"-target-cpu", "(\w+)"', line)[1] for line in calls)


def test_only_a_new_or_changed_architecture_is_compiled(project):
    project.write({"a.hip": '#ifdef __gfx908__\n#include "one.h"\n#endif\n' + HIP_KERNEL, "one.h": ""})
    assert device_compiles(project, command(["gfx906"])) == ["gfx906"]
    assert device_compiles(project, command(["gfx906", "gfx908"])) == ["gfx908"]
    assert device_compiles(project, command(["gfx908"])) == []
    project.write({"one.h": "__attribute__((device)) int added;"})
    assert device_compiles(project, command(["gfx906", "gfx908"])) == ["gfx908"]
    reused = project.read("a.o"), project.read("a.d")
    project.run(*command(["gfx906", "gfx908"]), env={"SHIM_RECACHE": 1})
    assert (project.read("a.o"), project.read("a.d")) == reused


@pytest.mark.parametrize("flags", [["-Wl,-z,now"], ["-fgpu-rdc", "-g"]])
def test_the_object_and_the_warnings_equal_hipccs_own(project, flags):
    words = command(["gfx906", "gfx90a:xnack+"], *flags)
    done = project.write({"a.hip": "#warning look\n" + HIP_KERNEL}).run(*words, env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, (done.stderr, project.counters())
    assert done.stderr == project.run(*words, env={"SHIM_NO_CACHE": 1}).stderr


def test_a_checkouts_path_in_a_macro_keeps_a_stage_to_that_checkout(tmp_path):
    for name in ("a", "much-longer"):
        project = support.Project(tmp_path, name).write(
            {".git": "", "a.hip": "__attribute__((device)) int n = sizeof DATA;"}
        )
        words = ["shim", "clang++-15", "--offload-arch=gfx906", "-nogpulib", "-nogpuinc", "-fuse-cuid=none"]
        words += [f'-DDATA="{project / "data"}"', "-x", "hip", "-c", "a.hip"]
        project.run(*words)
    assert "stage.reused" not in project.counters() and project.counters()["stage.ran"] > 2
