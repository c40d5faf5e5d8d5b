"""cicc starts on the last compile's module id, and no result shows it."""

import json

import pytest

import support
from crosstool_shim.cache.local import journal
from crosstool_shim.util import files
from warm_sources import counted

pytestmark = pytest.mark.toolchains

#: The id follows the first external name, and is part of the kernel's. cudafe++ has far more to read than cicc.
SOURCE = """#ifndef __CUDA_ARCH__
#include <regex>
#endif
int first() { return 1; }
namespace { __global__ void hidden(int *p) { *p = 11; } }
void launch() { hidden<<<1, 1>>>(0); }
"""
#: Now cicc is still at work when cudafe++ ends.
SLOW_ON_DEVICE = """
template <int N> __device__ void many(float *p) { p[N] = sinf(p[N + 1]); many<N - 1>(p); }
template <> __device__ inline void many<0>(float *) {}
__global__ void slow(float *p) { many<50>(p); }
"""


def compiled(project, text, *flags, **variables):
    words = [support.nvcc(), *flags, "-c", "a.cu", "-o", "a.o"]
    counters, done = counted(project.write({"a.cu": text}), *words, env={"SHIM_JOBS": 2, **variables})
    return counters, (done.returncode, done.stderr, None if done.returncode else project.read("a.o"))


def test_cicc_does_not_wait_for_an_id_that_it_has_seen(project):
    def has_waited():
        call = json.loads(files.read(journal.paths(project.store)[1]).splitlines()[-1])
        times = {tool: (began, began + took) for tool, _, _, began, took, _ in call["stages"]}
        return times["cicc"][0] >= times["cudafe++"][1] - 2  # Each is rounded to a millisecond.

    compiled(project, SOURCE)
    assert has_waited()
    counters, outcome = compiled(project, edited := SOURCE.replace("11", "12"))
    assert not has_waited() and "stage.wrong_guess" not in counters
    assert outcome == compiled(project, edited, SHIM_RECACHE=1)[1]
    assert has_waited()


@pytest.mark.parametrize(
    ("rest", "warm", "flags"),
    [
        ("", "off", []),
        (SLOW_ON_DEVICE, "on", []),
        pytest.param(SLOW_ON_DEVICE, "off", ["-rdc=true"], marks=pytest.mark.matrix),
        pytest.param("", "on", ["-G", "-arch=compute_80", "-code=sm_80,sm_86"], marks=pytest.mark.matrix),
    ],
    ids=["ended", "running warm", "running", "ended warm"],
)
def test_a_wrong_guess_is_thrown_away(project, rest, warm, flags):
    compiled(project, SOURCE + rest, *flags, SHIM_WARM=warm)
    renamed = SOURCE.replace("first", "other") + rest
    counters, outcome = compiled(project, renamed, *flags, SHIM_WARM=warm)
    assert counters["stage.wrong_guess"] == 1
    assert not any(name.startswith(("unsplit", "uncached", "cold")) for name in counters)
    project.run("shim", support.nvcc(), *flags, "-c", "a.cu", "-o", "a.o", env={"SHIM_RECACHE": 1})
    assert outcome == (0, "", project.read("a.o"))


@pytest.mark.parametrize("side", ["#if 1", "#ifdef __CUDA_ARCH__", "#ifndef __CUDA_ARCH__"])
def test_errors_are_nvccs_own_whichever_tool_ends_first(project, side):
    compiled(project, SOURCE)
    broken = SOURCE.replace("first", "other") + f"{side}\nint wrong = no_such_name;\n#endif\n"
    _, (status, messages, _) = compiled(project, broken)
    plain = project.attempt(support.nvcc(), "-c", "a.cu", "-o", "a.o")
    assert (status, messages) == (plain.returncode, plain.stderr) and status
