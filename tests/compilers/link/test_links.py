"""A link under a plain CXX keeps its kernels, wherever they are."""

import re

import pytest

import support
from crosstool_shim.compilers.link import objects
from crosstool_shim.model.device_code import DeviceCode
from support import HIP_KERNEL, KERNEL

pytestmark = pytest.mark.toolchains

CALLER = "__device__ int helper();\n__global__ void fill(int *p) { *p = helper(); }\nint launch(int n) { if (n > 5) fill<<<1, 1>>>(0); return 7; }\n"
HELPER = "__device__ int helper() { return 1; }\n"
MAIN = "int launch(int);\nint main(int count, char **) { return launch(count); }\n"
HIP = "#include <hip/hip_runtime.h>\n"
ROUTES = {
    "objects": ["caller.o", "helper.o"],
    "an archive": ["libkernels.a"],
    "-l": ["-L.", "-lkernels"],
    "whole archive": ["-Wl,--whole-archive,libkernels.a,--no-whole-archive"],
    "a response file": ["@inputs"],
    "a thin archive": ["libthin.a"],
}


def library(project, suffix, *flags, header=""):
    project.write(
        {
            f"caller{suffix}": header + CALLER,
            f"helper{suffix}": header + HELPER,
            "main.cpp": MAIN,
            "inputs": "libkernels.a",
        }
    )
    project.run("shim-c++", *flags, "-fPIC", "-c", f"caller{suffix}", f"helper{suffix}", "main.cpp")
    project.run("ar", "rcs", "libkernels.a", "caller.o", "helper.o")
    project.run("ar", "rcsT", "libthin.a", "caller.o", "helper.o")
    return project


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    return library(support.Project(tmp_path_factory.mktemp("cuda")), ".cu", "-rdc=true", "-arch=sm_90", "--no-compress")


@pytest.fixture(scope="module")
def hip(tmp_path_factory):
    project = support.Project(tmp_path_factory.mktemp("hip"))
    return library(project, ".hip", "-fgpu-rdc", "--offload-arch=gfx906", "--offload-arch=gfx908", header=HIP)


def linked_cuda_code(project, program):
    """The section that a device link writes."""
    project.run("objcopy", "-O", "binary", "-j", ".nv_fatbin", program, "fatbin")
    return project.read("fatbin")


@pytest.mark.parametrize("route", ROUTES)
def test_relocatable_cuda(cuda, route):
    assert cuda.run("shim-c++", "main.o", *ROUTES[route], "-o", "app").stderr == ""
    assert cuda.attempt("./app").returncode == 7
    assert b".text._Z4fillPi" in linked_cuda_code(cuda, "app") and b"sm_90" in linked_cuda_code(cuda, "app")


@pytest.mark.parametrize("route", ROUTES)
def test_relocatable_hip(hip, route):
    hip.run("shim-c++", "main.o", *ROUTES[route], "-o", "app")
    assert hip.attempt("./app").returncode == 7
    assert set(re.findall(rb"amdhsa--(gfx\d+)", hip.read("app"))) == {b"gfx906", b"gfx908"}
    assert b"_Z4fillPi.kd" in hip.read("app")


@pytest.mark.parametrize(("kind", "kernel"), [("cuda", b".text._Z4fillPi"), ("hip", b"_Z4fillPi.kd")])
def test_a_shared_library_of_relocatable_code(request, kind, kernel):
    project = request.getfixturevalue(kind)
    project.run("shim-c++", "-shared", "-Wl,-z,defs", "caller.o", "helper.o", "-o", "libshared.so")
    project.run("g++", "main.o", "./libshared.so", "-o", "app")
    assert project.attempt("./app").returncode == 7 and kernel in project.read("libshared.so")


def test_a_host_source_stays_with_the_host_compiler_when_hipcc_links(hip):
    hip.write({"host.cpp": "#ifdef __clang__\n#error\n#endif\n" + MAIN}).run(
        "shim-c++", "host.cpp", "libkernels.a", "-o", "app"
    )
    assert b"_Z4fillPi.kd" in hip.read("app")


def test_hipcc_itself_given_a_library_by_name(hip):
    hip.run("shim-hipcc", "-fgpu-rdc", "--offload-arch=gfx906", "main.o", "-L.", "-lkernels", "-o", "app")
    assert b"_Z4fillPi.kd" in hip.read("app")


def test_nvcc_itself_with_no_architecture_named(cuda):
    assert cuda.run("shim-nvcc", "main.o", "libkernels.a", "-o", "app").stderr == ""
    assert b".text._Z4fillPi" in linked_cuda_code(cuda, "app")


def test_a_device_link_that_the_build_made_is_not_repeated(cuda):
    cuda.run("shim-c++", "-dlink", "caller.o", "helper.o", "-o", "linked.o")
    words = ["shim-c++", "main.o", "linked.o", "libkernels.a", "-o", "app"]
    assert len(cuda.explain(*words)["commands"]) == 1
    cuda.run(*words)
    assert b".text._Z4fillPi" in linked_cuda_code(cuda, "app")


def test_a_link_with_no_compiler_for_its_kernels_fails(hip):
    said = hip.fail("shim-c++", "main.o", "libkernels.a", "-o", "lost", env={"SHIM_HIPCC": "/no/hipcc"})
    assert "relocatable HIP code" in said and "SHIM_HIPCC" in said and not (hip / "lost").exists()


@pytest.mark.parametrize("linker", [["shim-c++"], ["shim-cc"], ["shim", "g++"], ["shim", "clang++-15"]])
def test_ordinary_objects_get_their_runtimes(project, linker):
    project.write({"a.cu": KERNEL, "b.hip": HIP_KERNEL.replace("main", "other").replace("fill", "other_fill")})
    project.run("shim-c++", "-c", "a.cu", "b.hip", env={"SHIM_HIP_ARCHS": "gfx906"})
    project.run(*linker, "a.o", "b.o", "-o", "app")
    assert project.printed("./app") == "ok"


def test_a_link_with_no_device_code_is_left_alone(project):
    project.write({"a.c": "int main(void) {}"}).run("gcc", "-c", "a.c")
    assert project.argv("shim-c++", "a.o", "-lm")[1:] == ["a.o", "-lm"]


@pytest.mark.parametrize("flags", [["-rdc=true"], ["-rdc=true", "-dlto"]])
def test_relocatable_sources_in_one_command_and_in_two(project, flags):
    project.write({"caller.cu": CALLER, "helper.cu": HELPER, "main.cpp": MAIN})
    project.env.update(SHIM_CUDA_ARCHS="80;90", SHIM_NVCC=support.cuda("12.4"))
    sources = ["main.cpp", "caller.cu", "helper.cu"]
    project.run("shim-c++", *flags, *sources, "-o", "one")
    project.run("shim-c++", *flags, "-c", *sources)
    project.run("shim-c++", "main.o", "caller.o", "helper.o", "-o", "two")
    for program in ("one", "two"):
        assert project.attempt(f"./{program}").returncode == 7
        code = DeviceCode()
        objects._add_architectures(linked_cuda_code(project, program), code)
        assert code.cuda_archs.keys() >= {"80", "90"}


def test_damaged_inputs_are_left_to_the_linker(project):
    project.write({"a.cu": KERNEL}).run("shim-c++", "-dc", "a.cu")
    whole = project.read("a.o")
    for length in (0, 5, 70, len(whole) // 2, len(whole) - 9):
        project.write({"cut.o": whole[:length], "cut.a": b"!<arch>\n" + whole[:length]})
        assert project.fail("shim-c++", "cut.o", "cut.a") == ""


@pytest.mark.parametrize(
    "words",
    [
        ["-Wl,-L,.", "-lkernels"],
        ["-Xlinker", "-L", "-Xlinker", ".", "-Wl,-l,kernels"],
        ["-Wl,--library-path=.,--library=kernels"],
        ["script.ld"],
        ["caller.lo", "helper.o", "-nodefaultlibs", "-lstdc++", "-lc", "-lgcc_s"],
    ],
)
@pytest.mark.parametrize(("kind", "kernel"), [("cuda", b".text._Z4fillPi"), ("hip", b"_Z4fillPi.kd")])
def test_other_ways_to_name_an_input(request, words, kind, kernel):
    project = request.getfixturevalue(kind)
    project.write({"script.ld": "/* both */ INPUT(caller.o helper.o)", "caller.lo": project.read("caller.o")})
    if kind == "hip" and "caller.lo" in words:
        words = ["caller.o", *words[1:]]  # hipcc itself takes .lo for an archive.
    project.run("shim-c++", "main.o", *words, "-o", "app")
    assert project.attempt("./app").returncode == 7 and kernel in project.read("app")


@pytest.mark.parametrize(
    ("flag", "inputs"), [("-flto=auto", ["caller.o", "helper.o"]), ("--coverage", ["-L.", "-lkernels"])]
)
def test_gcc_finishes_a_link_that_only_it_can(hip, flag, inputs):
    hip.run("shim-c++", flag, "-fopenmp", "-c", "main.cpp", "-o", "by-gcc.o")
    hip.run("shim-c++", flag, "-fopenmp", "by-gcc.o", *inputs, "-o", "app")
    assert hip.attempt("./app").returncode == 7 and b"_Z4fillPi.kd" in hip.read("app")


def test_a_distributions_flags_with_hip(project):
    flags = [
        "-O2",
        "-flto=auto",
        "-ffat-lto-objects",
        "-mtls-dialect=gnu2",
        "-fno-lifetime-dse",
        "--offload-arch=gfx906",
    ]
    project.write({"a.hip": HIP_KERNEL, "b.cpp": "int b;"}).run("shim-c++", *flags, "-c", "a.hip", "b.cpp")
    project.run("shim-c++", *flags, "a.o", "b.o")
    assert project.printed("./a.out") == "ok"
