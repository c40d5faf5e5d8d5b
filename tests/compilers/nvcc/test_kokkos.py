"""`shim-nvcc-wrapper` does what Kokkos's nvcc_wrapper does."""

import pytest

import support
from support import KERNEL

pytestmark = pytest.mark.toolchains
WRAPPER = "shim-nvcc-wrapper"


def shown(project, *words, **options):
    return project.printed(WRAPPER, "--show", *words, **options).split()


def test_its_version_is_nvccs_and_the_hosts_is_asked_for_apart(project):
    assert project.printed(WRAPPER, "--version") == project.printed("nvcc", "--version")
    assert (
        project.printed(WRAPPER, "--host-version").splitlines()[1:]
        == project.printed("g++", "--version").splitlines()[1:]
    )
    assert project.printed(WRAPPER, "-dumpversion") == project.printed("g++", "-dumpversion")


def test_cxx_is_compiled_as_cuda_cached_split_and_linked(project):
    project.write({"a.cpp": KERNEL + "static_assert(sizeof((int[]){LIST}) == 8);"})
    flags = [
        "-O2",
        "-O3",
        "-std=gnu++17",
        "-fPIC",
        "-pedantic",
        "-DLIST=1\\,2",
        "-extended-lambda",
        "-arch=sm_80",
        "-MD",
        "-MT",
        "a.o",
        "-MF",
        "a.d",
    ]
    assert [project.build(WRAPPER, *flags, "-o", "a.o", "-c", "a.cpp") for _ in range(2)] == ["miss", "hit"]
    assert project.counters()["stage.ran"]
    project.run(WRAPPER, "-arch=sm_80", "a.o", "-Wl,-rpath,/opt/x", "-o", "app")
    assert project.printed("./app") == "ok"


def test_relocatable_code_is_linked(project):
    project.write(
        {
            "a.cpp": "__device__ int v(); __global__ void k(int *p) { *p = v(); } int main() {}",
            "b.cc": "__device__ int v() { return 1; }",
        }
    )
    project.run(WRAPPER, "--relocatable-device-code=true", "-arch=sm_80", "a.cpp", "b.cc", "-o", "app")
    assert project.attempt("./app").returncode == 0


@pytest.mark.parametrize(
    ("words", "present", "absent"),
    [
        (["-O"], "-O2", "-O1"),
        (["--c++17", "-A"], "-std=c++17", "-A"),
        (["-std=c++98", "-std=c++17"], "-std=c++17", "-std=c++03"),
        (["-Werror=all-warnings,format"], "-Werror=format", "-Werror=all-warnings,format"),
        (["-Xcompiler", "-O", "--replace-pragma-ident"], "-O", "--replace-pragma-ident"),
        (["-ccbin", "g++-12"], "g++-12", "g++"),
    ],
)
def test_its_options(project, words, present, absent):
    command = shown(project.write({"a.cpp": ""}), *words, "-c", "a.cpp")
    assert present in command
    assert absent not in command
    assert not (project / "a.o").exists()


def test_its_variables(project):
    root = support.cuda("12.4").removesuffix("/bin/nvcc")
    command = shown(project, "-c", "a.cpp", env={"CUDA_ROOT": root, "NVCC_WRAPPER_DEFAULT_COMPILER": "g++-12"})
    assert command == [f"{root}/bin/nvcc", "-x", "cu", "-ccbin", "g++-12", "-arch=sm_70", "-c", "a.cpp"]
    env = {"NVCC_WRAPPER_SHOW_COMMANDS_BEING_RUN": 1}
    assert "g++ -c a.cpp" in project.write({"a.cpp": ""}).printed(WRAPPER, "--host-only", "-c", "a.cpp", env=env)
    assert (project / "a.o").exists()


def test_repeated_inputs_are_removed_on_request(project):
    assert shown(project, "--remove-duplicate-link-files", "a.a", "b.a", "a.a")[1:] == ["b.a", "a.a"]


def test_a_dropped_flag_is_explained(project):
    assert "wrapper-option" in project.fired(WRAPPER, "-Woverloaded-virtual", "-c", "a.cpp")


def test_cmake_takes_it_for_the_cxx_compiler(project):
    lists = 'cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nadd_executable(app a.cpp)\nmessage(STATUS "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES}")\n'
    project.write({"CMakeLists.txt": lists, "a.cpp": KERNEL})
    assert "-- GNU cudadevrt" in project.printed("cmake", "-Bbuild", env={"CXX": WRAPPER})
    project.run("cmake", "--build", "build")
    assert project.printed("build/app") == "ok"


def test_under_run_a_script_in_front_of_nvcc_hits_and_splits(project):
    wrapper = support.nvcc_wrapper(project.write({"main.cpp": KERNEL}))
    for _ in range(2):
        summary = project.run(
            "shim", "run", "--", wrapper, "-MD", "-MF", "main.d", "-c", "main.cpp", "-o", "main.o"
        ).stderr
    assert "2 hits, 0 misses" in summary
    assert project.counters()["stage.ran"]
