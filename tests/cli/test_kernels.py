"""`shim report --kernels`, held against what the compilers say when they are asked."""

import json
import re

import pytest

import support

pytestmark = pytest.mark.toolchains

KERNELS = """template <int N> __global__ void __launch_bounds__(1024, 2) spills(float *p) {
  float a[N];
#pragma unroll
  for (int i = 0; i < N; i++) a[i] = p[i * threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < N; i++) p[i] = a[i] * a[N - 1 - i];
}
template __global__ void spills<4>(float *);
static __global__ void arrays(float *p, int n) {
  __shared__ float s[100];
  float a[64];
  for (int i = 0; i < n; i++) a[i] = p[i];
  s[n] = a[n / 2];
  __syncthreads();
  p[0] = s[n + 1];
}
void *used = (void *)arrays;
"""
SPILLING = KERNELS.replace("<4>", "<200>")


def kernels(project, *words):
    return json.loads(project.printed("shim", "report", "--kernels", "--json", *words))["kernels"]


@pytest.mark.parametrize("flags", [["-c"], ["-cubin"], ["-fatbin", "-Xfatbin=-compress-all"], ["-dc"]], ids=str)
@pytest.mark.parametrize(("release", "arch"), [(None, "sm_90"), ("12.4", "sm_80")])
def test_the_figures_are_those_of_ptxas_also_for_a_hit(project, release, arch, flags):
    words = [support.cuda(release) if release else "nvcc", f"-arch={arch}", *flags, "a.cu", "-o", "a.o"]
    told = project.write({"a.cu": SPILLING}).run(*words, "-Xptxas=-v").stderr
    assert [project.build(*words) for _ in range(2)] == ["miss", "hit"]
    (project / "a.o").unlink()
    rows = sorted(kernels(project), key=lambda row: row["name"])
    assert [(row["name"], row["arch"]) for row in rows] == [
        ("arrays(float*, int)", arch),
        ("void spills<200>(float*)", arch),
    ]
    for row, name in zip(rows, ("arrays", "spills"), strict=True):
        stack, spilled, registers = re.search(
            rf"for \w*{name}\w*\s+(\d+) bytes stack frame, (\d+) bytes.*\n.*Used (\d+)", told
        ).groups()
        assert (row["stack_bytes"], row["registers"]) == (int(stack), int(registers)) and row["code_bytes"]
        assert row["spills"] is None if release else bool(row["spills"]) == bool(int(spilled))
    assert rows[0]["shared_bytes"] == 400


def test_hip_and_a_kernel_that_two_files_compile(project):
    project.write(dict.fromkeys(["a.hip", "b.hip"], "#include <hip/hip_runtime.h>\n" + SPILLING))
    project.run("shim", "hipcc", "-O3", "--offload-arch=gfx906", "--offload-arch=gfx90a", "-c", "a.hip", "b.hip")
    rows = kernels(project, "--since", "1h")
    assert len(rows) == 8 and {row["files"] for row in rows} == {2} and rows[0]["spills"] > 0
    assert {row["shared_bytes"] for row in rows} == {0, 400} and all(
        row["code_bytes"] and row["registers"] for row in rows
    )
    project.run("shim", "report", "--html", "page.html")
    assert b"spills&lt;200&gt;" in project.read("page.html")


def test_new_spills_fail_a_comparison(project):
    project.write({"a.cu": KERNELS}).run("shim", "nvcc", "-arch=sm_80", "-c", "a.cu")
    project.write({"before.json": "\ufeff" + project.printed("shim", "report", "--kernels", "--json")})
    project.run("shim", "report", "--against", "before.json")
    larger = KERNELS.replace("a[N]", "a[N * 50]").replace("< N;", "< N * 50;").replace("[N - 1", "[N * 50 - 1")
    project.write({"a.cu": larger}).run("shim", "nvcc", "-arch=sm_80", "-c", "a.cu")
    done = project.attempt("shim", "report", "--against", "before.json")
    assert done.returncode == 1 and "spills 0 -> " in done.stdout
    assert "cannot use a.cu" in project.fail("shim", "report", "--against", "a.cu")


@pytest.mark.parametrize(
    ("flags", "made"),
    [(["--fdevice-time-trace=trace"], "trace.json"), (["--time", "times.csv"], "times.csv"), (["--keep"], "a.ptx")],
    ids=str,
)
def test_nvccs_own_ways_to_look_inside_work_on_every_call(project, flags, made):
    for _ in range(2):
        project.write({"a.cu": KERNELS}).run("shim", "nvcc", "-arch=sm_80", *flags, "-c", "a.cu")
        assert project.read(made)
        (project / made).unlink()


@pytest.mark.matrix
def test_ctadvisor_reads_the_traces_of_a_run(project):
    env = {"NVCC_APPEND_FLAGS": "--fdevice-time-trace=-"}
    project.write({"a.cu": SPILLING}).run("shim", "run", "--", "nvcc", "-c", "a.cu", "-o", "a.o", env=env)
    ctadvisor = support.toolchains.path("ctadvisor") / "bin/ctadvisor"
    assert "a.cu" in project.printed(ctadvisor, "--thread-number", "1", "--trace-file-path", ".")
