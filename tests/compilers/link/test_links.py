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


@pytest.fixture(scope="module", params=[".cu", ".hip"])
def mixed(request, tmp_path_factory):
    """An archive with a host member, and one with kernels and an initialiser that the program does not need."""
    is_hip = request.param == ".hip"
    noisy = '#include <cstdio>\nstatic int started = puts("registered");\n__global__ void unused() {}\n'
    files = {
        f"noisy{request.param}": HIP * is_hip + noisy,
        "host.cpp": "int launch(int) { return 0; }",
        "main.cpp": MAIN,
    }
    project = support.Project(tmp_path_factory.mktemp("mixed")).write(files)
    flags = ["-fgpu-rdc", "--offload-arch=gfx906"] if is_hip else ["-rdc=true"]
    project.run("shim-c++", *flags, "-fPIC", "-c", *files)
    project.run("ar", "rcs", "libmixed.a", "noisy.o", "host.o")
    return project


@pytest.mark.parametrize("linker", [["shim", "g++"], ["shim-c++"], ["shim-c++", "-fuse-ld=gold"]], ids=" ".join)
def test_a_member_that_the_linker_leaves_out_changes_nothing(mixed, linker):
    words = ["main.o", "libmixed.a", "-o"]
    mixed.run("g++", *(word for word in linker if word.startswith("-")), *words, "plain")
    mixed.run(*linker, *words, "ours")
    assert mixed.read("ours") == mixed.read("plain")


def test_the_device_link_takes_only_the_members_that_are_needed(cuda):
    noisy = '#include <cstdio>\nstatic int started = puts("registered");\n__global__ void unused() {}\n'
    cuda.write({"noisy.cu": noisy}).run("shim-c++", "-rdc=true", "-arch=sm_90", "--no-compress", "-c", "noisy.cu")
    cuda.run("ar", "rcs", "libmore.a", "noisy.o", "caller.o", "helper.o")
    cuda.run("shim-c++", "main.o", "libmore.a", "-o", "app")
    done = cuda.attempt("./app")
    assert (done.returncode, done.stdout) == (7, "")
    assert b".text._Z4fillPi" in linked_cuda_code(cuda, "app") and b"unused" not in cuda.read("app")


@pytest.mark.parametrize("linker", [["shim", "g++"], ["shim-c++"]], ids=" ".join)
def test_a_shared_librarys_unresolved_device_code_is_left_to_the_build(cuda, linker):
    cuda.run(*linker, "-shared", "caller.o", "-o", "libpart.so")
    assert "__cudaRegisterLinkedBinary" in cuda.printed("nm", "-D", "--undefined-only", "libpart.so")


@pytest.mark.parametrize("kind", ["cuda", "hip"])
def test_a_named_linkers_shared_library_is_the_plain_one(request, kind):
    project, words = request.getfixturevalue(kind), ["g++", "-shared", "caller.o", "helper.o", "-o"]
    project.run(*words, "plain.so")
    project.run("shim", *words, "ours.so")
    assert project.read("ours.so") == project.read("plain.so")


@pytest.mark.parametrize(
    "inputs", [["a.o", "one/k.o", "two/k.o"], ["a.o", "-L.", "-lk"]], ids=["objects", "an archive"]
)
def test_cuda_objects_that_were_compiled_for_gccs_link_time_optimiser(project, inputs):
    files = {f"{name}/k.cu": f"__global__ void k{name}() {{}}\nint {name}() {{ return 3; }}" for name in ("one", "two")}
    project.write({"a.cu": "int one(), two();\nint main() { return one() + two() + 1; }", **files})
    for source in ("a.cu", *files):
        project.run("shim", "nvcc", "-Xcompiler", "-flto", "-c", source, "-o", source.replace(".cu", ".o"))
    project.run("ar", "qs", "libk.a", "one/k.o", "two/k.o")
    words = ["g++", "-flto", *inputs, f"-L{support.cuda_root()}/lib64", "-lcudart_static"]
    assert "fatbinData" in project.attempt(*words).stderr
    for link in ["shim", *words], ["shim-c++", "-flto", *inputs]:
        project.run(*link)
        assert project.attempt("./a.out").returncode == 7
