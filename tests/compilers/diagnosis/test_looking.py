"""Causes that are found by a look at the machine. A fix that is said to work is then tried."""

import re
import shlex
import sys

import pytest

import support
from crosstool_shim.compilers.installation import system_packages, tables
from support import HIP_KERNEL

WORKS = "That was tried on this command, and works."


@pytest.fixture
def packages(project):
    """Those of the Python on PATH."""
    project.run(sys.executable, "-m", "venv", "--without-pip", "../venv")
    project.first_on_path("../venv/bin")
    return next(project.top.glob("venv/lib/*/site-packages"))


def failed(project, *words, **options):
    """Below that Python, as in a package's build."""
    build = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
    return project.fail("python", "-c", build, "shim", *words, **options)


@pytest.mark.parametrize("place", ["nvidia/cudnn/include", "numpy/_core/include", "conda"])
def test_a_header_in_another_folder(project, packages, place):
    folder = project.top / "conda/include/eigen3" if place == "conda" else packages / place
    project.write({"a.c": "#include <cudnn.h>\n", folder / "cudnn.h": ""})
    said = failed(project, "gcc", "-MD", "-c", "a.c", env={"CONDA_PREFIX": project.top / "conda"})
    assert WORKS in said and "install" not in said and not (project / "a.o").exists()
    project.run("sh", "-c", re.search("export .*", said)[0] + "; gcc -c a.c")


def test_a_library_in_another_folder(project, packages):
    project.write(
        {"a.c": "int part(void); int main(void) { return part(); }", "part.c": "int part(void) { return 0; }"}
    )
    (packages / "thing/lib").mkdir(parents=True)
    project.run("gcc", "-shared", "part.c", "-o", packages / "thing/lib/libpart.so")
    said = failed(project, "gcc", "a.c", "-lpart")
    assert WORKS in said and f"-L{packages}/thing/lib" in said


def test_the_header_of_mpis_wrapper(project):
    project.write({"a.c": "#include <mpi.h>\n", "../mpi/include/mpi.h": ""})
    project.script("../mpi/mpicc", f"echo gcc -I{project.top}/mpi/include -lmpi")
    project.first_on_path("../mpi")
    assert f"-I{project.top}/mpi/include" in project.fail("shim", "gcc", "-c", "a.c")


@pytest.mark.parametrize(("marker", "fix"), [(".git/HEAD", "submodule update --init"), ("README", "clone --recursive")])
def test_an_empty_submodule(project, marker, fix):
    project.write({"a.c": "#include <dep/a.h>\n", ".gitmodules": "[submodule]\r\n\tpath = third/dep\r\n", marker: ""})
    (project / "third/dep").mkdir(parents=True)
    assert fix in project.fail("shim", "gcc", "-Ithird/dep/include", "-c", "a.c")
    assert not project.fail("shim", "gcc", "-Iother", "-c", "a.c")


@pytest.mark.toolchains
def test_each_package_is_one_that_apt_has(project):
    assert system_packages.apt_lacks("no-such-package")
    assert [row["apt"] for row in tables.read("packages") if system_packages.apt_lacks(row["apt"])] == []
    said = project.write({"a.c": "#include <FreeImage.h>\n"}).fail("shim", "gcc", "-c", "a.c")
    assert "apt-get install libfreeimage-dev" in said


@pytest.mark.parametrize(
    ("text", "fix"),
    [("#include <THC/THC.h>", "ATen/ceil_div.h"), ("void f() { AT_CHECK(1); }", "TORCH_CHECK")],
)
def test_what_pytorch_has_removed(project, text, fix):
    project.write({"a.cpp": text, "torch/include/ATen/ATen.h": ""})
    assert fix in project.fail("shim", "g++", "-Itorch/include", "-c", "a.cpp")
    assert "PyTorch" not in project.fail("shim", "g++", "-c", "a.cpp")


PART = "namespace parts { struct Part { int get(int); }; }\n"
LINKS = {
    "not linked": (["main.o", "-Lnew"], "which is not linked"),
    "in the wrong order": (["-Lnew", "-lpart", "main.o"], "stands before"),
    "another release was taken": (["main.o", "-Lold", "-Lnew", "-lpart"], "but the linker took old/libpart.a"),
}


@pytest.mark.parametrize("case", LINKS)
def test_an_undefined_symbol(project, case):
    words, cause = LINKS[case]
    project.write({"main.cpp": PART + "int main() { return parts::Part().get(0); }"})
    project.write({"new/a.cpp": PART + "int parts::Part::get(int n) { return n; }", "old/a.cpp": "int other;"})
    project.run("sh", "-ec", "g++ -c main.cpp; for d in new old; do (cd $d; g++ -c a.cpp; ar rc libpart.a a.o); done")
    said = project.fail("shim", "g++", *words)
    assert cause in said and WORKS in said
    project.run("g++", *words, *shlex.split(said.splitlines()[1].rpartition(": ")[2]))


@pytest.mark.parametrize(
    ("declared", "defined", "flag", "fix"),
    [
        ("int need(std::string);", "int need(std::string)", "-D_GLIBCXX_USE_CXX11_ABI=0", "CXX11_ABI=0"),
        ("int need(const char *);", 'extern "C" int need(const char *)', "-O0", 'Declare it inside extern "C"'),
        ("int need(const char *);", "int need(const char *, int)", "-O0", "another release"),
    ],
)
def test_a_symbol_with_a_twin(project, declared, defined, flag, fix):
    project.write({"main.cpp": f'#include <string>\n{declared} int main() {{ return need(""); }}'})
    project.write({"a.cpp": f"#include <string>\n{defined} {{ return 0; }}"})
    project.run("g++", "-shared", "-fPIC", flag, "a.cpp", "-o", "libpart.so")
    assert fix in project.fail("shim", "g++", "main.cpp", "-L.", "-lpart")


def test_the_users_own_missing_function_gets_no_advice(project):
    assert not project.write({"a.c": "int own(void); int main(void) { return own(); }"}).fail("shim", "gcc", "a.c")


def test_a_library_that_another_needs(project):
    project.write({"a.c": "int main(void) { return outer(); }", "o.c": "int outer(void) { return inner(); }"})
    project.write({"lib/i.c": "int inner(void) { return 0; }"})
    project.run(
        "sh", "-ec", "gcc -w -shared lib/i.c -o lib/libinner.so; gcc -w -shared o.c -Llib -linner -o libouter.so"
    )
    said = project.fail("shim", "gcc", "-w", "a.c", "-Llib", "./libouter.so")
    assert "-Wl,-rpath-link,lib" in said and WORKS in said


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("words", "text", "named"),
    [
        (["g++", "-x", "hip", "--offload-arch=gfx906"], HIP_KERNEL, "hipcc"),
        (["g++", "-gencode=arch=compute_80,code=sm_80"], "", "nvcc"),
        (["./gcc", "-no-canonical-prefixes"], "", "/usr/bin/gcc"),
    ],
)
def test_the_wrong_driver(project, words, text, named):
    (project / "gcc").symlink_to("/usr/bin/gcc")
    said = project.write({"a.cpp": text}).fail("shim", *words, "-c", "a.cpp")
    assert named in said and WORKS in said


def test_a_fix_that_changes_nothing_is_dropped(project):
    advice = "advice: [{id: %s, error: wanted, fix: [-D%s], say: Define %s.}]"
    project.write({"a.c": "#ifndef RIGHT\n#error wanted\n#endif\n"})
    said = [
        project.write({"shim.yaml": advice % ("own", name, name)}).fail("shim", "gcc", "-c", "a.c")
        for name in ("RIGHT", "WRONG")
    ]
    assert said == [f"shim: Define RIGHT.\nshim: {WORKS}", ""]


def ending(project, *words, **options):
    done = project.attempt("shim", "run", "--", *words, **options)
    said = done.stderr  # The build's own tracebacks are in it.
    assert done.returncode and "compiling saved" not in said and "crosstool_shim/" not in said
    return said[said.rindex("shim: the command failed") :]


def test_a_failed_run_ends_with_the_compile_that_failed(project):
    said = ending(project.write({"a.c": "int a = ;"}), "sh", "-c", "gcc -c a.c 2>/dev/null")
    assert "compile a.c" in said and "expected expression" in said


def test_a_module_that_pips_isolation_hides(project):
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project.write({"backend.py": "def get_requires_for_build_wheel(*_): import yaml", "pyproject.toml": settings})
    said = ending(project, sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", ".")
    assert "yaml is installed, so add --no-build-isolation" in said
    assert "isolation" not in ending(project, sys.executable, "-c", "import absent")


@pytest.mark.toolchains
@pytest.mark.parametrize("cmake", ["cmake", "newest"])
def test_a_package_that_cmake_does_not_find(project, packages, cmake):
    cmake = support.toolchains.path("build-systems") / "bin/cmake" if cmake == "newest" else cmake
    project.write({packages / "torch/share/cmake/Torch/TorchConfig.cmake": ""})
    project.write(
        {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(a NONE)\nfind_package(Torch REQUIRED)"}
    )
    project.run(cmake, "-Bbuild", re.search(r"-DTorch_DIR=\S+", ending(project, cmake, "-Bbuild"))[0])


@pytest.mark.toolchains
def test_a_toolkit_that_the_build_does_not_find(project):
    program = "raise OSError('CUDA_HOME environment variable is not set. Please set it to your CUDA install root.')"
    named = re.search(r"export CUDA_HOME=(\S+)", ending(project, sys.executable, "-c", program))[1]
    assert support.cuda_root().samefile(named)


def test_an_import_that_fails(project):
    project.write({"a.c": "int GOMP_barrier(void); int f(void) { return GOMP_barrier(); }"})
    project.run("gcc", "-shared", "-fPIC", "a.c", "-o", "ext.so")
    assert "libgomp" in ending(project, sys.executable, "-c", "import ctypes; ctypes.CDLL('./ext.so')")


@pytest.mark.parametrize("row", tables.read("commands"), ids=lambda row: row["id"])
def test_each_pattern_for_a_command_matches_its_example(row):
    found = re.search(row["error"], row["example"])
    assert "{" not in row["say"].format(found[0], *found.groups(), found="")


def test_a_run_that_is_interrupted_says_so(project):
    said = project.write({"a.c": ""}).fail("shim", "run", "--", "sh", "-c", "gcc -c a.c; kill -INT $$")
    assert said.startswith("shim: interrupted. 1 compile: 0 hits, 1 miss.")


@pytest.mark.toolchains
def test_an_object_of_nvccs_that_lacks_pic(project):
    project.write({"k.cu": "int n;\n__global__ void k() {}\nint f() { return n; }"}).run("nvcc", "-c", "k.cu")
    assert "-Xcompiler -fPIC" in project.fail("shim", "g++", "-shared", "k.o")


def test_a_program_that_does_not_load(project):
    project.write({"a.c": "int main(void) {}"}).run(
        "gcc", "-shared", "a.c", "-Wl,-soname,libold.so.7", "-o", "libold.so.8"
    )
    project.run("gcc", "a.c", "-Wl,--no-as-needed", "./libold.so.8")
    assert "libold.so.7 is not on this machine" in ending(project, "./a.out", env={"LD_LIBRARY_PATH": project.path})
