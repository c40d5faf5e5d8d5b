"""Kernels built by the shim run on an NVIDIA GPU (Ampere or later), and say what plain nvcc's say."""

import functools
import json
import os
import shutil
import subprocess
import sys

import pytest

from gpu import programs
from support import Project

pytestmark = pytest.mark.gpu


@functools.cache
def arch():
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()[0].replace(".", "")


def gencode(number, kind="sm"):
    return f"-gencode=arch=compute_{number},code={kind}_{number}"


def compile_words(*flags):
    return ["nvcc", "-O2", "--extended-lambda", *(flag.format(arch()) for flag in flags), "-c", "a.cu", "-o", "a.o"]


def said(project, *link_flags):
    project.run("shim-c++", *link_flags, "a.o", "-o", "app")
    return {name: int(value) for name, value in (pair.split("=") for pair in project.printed("./app").split())}


def expected(**changes):
    return {**programs.SYMBOLS_SAY, "arch": int(arch()) * 10, **changes}


def assert_always_split(project):
    counted = project.counters()
    assert not any(name.startswith("unsplit") for name in counted), counted


@pytest.mark.parametrize(
    "flags",
    [
        [gencode(75), gencode("{0}")],
        [gencode("{0}", "compute")],
        ["-arch=native"],
        ["-arch=sm_{}", "-rdc=true"],
        ["-arch=sm_{}", "-rdc=true", "-dlto"],
        ["-arch=sm_{}", "-G", "-g"],
        ["-arch=sm_{}", "-lineinfo", "-g"],
        ["-arch=sm_{}", "-Xfatbin=-compress-all"],
        ["-arch=sm_{}", "-Xcompiler=-fPIC,-ffunction-sections,-fdata-sections"],
        ["-arch=sm_{}", "-Xcompiler=-flto"],
    ],
    ids=" ".join,
)
def test_plain_uncached_whole_split_and_cached_objects_run_alike(project, flags):
    words = compile_words(*flags)
    project.write(programs.SYMBOL_FILES).run(*words)
    assert said(project) == expected()
    ways = [{"SHIM_NO_CACHE": 1}, {"SHIM_STAGES": "off"}, {"SHIM_RECACHE": 1}, {}]
    for way in ways:
        (project / "a.o").unlink()
        project.run("shim", *words, env=way)
        assert said(project) == expected(), way
    assert project.last("a.o").outcome == "hit"


@pytest.mark.parametrize("flags", [[], ["-rdc=true"], ["-lineinfo"], ["-G", "-g"]], ids=" ".join)
def test_objects_put_together_from_reused_stages_run_the_edited_code(project, flags):
    words = compile_words(gencode(75), gencode("{0}"), *flags)
    edits = [
        ("a.cu", "11 + OFFSET", "12 + OFFSET", {"fill": 12}),
        ("a.cu", '", 22,', '", 23,', {"host": 23}),
        ("a.cu", "return a;", "return a + b;", {"lambda": 15}),
        ("a.cu", "table[4] = {1, 2, 3, 4}", "table[8] = {1, 2, 3, 5}", {"hidden": 56}),
        ("device_only.h", "0", "100", {"fill": 112}),
        ("a.cu", "12 + OFFSET", "11 + OFFSET", {"fill": 111}),
    ]
    project.write(programs.SYMBOL_FILES).build(*words)
    changes = {}
    for name, old, new, change in edits:
        changes.update(change)
        assert project.write({name: project.read(name).decode().replace(old, new)}).build(*words) == "miss"
        assert said(project) == expected(**changes), new
    assert_always_split(project)


def test_the_gpu_picks_from_architectures_that_were_compiled_apart(project):
    project.write(programs.SYMBOL_FILES)
    older = gencode(75, "compute")
    for archs, picked in ([older], 750), ([older, gencode("{0}")], None), ([gencode("{0}")], None):
        project.build(*compile_words(*archs))
        assert said(project) == (expected(arch=picked) if picked else expected())
    assert_always_split(project)


def test_native_follows_the_gpus_that_are_visible(project):
    words = compile_words("-arch=native")
    project.write({**programs.SYMBOL_FILES, "shim.yaml": "toolchain: {cuda_archs: [75+PTX]}"})
    for visible, outcome, ran in (None, "miss", {}), ("", "miss", {"arch": 750}), (None, "hit", {}):
        assert project.build(*words, env={"CUDA_VISIBLE_DEVICES": visible}) == outcome
        assert said(project) == expected(**ran)


def test_another_machine_runs_what_a_shared_cache_holds(tmp_path):
    (tmp_path / "shared").mkdir()
    words = compile_words("-arch=sm_{}", "-lineinfo", "-g")
    for name, outcome in ("first", "miss"), ("second", "hit"):
        project = Project(tmp_path / name, f"checkout-of-{name}")
        project.env["SHIM_REMOTE_CACHE"] = str(tmp_path / "shared")
        project.write({**programs.SYMBOL_FILES, "shim.yaml": "project: symbols\ncache: {map_paths: true}"})
        assert project.build(*words) == outcome
        assert said(project) == expected()


@pytest.mark.parametrize("packing", ["objects", "archive", "shared library"])
def test_cached_relocatable_objects_of_one_source_keep_their_own_symbols(project, packing):
    project.write(programs.TWIN_FILES).env["SHIM_CUDA_ARCHS"] = arch()
    units = {"one.o": ["-DNAME=one", "-DVALUE=1", "twin.cu"], "two.o": ["-DNAME=two", "-DVALUE=2", "twin.cu"]}
    units["base.o"] = ["base.cu"]
    for outcome in "miss", "hit":
        for output, words in units.items():
            assert project.build("shim-c++", "-fPIC", "-rdc=true", "-c", *words, "-o", output) == outcome
        if packing == "archive":
            project.run("ar", "rcs", "libtwins.a", *units)
        elif packing == "shared library":
            project.run("shim-c++", "-shared", *units, "-o", "libtwins.so")
        inputs = units if packing == "objects" else ["-L.", "-ltwins", "-Wl,-rpath,$ORIGIN"]
        project.run("shim-c++", "main.cpp", *inputs, "-o", "app")
        assert project.printed("./app") == "101 102"


@pytest.mark.parametrize("kind", ["ptx", "cubin", "fatbin"])
def test_cached_device_code_loads(project, kind):
    source = 'extern "C" __global__ void fill(int *p) { *p = 42; }\n'
    project.write({"check.h": programs.CHECK, "loader.cu": programs.LOADER, "fill.cu": source})
    project.run("shim-c++", "loader.cu", "-o", "loader")
    for outcome in "miss", "hit":
        assert project.build("nvcc", f"-arch=sm_{arch()}", f"-{kind}", "fill.cu", "-o", f"fill.{kind}") == outcome
        assert project.printed("./loader", f"fill.{kind}") == "42"
        (project / f"fill.{kind}").unlink()


def test_a_thrust_sort(project):
    project.write({"a.cu": programs.SORT})
    for outcome in "miss", "hit":
        assert project.build(*compile_words(gencode(75), gencode("{0}"))) == outcome
        project.run("shim-c++", "a.o")
        assert project.printed("./a.out") == f"1 {2**20 - 1}"
    assert_always_split(project)


@pytest.mark.parametrize("settings", ["", "cache: {map_paths: true}"])
def test_the_sanitizer_names_the_line_of_a_cached_kernel(project, settings):
    project.write({"a.cu": programs.OUT_OF_BOUNDS, "shim.yaml": settings})
    assert [project.build(*compile_words("-arch=sm_{}", "-lineinfo")) for _ in range(2)] == ["miss", "hit"]
    project.run("shim-c++", "a.o")
    assert "a.cu:2" in project.attempt("compute-sanitizer", "./a.out").stdout


@pytest.mark.parametrize("settings", ["", "cache: {map_paths: true}"])
def test_the_debugger_stops_in_a_cached_kernel_and_shows_its_source(project, settings):
    project.write({"a.cu": programs.OUT_OF_BOUNDS, "shim.yaml": settings})
    assert [project.build(*compile_words("-arch=sm_{}", "-G", "-g")) for _ in range(2)] == ["miss", "hit"]
    project.run("shim-c++", "a.o")
    shown = project.attempt("cuda-gdb", "-batch", "-ex", "break stray", "-ex", "run", "./a.out").stdout
    assert "CUDA thread hit" in shown and "p[1 << 20] = 1;" in shown, shown


def test_the_make_and_cmake_examples(tmp_path):
    made, configured = Project(tmp_path, "make").example("make"), Project(tmp_path, "cmake").example("cmake")
    env = {"CC": "shim-cc", "CXX": "shim-c++", "CUDAARCHS": "native"}
    configured.run("cmake", "-GNinja", "-Bbuild", "-DCMAKE_CUDA_COMPILER_LAUNCHER=shim", env=env)
    for _ in range(2):
        made.run("shim", "stats", "--zero")
        made.run("make", "CXX=shim-c++", "clean", "sum")
        assert made.printed("./sum") == "32 cells, counted on the GPU"
        configured.run("cmake", "--build", "build", "--clean-first")
        assert "GPU" in configured.printed("build/scale") and configured.printed("build/scale").startswith("42")
    assert made.counters()["hit"] == 5


def test_a_pytorch_extension(project):
    """`$TORCH_PYTHON` names an interpreter with a CUDA build of PyTorch."""
    python = os.environ.get("TORCH_PYTHON", sys.executable)
    project.example("pytorch").write({"fill.cu": programs.EXTENSION, "module.cpp": ""})
    project.env.update(CXX="shim-c++", PYTORCH_NVCC="shim-nvcc", TORCH_NO_COMPILER_WRAPPER="1")
    use = "import torch, fill; t = torch.arange(3.).cuda(); fill.double_in_place(t); print(t.tolist())"
    for _ in range(2):
        shutil.rmtree(project / "build", ignore_errors=True)
        project.run(python, "setup.py", "build_ext", "--inplace")
        assert project.printed(python, "-c", use) == "[0.0, 2.0, 4.0]"
    assert project.counters()["hit"] == 2
    assert_always_split(project)


def test_the_doctor_is_content(project):
    assert project.attempt("shim", "doctor").returncode == 0


def test_a_kernel_from_warm_compilers_runs(project):
    words, warm = compile_words("-arch=sm_{}"), {"SHIM_WARM": "on"}
    project.write(programs.SYMBOL_FILES).run("shim", *words, env=warm)
    project.write({"a.cu": programs.SYMBOLS + "__device__ int added;\n"}).run("shim", *words, env=warm)
    assert project.counters()["warm.used"] == 2
    assert said(project) == expected()


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]], ids=" ".join)
def test_kernels_that_were_not_optimised_again_run_beside_edited_host_code(project, flags):
    words = compile_words("-arch=sm_{}", *flags)
    project.env["SHIM_REUSE_KERNELS"] = "on"
    project.write(programs.SYMBOL_FILES).build(*words)
    for host in 23, 24:
        moved = "\n" * host + programs.SYMBOLS.replace('", 22,', f'", {host},')
        assert project.write({"a.cu": moved}).build(*words) == "miss"
        assert said(project) == expected(host=host)
    assert project.counters()["stage.kernels_reused"] == 2


def test_a_changed_cluster_size_reaches_the_gpu(project):
    if int(arch()) < 90:
        pytest.skip("clusters came with Hopper")
    project.write({"check.h": programs.CHECK, "a.cu": programs.CLUSTER}).env["SHIM_REUSE_KERNELS"] = "on"
    for blocks, host in (2, 0), (2, 10), (4, 10):
        project.build(*compile_words("-arch=sm_{}", f"-DBLOCKS={blocks}", f"-DHOST={host}"))
        project.run("shim-c++", "a.o")
        assert project.printed("./a.out") == str(blocks + host)
    assert project.counters()["stage.kernels_reused"] == 1


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]], ids=" ".join)
def test_a_build_for_this_gpu_alone(project, flags):
    offered = [gencode(75), gencode("{0}"), gencode(75, "compute"), *flags]
    words = [word for word in compile_words(*offered) if word != "-c"]
    project.write(programs.SYMBOL_FILES).run("shim", "run", "--archs", "native", "--", *words)
    assert f"arch={arch()}0" in project.printed("./a.o")
    (report,) = json.loads(project.printed("shim", "inspect", "--json", "a.o"))["files"]
    assert (report["cuda"], report["ptx"]) == ([f"sm_{arch()}"], [])


@pytest.mark.parametrize(
    "target",
    [
        *(gencode(number, kind) for number in (75, 80, "{0}", 120) for kind in ("sm", "compute")),
        *(gencode(number, kind) for number in ("90a", "100f") for kind in ("sm", "compute")),
    ],
)
def test_inspect_tells_whether_a_launch_works(project, target):
    project.write(programs.SYMBOL_FILES).run(*compile_words(target))
    project.run("nvcc", "a.o", "-o", "app")
    assert project.attempt("shim", "inspect", "app").returncode == project.attempt("./app").returncode


def test_the_report_gives_the_resources_that_the_driver_gives(project):
    project.write({"check.h": programs.CHECK, "a.cu": programs.RESOURCES}).build(*compile_words("-arch=sm_{}"))
    project.run("shim-c++", "a.o")
    (row,) = json.loads(project.printed("shim", "report", "--kernels", "--json"))["kernels"]
    assert project.printed("./a.out") == f"{row['registers']} {row['stack_bytes']} {row['shared_bytes']}"
    assert row["stack_bytes"] and row["shared_bytes"] == 400
