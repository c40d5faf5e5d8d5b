import re

import pytest

import support
from crosstool_shim.cli.report import builds
from support import HIP_KERNEL

pytestmark = pytest.mark.toolchains


def command(archs, *flags):
    return ["shim", "hipcc", *(f"--offload-arch={arch}" for arch in archs), *flags, "-MD", "-c", "a.hip", "-o", "a.o"]


def device_compiles(project, words):
    project.run("strace", "-fqq", "-s99", "-v", "-e", "trace=execve", "-o", "calls", *words)
    calls = [
        line
        for line in project.read("calls").decode().splitlines()
        if '"-fcuda-is-device"' in line and '"-E"' not in line and '"-x", "ir"' not in line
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


ON = {"SHIM_REUSE_KERNELS": "on", "SHIM_STAGES": "check"}
MATHS = """#include <hip/hip_runtime.h>
__global__ void k(float *p) { p[0] = sinf(p[1]) * expf(p[2]) + p[3] / p[4]; }
__global__ void unfused(float *p) {
#pragma clang fp contract(off)
  p[0] = p[1] * p[2] + p[3];
}
"""


def back_ends(project):
    """How the last compile got each architecture's code from its bitcode."""
    return [stage.how for stage in builds.read(project.store)[-1].stages if stage.tool == "device back end"]


@pytest.mark.parametrize("flags", [["-O3"], ["-O0"], ["-O2", "-g"]])
def test_an_edit_that_leaves_the_bitcode_alone_skips_the_back_end(project, flags):
    moved = "ran" if "-g" in flags else "reused"
    for text, how in ((MATHS, "ran"), ("\nint host;" * 2 + "//\n" + MATHS, moved), (MATHS.replace("3", "5"), "ran")):
        project.write({"a.hip": text.replace("int host;", "void host();")}).run(*command(["gfx906"], *flags), env=ON)
        assert back_ends(project) == [how]
    assert project.counters()["stage.checked"] == 3


@pytest.mark.parametrize("flag", ["-ffp-contract=fast", "-ffast-math"])
def test_an_option_that_bitcode_does_not_record_keeps_the_pass_whole(project, flag):
    for text in (MATHS, MATHS + "void host() {}"):
        project.write({"a.hip": text}).run(*command(["gfx906"], "-O3", flag), env=ON)
        assert back_ends(project) == []
    can_be_paused = (
        int(
            re.search(
                r"clang version (\d+)",
                project.printed("hipcc", "--version", env={"HIP_PLATFORM": "amd"}),
            )[1]
        )
        >= 18
    )
    counters = project.counters()
    assert (counters["stage.checked"], counters.get("stage.kernels_reused", 0)) == (2, can_be_paused)


def test_a_warning_from_the_back_end_keeps_its_place(project):
    text = (
        "__global__ void k(int *p, int n) { int unused;\n#pragma clang loop unroll(full)\nwhile (n--) p[n] = p[p[n]]; }"
    )
    words = command(["gfx906"], "-O3", "-Wall")
    for lines, tried in ((1, ["ran"]), (2, [])):
        said = project.write({"a.hip": "#include <hip/hip_runtime.h>" + "\n" * lines + text}).run(*words, env=ON).stderr
        assert back_ends(project) == tried
        assert "pass-failed" in said and said == project.run(*words, env={"SHIM_NO_CACHE": 1}).stderr


def test_a_light_pass_is_split_only_once(project):
    for text, tried in ((HIP_KERNEL, ["ran"]), (HIP_KERNEL + "int host;", [])):
        project.write({"a.hip": text}).run(*command(["gfx906"]))
        assert back_ends(project) == tried
