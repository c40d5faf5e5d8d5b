"""Device code that has not changed is not optimised again, and the result is a cold compile's."""

import collections
import re
import sys

import pytest

import kernel_changes
import support
from benchmarks import heavy
from crosstool_shim.compilers.nvcc import device_code, dry_run, shortcuts
from crosstool_shim.compilers.nvcc import toolkit as cuda
from crosstool_shim.util.system import System
from kernel_changes import source
from support import Project

pytestmark = pytest.mark.toolchains

ON = {"SHIM_REUSE_KERNELS": "on"}
RELEASES = ["11.8", "12.0", "12.2", "12.4", "12.6", "12.8", "12.9", "13.0", "13.2", "wheel"]
UNROLLED = """template <int N> __global__ void k(float *p) {
  float a = p[0], b = p[1];
#pragma unroll
  for (int i = 0; i < N; i++)
#pragma unroll
    for (int j = 0; j < N; j++) { a = a * p[i * N + j] + b; b = b * a + j; p[i * N + j + 2] = a - b; }
}
"""


def nvcc_of(release):
    if release == "13.0":
        return str(support.toolchains.path("wheels-13.0") / "nvidia/cu13/bin/nvcc")
    return support.cuda(release) if release else support.nvcc()


def counted(project, text, *flags, env=ON, release=None, stop="-c", name="a.cu"):
    """The counters of one compile, whose result must be a cold one's."""
    words = ["shim", nvcc_of(release), *(flags or ["-arch=sm_80"]), stop, name, "-o", "a.o"]
    before = collections.Counter(project.counters())
    done = project.write({name: text}).run(*words, env=env)
    counters, made = collections.Counter(project.counters()) - before, project.read("a.o")
    cold = {"SHIM_CACHE_DIR": project.top / "cold", "SHIM_REUSE_KERNELS": "off", "SHIM_WARM": "off"}
    assert project.run(*words, env={**cold, "SHIM_REMOTE_CACHE": "off"}).stderr == done.stderr
    assert project.read("a.o") == made
    assert not [each for each in counters if each.startswith("unsplit")], counters
    return counters


def reused(*arguments, **options):
    return counted(*arguments, **options)["stage.kernels_reused"]


@pytest.mark.parametrize("release", [None, *(pytest.param(each, marks=pytest.mark.matrix) for each in RELEASES)])
def test_what_leaves_the_kernels_alone(project, release):
    warns = {"before": "int unused;"}
    texts = [
        source({**warns, "host": "2"}),
        source({**warns, "header": "struct Unused { int host(); };"}),
        "\n\n#include <cstdio>\n" + source(warns),
        "\n\n#include <cstdio>\n" + source({**warns, "host": "3"}).replace("  row[", "\n\trow["),
    ]
    assert not reused(project, source(warns), release=release)
    assert [reused(project, text, release=release) for text in texts] == [1] * len(texts)
    assert not reused(project, source({"scale": "2.5f"}), release=release)
    # As on going back to another branch.
    assert reused(project, source({**warns, "host": "4"}), release=release)


def test_the_parameters_of_a_pack_may_move(project):
    text = "template <class... T> __device__ int sum(T... each) { return (each + ...); }\n"
    text += "__global__ void k(int *p) { *p = sum(p[1], p[2], 3); }\n"
    assert [reused(project, "void host();\n" * lines + text) for lines in range(2)] == [0, 1]


def test_neither_the_optimiser_nor_ptxas_runs(project):
    def runs(host):
        project.write({"a.cu": source({"host": host})})
        project.run(
            "strace", "-fqq", "-s99", "-v", "-e", "trace=execve", "-o", "calls", "shim", "nvcc", "-c", "a.cu", env=ON
        )
        calls = re.findall(r'execve\("[^"]*/(cicc|ptxas)", (.*) = 0', project.read("calls").decode())
        return ["IR" if '"-lto"' in rest else tool for tool, rest in calls]

    assert [runs(host) for host in "123"] == [["cicc", "ptxas"], ["IR", "IR"], ["IR"]]


@pytest.mark.parametrize("moves", [False, True])
def test_a_change_that_one_key_is_blind_to(project, moves):
    for number, change in enumerate(kernel_changes.HIDDEN[:4] if moves else kernel_changes.HIDDEN[2:]):
        assert not reused(project, "\n" * number * moves + source(change), "-arch=sm_90")


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({}, "-lineinfo"),
        ({}, "-G"),
        ({"scale": "__builtin_LINE()"}, "-O3"),
        (
            {
                "header": "constexpr int at(int line = __builtin_LINE()) { return line; }",
                "kernel": "__maxnreg__(at() + 32)",
            },
            "-O3",
        ),
    ],
)
def test_a_line_that_reaches_the_output_is_part_of_the_key(project, change, flag):
    assert not reused(project, source(change), flag)
    assert reused(project, source({**change, "host": "2"}), flag) == (flag != "-G")
    assert not reused(project, "\n" + source(change), flag)


def test_a_warning_that_is_made_an_error_still_fails(project):
    flags = ["-Werror=all-warnings", "-c", "a.cu"]
    project.write({"a.cu": source({})}).run("shim", "nvcc", *flags, env=ON)
    for lines in ("", "\n"):
        project.write({"a.cu": lines + source({}) + "#ifdef __CUDA_ARCH__\nstatic int unused;\n#endif\n"})
        ours, plain = project.attempt("shim", "nvcc", *flags, env=ON), project.attempt("nvcc", *flags)
        assert (ours.returncode, ours.stderr) == (plain.returncode, plain.stderr) and plain.returncode


def test_a_message_from_the_optimiser_keeps_its_line(project):
    text = "__global__ void k(int *p) { int own = *p; atomicAdd(&own, 1); *p = own; }\n"
    assert "local memory" in project.write({"a.cu": text}).run("nvcc", "-c", "a.cu").stderr
    assert [reused(project, "\n" * lines + text) for lines in range(2)] == [0, 0]


def test_a_flag_for_the_host_in_a_file_of_templates(project):
    text = "static __device__ int f() { return 1; }\ntemplate <int> __global__ void k(int *p) { *p = f(); }\n"
    text += "template __global__ void k<1>(int *);\ninline int host() { return VALUE; }\n"
    assert [reused(project, text, f"-DVALUE={value}") for value in range(2)] == [0, 1]


@pytest.mark.parametrize("flags", [["-rdc=true"], ["-g", "-O3"]])
def test_with_warm_compilers_and_under_check(project, flags):
    env = {**ON, "SHIM_WARM": "on", "SHIM_STAGES": "check"}
    for number in range(4):
        counters = counted(
            project, source({"host": number}).replace("  row[", "\n" * (number // 3) + "row["), *flags, env=env
        )
        assert (counters["stage.kernels_reused"], counters["stage.checked"]) == (min(number, 1), 1)
    assert project.counters()["warm.used"]


def test_through_a_shared_cache_into_another_checkout(tmp_path):
    for number, name in enumerate(("one", "another")):
        project = Project(tmp_path / name).write({".git": "", "kernels.h": source({})})
        text = "\n" * number + f'#include "kernels.h"\nconst char *own = __FILE__;\nint edit = {number};\n'
        env = {**ON, "SHIM_REMOTE_CACHE": tmp_path / "shared"}
        assert reused(project, text, env=env, name=str(project / "a.cu")) == number


def test_by_default_a_heavy_file_gets_it_and_a_light_one_does_not(project):
    for name, kernels, expected in (("light.cu", support.KERNEL, 0), ("heavy.cu", heavy.TILES, 1)):
        texts = (f"{kernels}int edited = {host};" for host in range(2))
        assert [reused(project, text, "-arch=compute_80", env={}, name=name) for text in texts] == [0, expected]


def test_a_file_whose_comparisons_keep_failing_is_spared_them(project):
    """The IR of an extended lambda follows the declarations before it, though its PTX does not."""
    text = heavy.TILES + "template <class F> __global__ void apply(F f) { f(); }\n"
    text += "void start(int *p) { apply<<<1, 1>>>([=] __device__ { *p = 1; }); }\n"

    def compares(number):
        project.write({"a.cu": "".join(f"void declared{each}(); " for each in range(number)) + text})
        words = ["shim", "nvcc", "-arch=compute_80", "--extended-lambda", "-c", "a.cu"]
        project.run("strace", "-fqq", "-v", "-e", "trace=execve", "-o", "calls", *words)
        return b'"-lto"' in project.read("calls")

    assert list(map(compares, range(4))) == [False, True, True, False]


def test_an_untested_release_gets_none(project):
    untested = "from crosstool_shim.compilers.nvcc import shortcuts; shortcuts.REUSING.clear()"
    words = [
        sys.executable,
        "-c",
        f"{untested}; from crosstool_shim import entry; entry.main('shim', ['nvcc', '-c', 'a.cu'])",
    ]
    for host in "12":
        project.write({"a.cu": source({"host": host})}).run(*words, env=ON)
    assert project.counters()["stage.reused"] and "stage.kernels_reused" not in project.counters()


def test_each_release_that_gets_it_is_tried_here():
    assert {"{}.{}".format(*each) for each in shortcuts.REUSING - {max(shortcuts.REUSING)}} == {*RELEASES[:-1]}


class Keys:
    """Runs cicc by hand, since the shim would take three times as long."""

    def __init__(self, project, nvcc, flags):
        self._project = project.write({"a.cu": ""})
        plan = project.run(nvcc, *flags, "--keep", "--dryrun", "-cubin", "a.cu").stderr
        self._env = cuda.dryrun_variables(plan)
        self._preprocess, self._cicc = list(dry_run.commands_in(plan, System()))[:2]

    def of(self, change):
        """The C, the IR and the PTX. None if this release refuses the change."""
        project, ir = self._project, [*self._cicc[:-2], "-lto", "-o", "a.ir"]
        project.write({"a.cu": source(change)})
        if any(project.attempt(*argv, env=self._env).returncode for argv in (self._preprocess, self._cicc)):
            return None
        code, stub = device_code.read(project.read("a.cudafe1.gpu")).digest, project.read("a.cudafe1.stub.c")
        project.run(*ir, env=self._env)
        assert (device_code.read(project.read("a.cudafe1.gpu")).digest, project.read("a.cudafe1.stub.c")) == (
            code,
            stub,
        )
        return code, project.read("a.ir"), project.read("a.ptx")


@pytest.mark.matrix
@pytest.mark.parametrize("age", [0, -1], ids=["oldest", "newest"])
@pytest.mark.parametrize("release", RELEASES)
def test_no_change_gets_past_both_keys(project, release, age):
    nvcc = nvcc_of(release)
    arch = sorted(project.printed(nvcc, "--list-gpu-code").split(), key=lambda name: int(name[3:].rstrip("af")))[age]
    keys = Keys(project, nvcc, [f"-arch={arch}", "-std=c++17" if release == "11.8" else "-std=c++20"])
    usual = keys.of({})
    assert usual and keys.of({"header": "struct Unused { int host(); };", "host": "2"}) == usual
    results = [(each, change) for change in kernel_changes.CHANGES if (each := keys.of(change))]
    seen = {usual[:2]: (usual[2], {})}
    for (code, ir, ptx), change in results:
        first_ptx, first = seen.setdefault((code, ir), (ptx, change))
        assert first_ptx == ptx, (first, change)
    assert len(results) > len(kernel_changes.CHANGES) * 0.7 and len({ptx for (_, _, ptx), _ in results}) > 25


@pytest.mark.matrix
@pytest.mark.parametrize("flag", ["-O3", "-lineinfo", "-rdc=true"])
@pytest.mark.parametrize("release", ["{}.{}".format(*each) for each in sorted(shortcuts.THREADED)])
def test_ptxas_takes_idle_cores_and_gives_the_same_bytes(project, release, flag):
    text = UNROLLED + "void f() {" + "".join(f"k<{size}><<<1, 1>>>(0);" for size in range(20, 26)) + "}"
    words = ["shim", nvcc_of(release), "-arch=sm_90", flag, "-cubin", "a.cu"]
    project.write({"a.cu": text}).run(*words, env={"SHIM_JOBS": 4})
    threaded = project.read("a.cubin")
    project.run(*words, env={"SHIM_JOBS": 1, "SHIM_RECACHE": 1})
    assert (project.counters().get("stage.threaded", 0), project.read("a.cubin")) == (flag != "-rdc=true", threaded)


def test_the_host_compile_starts_beside_the_optimiser_in_a_first_compile(project):
    project.write({"a.cu": UNROLLED + "void f() { k<50><<<1, 1>>>(0); }"})
    project.run(
        "strace",
        "-fqq",
        "-e",
        "trace=execve,openat",
        "-o",
        "calls",
        "shim",
        "nvcc",
        "-arch=compute_80",
        "-c",
        "a.cu",
        env={"SHIM_JOBS": 2},
    )
    calls = project.read("calls").decode()
    assert re.search(r'execve\(.*"-c", "-x"', calls).start() < re.search(r'\.ptx", O_(WRONLY|RDWR)', calls).start()


@pytest.mark.parametrize("flat", [False, True])
def test_an_edit_of_one_header_does_not_shift_the_next(flat):
    def line_of_kernel(added):
        text = b'# 1 "a.cu"\n# 1 "a.h" 1\nint a;\n%s# 2 "a.cu" 2\n# 1 "b.h" 1\nKERNEL\n' % added
        return device_code.aligned(text, flat=flat).partition(b"KERNEL")[0].count(b"\n")

    assert line_of_kernel(b"") == line_of_kernel(b"\nint b;\nint c;\n")
