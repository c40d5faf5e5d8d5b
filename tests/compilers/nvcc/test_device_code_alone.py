"""-cubin, -ptx and -fatbin, as JIT frameworks use them."""

import pytest

import support

pytestmark = pytest.mark.toolchains

WARM = {"SHIM_WARM": "on"}
#: The module id is in the names of these.
INTERNAL = """#include <cassert>
static __device__ int table[4];
namespace { __device__ __noinline__ int hidden(int i) { return table[i]++; } }
extern "C" __global__ void k(int *p) { int unused; *p = hidden(*p) + VALUE; }
"""
TWO = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,compute_90]"]
RELEASES = [None, *(pytest.param(each, marks=pytest.mark.matrix) for each in ("11.8", "12.0", "12.9", "wheel"))]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    "flags", [["-cubin", "-arch=sm_80", "-MD", "-MF", "out.d"], ["-ptx"], ["-fatbin", *TWO]], ids=lambda flags: flags[0]
)
def test_each_is_split_and_warm_in_any_folder_and_gives_nvccs_bytes(project, flags, release):
    nvcc = support.cuda(release) if release else support.nvcc()
    for number, name in enumerate(("k.cu", "a-longer-name.cu")):
        project.write({f"{number}/{name}": INTERNAL.replace("VALUE", str(number))})
        results = []
        for front in ([], ["shim"]):
            done = project.run(*front, nvcc, *flags, name, "-o", "out", cwd=str(number), env=WARM)
            made = sorted((project / str(number)).glob("out*"))
            results.append((done.stderr, [path.read_bytes() for path in made]))
            for path in made:
                path.unlink()
        assert results[0] == results[1]
    counters = project.counters()
    assert counters["stage.ran"] and not any(name.startswith("unsplit") for name in counters)
    assert release == "11.8" or (counters["warm.used"] and "cold.doubt" not in counters)


@pytest.mark.parametrize("flag", ["-lineinfo", "-G", "-rdc=true"])
def test_the_check_passes(project, flag):
    project.write({"k.cu": INTERNAL}).run(
        "shim", "nvcc", "-DVALUE=1", "-cubin", flag, "k.cu", env={"SHIM_STAGES": "check"}
    )
    assert project.counters().get("stage.checked") == 1, project.counters()


@pytest.mark.parametrize(
    ("body", "flag", "second"),
    [
        ("*p = 1", "-O3", "hit"),
        ("assert(*p)", "-O3", "miss"),
        ("*p = sizeof __FILE__", "-O3", "miss"),
        ("*p = 1", "-lineinfo", "miss"),
    ],
)
@pytest.mark.parametrize("stop", ["-cubin", "-ptx"])
def test_a_new_folder_hits_unless_its_path_reaches_the_output(project, body, flag, second, stop):
    outcomes = []
    for name in ("tmp1", "tmp-22"):
        (folder := project.top / name).mkdir()
        (folder / "k.cu").write_text(f'#include <cassert>\nextern "C" __global__ void k(int *p) {{ {body}; }}')
        words = [support.nvcc(), flag, stop, str(folder / "k.cu"), "-o", str(folder / "out")]
        outcomes.append(project.build(*words))
        ours = (folder / "out").read_bytes()
        project.run(*words)
        assert (folder / "out").read_bytes() == ours
    assert outcomes == ["miss", second]
