"""Toolchains whose compilers are inputs of each action, as rules_ml_toolchain and TensorFlow's older one have them.

Their repositories are in no package registry, so the layouts are made here, from real compilers.
"""

import json
import os
import shutil

import pytest

import support
from support import KERNEL

pytestmark = pytest.mark.toolchains

WRAPPERS = "cc/impls/linux_x86_64_linux_x86_64_cuda/wrappers"
ORIGINAL = {f"{WRAPPERS}/nvcc_wrapper": "", f"{WRAPPERS}/BUILD": 'filegroup(name = "all", srcs = ["nvcc_wrapper",])'}
COMPILERS = ["GCC_PATH=external/llvm/bin/clang", "NVCC_PATH=external/cuda_nvcc/bin/nvcc"]
WORDS = ["-x", "cuda", "-isystem inc", "-include forced.h", "-MD", "-MF", "k.d", "-c", "k.cc", "-o", "k.o"]


def sandbox(project, base, number):
    """An execution root whose external/ leads into its output base."""
    external = project.top / base / "external"
    if not external.exists():
        external.mkdir(parents=True)
        project.run("cp", "-rs", support.cuda_root().resolve(), external / "cuda_nvcc")
        for name, original in (
            ("cuda_nvcc/bin/nvcc", support.cuda_root() / "bin/nvcc"),
            ("llvm/bin/clang", "/usr/bin/clang-15"),
        ):
            (external / name).parent.mkdir(parents=True, exist_ok=True)
            (external / name).unlink(missing_ok=True)
            shutil.copy(original, external / name)
        (external / "llvm/lib").symlink_to("/usr/lib/llvm-15/lib")
    root = project.top / base / f"sandbox/linux-sandbox/{number}/execroot/xla"
    (root / "external").mkdir(parents=True)
    for path in external.iterdir():
        (root / "external" / path.name).symlink_to(path)
    for path in project.path.iterdir():
        (root / path.name).symlink_to(path)
    return root


@pytest.fixture
def sources(project):
    return project.write(
        {"k.cc": "#include <own.h>\nint x = FORCED;\n" + KERNEL, "inc/own.h": "", "forced.h": "#define FORCED 1"}
    )


def test_the_hermetic_toolkit_runs_and_hits_in_other_sandboxes_and_output_bases(sources):
    project = sources.write({"WORKSPACE": "", **{f"../original/{name}": text for name, text in ORIGINAL.items()}})
    project.run("shim", "bazel", "init", "--ml-toolchain", "../original")
    assert b"--override_repository=rules_ml_toolchain=%workspace%/tools/shim/local.rules" in project.read(".bazelrc")
    folder = f"tools/shim/local.rules_ml_toolchain/{WRAPPERS}"
    assert b"shim-bundle/shim.zip" in project.read(f"{folder}/BUILD")
    start = ["env", "-i", "PWD=/proc/self/cwd", *COMPILERS, f"{folder}/nvcc_wrapper"]
    for base, number in (("one", 1), ("one", 2), ("two", 1)):
        project.run(*start, *WORDS, cwd=(root := sandbox(project, base, number)))
        assert b"linux-sandbox" not in (root / "k.d").read_bytes()
    assert project.counters()["hit"] == 2
    argv = json.loads(project.printed(*start, "--explain", "--json", *WORDS, cwd=root))["commands"][0]["argv"]
    assert argv[:3] == ["external/cuda_nvcc/bin/nvcc", "-ccbin", "external/llvm/bin/clang"]


def test_init_refuses_a_folder_that_is_no_such_repository(project):
    assert "bazel info output_base" in project.write({"WORKSPACE": ""}).fail(
        "shim", "bazel", "init", "--ml-toolchain", "."
    )


def test_a_wrapper_is_a_template_for_the_older_hook(sources):
    sources.run("shim", "crosstool", "cuda", "-o", "wrapper")
    filled = sources.read("wrapper").replace(b"%{nvcc_path}", b"external/cuda_nvcc/bin/nvcc")
    sources.write({"wrapper": filled.replace(b"%{cpu_compiler}", os.fsencode(shutil.which("clang-15")))})
    root = sandbox(sources, "base", 1)
    explained = sources.printed("env", "-i", "PWD=/proc/self/cwd", "./wrapper", "--explain", "--json", *WORDS, cwd=root)
    assert json.loads(explained)["commands"][0]["argv"][:3] == [
        "external/cuda_nvcc/bin/nvcc",
        "-ccbin",
        shutil.which("clang++-15"),
    ]


def test_a_damaged_wrapper_says_so(project):
    project.run("shim", "crosstool", "cuda", "-o", "wrapper")
    project.write({"wrapper": project.read("wrapper")[:-20]})
    assert "Write it again" in project.fail("./wrapper", "--version")
