"""ROCm's newer layouts, as stand-ins around this machine's own compiler."""

import shlex
import shutil
import sys

import pytest

import support

pytestmark = pytest.mark.toolchains
VERSION = "#define HIP_VERSION_MAJOR 7\n#define HIP_VERSION_MINOR 14\n"
SOURCE = "__attribute__((device)) int value = 41;"
BARE = ["--offload-arch=gfx906", "-nogpuinc", "-nogpulib", "-fPIC", "-c", "k.hip", "-o", "k.o"]
CORE = "env/lib/python3.12/site-packages/_rocm_sdk_core"


def with_runtime(project, root):
    stubs = "".join(
        f"void __hip{name}(void) {{}}" for name in ("RegisterFatBinary", "UnregisterFatBinary", "RegisterVar")
    )
    library = support.c_program(project, "stubs", stubs, "-shared", "-fPIC", "-Wl,-soname,libamdhip64.so.99")
    files = {f"{root}/include/hip/hip_version.h": VERSION, f"{root}/lib/libamdhip64.so.99": project.read(library)}
    return project.write({**files, "k.hip": SOURCE, "main.cpp": "int main() {}"})


def links_its_own_runtime(project):
    project.run("shim-c++", *BARE)
    assert project.counters()["stage.ran"] and not any(name.startswith("unsplit") for name in project.counters())
    project.run("shim-c++", "main.cpp", "k.o")
    return (
        "libamdhip64.so.99" in project.printed("readelf", "-d", "a.out") and not project.attempt("./a.out").returncode
    )


def test_wheels_whose_hipcc_is_a_python_script(project):
    hipcc = shutil.which("hipcc")
    script = f"#!{sys.executable}\n# from rocm_sdk_core._cli\nimport os, sys\nos.execv({hipcc!r}, [{hipcc!r}, *sys.argv[1:]])\n"
    with_runtime(project, CORE).write({"env/bin/hipcc": script}).first_on_path("env/bin")
    (project / "env/bin/hipcc").chmod(0o755)
    assert links_its_own_runtime(project)


@pytest.mark.parametrize("folder", ["bin", "lib/llvm/bin"])
def test_an_installation_with_amdclang_alone(project, folder):
    (project / "rocm" / folder).mkdir(parents=True)
    (project / "rocm" / folder / "amdclang++").symlink_to(shutil.which("clang++-15"))
    with_runtime(project, "rocm").env["ROCM_PATH"] = project / "rocm"
    assert links_its_own_runtime(project)


@pytest.mark.parametrize(
    ("root", "ending"),
    [
        (CORE, ["--index-url", "https://repo.amd.com/rocm/whl-multi-arch/", "rocm[devel,libraries]==7.14.1"]),
        ("opt/rocm/core-7.14", ["apt-get", "install", "amdrocm-blas-dev7.14"]),
    ],
)
def test_the_advice_names_amds_own_packages(project, root, ending):
    project.write({f"{root}/include/hip/hip_version.h": VERSION, "a.cpp": "#include <hipblas/hipblas.h>"})
    project.write({f"{CORE}/../rocm_sdk_core-7.14.1.dist-info/RECORD": ""} if root == CORE else {})
    said = project.fail("shim", "g++", f"-I{project / root}/include", "-c", "a.cpp")
    assert shlex.split(said.splitlines()[-1])[-3:] == ending


@pytest.mark.parametrize(("front", "outcome"), [(["shim", "run", "--"], "hit"), (["shim"], "uncached")])
def test_a_cache_that_hipcc_would_call_is_treated_like_one_in_front(project, front, outcome):
    project.write({"k.hip": SOURCE}).env["HIP_CLANG_LAUNCHER"] = project.script("sccache", 'exec "$@"')
    for _ in range(2):
        project.run(*front, "hipcc", *BARE)
    assert project.last("k.o").outcome == outcome
