"""cicc starts before the module id is known, and the host compile on the last compile's stubs. No result shows it."""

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


def compiled(project, text, *flags, nvcc=None, **variables):
    words = [nvcc or support.nvcc(), *flags, "-c", "a.cu", "-o", "a.o"]
    # Under -G, the source's time is in the object.
    if files.read_text(str(project / "a.cu")) != text:
        project.write({"a.cu": text})
    counters, done = counted(project, *words, env={"SHIM_JOBS": 2, **variables})
    return counters, (done.returncode, done.stderr, None if done.returncode else project.read("a.o"))


def has_waited(project, tool="cicc", earlier="cudafe++"):
    call = json.loads(files.read(journal.paths(project.store)[1]).splitlines()[-1])
    times = {name: (began, began + took) for name, _, _, began, took, _ in call["stages"]}
    return times[tool][0] >= times[earlier][1] - 2  # Each is rounded to a millisecond.


def assert_no_fallback(counters):
    assert not any(name.startswith(("unsplit", "uncached", "cold")) for name in counters), counters


#: With no external symbol, cudafe++ runs a second time, on an id of the shim's.
NO_EXTERNAL_SYMBOL = SOURCE.replace("int first", "inline int first").replace("void launch", "inline void launch")


@pytest.mark.parametrize(
    ("text", "warm", "flags", "version"),
    [
        (SOURCE, "off", [], None),
        (NO_EXTERNAL_SYMBOL, "on", ["-arch=compute_80", "-code=sm_80,sm_86"], None),
        pytest.param(SOURCE, "on", ["-G"], None, marks=pytest.mark.matrix),
        pytest.param(SOURCE + SLOW_ON_DEVICE, "off", ["-rdc=true"], None, marks=pytest.mark.matrix),
        *(pytest.param(SOURCE, "on", [], each, marks=pytest.mark.matrix) for each in ("12.0", "12.9", "wheel")),
    ],
    ids=["cold", "no external symbol", "-G", "-rdc", "12.0", "12.9", "the newest wheel"],
)
def test_cicc_parses_beside_cudafe_in_a_first_compile(project, text, warm, flags, version):
    nvcc = version and support.cuda(version)
    counters, outcome = compiled(project, text, *flags, nvcc=nvcc, SHIM_WARM=warm)
    assert not has_waited(project) and "stage.wrong_guess" not in counters
    assert_no_fallback(counters)
    assert outcome == compiled(project, text, *flags, nvcc=nvcc, SHIM_RECACHE=1)[1] and outcome[0] == 0


def test_an_early_cicc_is_dropped_for_a_stored_result(project):
    other = support.Project(project.top, "other")
    text = SOURCE.replace("namespace {", "").replace("11; } }", "11; }")
    compiled(project.write({".git": ""}), text, SHIM_WARM="off")
    edited = text.replace("<regex>", "<random>")
    counters, outcome = compiled(other.write({".git": ""}), edited, SHIM_WARM="off")
    assert counters["stage.reused"] == 2  # cicc and ptxas
    assert outcome == compiled(other, edited, SHIM_RECACHE=1)[1]


def test_cicc_does_not_wait_for_an_id_that_it_has_seen(project):
    compiled(project, SOURCE)
    counters, outcome = compiled(project, edited := SOURCE.replace("11", "12"))
    assert not has_waited(project) and "stage.wrong_guess" not in counters
    assert outcome == compiled(project, edited, SHIM_RECACHE=1)[1]
    assert has_waited(project)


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
    assert counters["stage.wrong_guess"] in (1, 2)  # The id, and the stubs if they were written on it.
    assert_no_fallback(counters)
    project.run("shim", support.nvcc(), *flags, "-c", "a.cu", "-o", "a.o", env={"SHIM_RECACHE": 1})
    assert outcome == (0, "", project.read("a.o"))


@pytest.mark.parametrize("side", ["#if 1", "#ifdef __CUDA_ARCH__", "#ifndef __CUDA_ARCH__"])
@pytest.mark.parametrize("has_a_guess", [True, False])
def test_errors_are_nvccs_own_whichever_tool_ends_first(project, side, has_a_guess):
    if has_a_guess:
        compiled(project, SOURCE)
    broken = SOURCE.replace("first", "other") + f"{side}\nint wrong = no_such_name;\n#endif\n"
    _, (status, messages, _) = compiled(project, broken)
    plain = project.attempt(support.nvcc(), "-c", "a.cu", "-o", "a.o")
    assert (status, messages) == (plain.returncode, plain.stderr) and status


#: The host source is long enough for a guess, and cicc outlasts cudafe++. The stubs name each `each<>` that is launched.
STUBBED = f"""#include <regex>
#include <iostream>
#include <random>
#include <future>
#include <cuda_fp16.h>
{SLOW_ON_DEVICE.replace("many<50>(p);", "many<150>(p);")}
__device__ int table[4];
template <class T> __global__ void each(int *p) {{ *p = table[sizeof(T)]; }}
int first() {{ return 0; }}
struct Tag {{}};
int launch() {{ each<Tag><<<1, 1>>>(0); return 11; }}
"""


def test_the_host_compile_does_not_wait_for_stubs_that_it_has_seen(project):
    compiled(project, STUBBED, SHIM_WARM="off")
    counters, outcome = compiled(project, edited := STUBBED.replace("return 11", "return 12"), SHIM_WARM="off")
    assert not has_waited(project, "host", "cicc") and "stage.wrong_guess" not in counters
    assert outcome == compiled(project, edited, SHIM_RECACHE=1)[1]


@pytest.mark.parametrize(
    ("old", "new", "warm"),
    [
        ("Tag", "Renamed", "on"),
        pytest.param("table[4];", "table[8];", "off", marks=pytest.mark.matrix),
        pytest.param("return 11", "each<char><<<1, 1>>>(0); return 11", "on", marks=pytest.mark.matrix),
    ],
    ids=["the old stubs do not compile", "they hold another size", "they lack a kernel"],
)
def test_wrong_stubs_are_thrown_away(project, old, new, warm):
    # Far from the next kernel, the change does not show in what stands before that.
    text = STUBBED.replace("__device__ int table[4];", "__device__ int table[4];\n" + "extern int padding;\n" * 20)
    compiled(project, text, SHIM_WARM=warm)
    counters, outcome = compiled(project, edited := text.replace(old, new), SHIM_WARM=warm)
    assert counters["stage.wrong_guess"] == 1
    assert counters.get("warm.used", 0) >= (2 if warm == "on" else 0)
    assert outcome == compiled(project, edited, SHIM_RECACHE=1)[1] and outcome[:2] == (0, "")
