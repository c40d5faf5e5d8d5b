"""The source and the toolchain do not fit, or one flag is missing or in the way."""

import re

import pytest

import support
import toolchains
from crosstool_shim.compilers.installation import tables
from support import HIP_KERNEL, KERNEL

pytestmark = pytest.mark.toolchains

HIPCC = ["hipcc", "--offload-arch=gfx906"]
TORCH_MACROS = ["-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__", "-D__CUDA_NO_BFLOAT16_CONVERSIONS__"]
HIP = "#include <hip/hip_runtime.h>\n"


def kernel(body, *headers):
    return "".join(f"#include <{each}>\n" for each in headers) + f"__global__ void k(int *p) {{ {body} }}\n"


def host(body, *headers):
    return "".join(f"#include <{each}>\n" for each in ("cuda_runtime.h", *headers)) + f"void f(int *p) {{ {body} }}\n"


@pytest.mark.parametrize(
    ("text", "instead"),
    [
        (kernel("*p = cub::Sum()(1, 2);", "cub/thread/thread_operators.cuh"), "cuda::std::plus"),
        (kernel("*p = cub::LaneId();", "cub/util_ptx.cuh"), "get_sreg_laneid"),
        (kernel("", "cub/iterator/counting_input_iterator.cuh"), "thrust::counting_iterator"),
        (kernel("*p = thrust::identity<int>()(1);", "thrust/functional.h"), "cuda::std::identity"),
        ("#include <thrust/functional.h>\nstruct F : thrust::unary_function<int, int> {};", "Remove the base class"),
        (host("cudaDeviceProp all; *p = all.clockRate;"), "cudaDevAttrClockRate"),
        (host("cudaMemPrefetchAsync(p, 4, 0, 0);"), "cudaMemLocation"),
        (host("CUcontext context; cuCtxCreate(&context, 0, 0);", "cuda.h"), "second argument"),
        (host("cudaGraphAddDependencies(0, 0, 0, 1);"), "edge data"),
        (host("", "cuda_texture_types.h"), "Remove the include"),
    ],
)
def test_code_that_cuda_12_builds_and_13_does_not(project, text, instead):
    project.write({"a.cu": text}).run(support.cuda("12.4"), "-c", "a.cu")
    said = project.fail("shim", support.cuda("wheel"), "-c", "a.cu")
    assert instead in said
    assert "CUDA 12.9 still builds" in said


@pytest.mark.parametrize("compiler_name", ["g++", "clang++-15"])
@pytest.mark.parametrize(
    ("body", "instead"),
    [
        ("cudaDeviceProp all; *p = all.computeMode;", "cudaDevAttrComputeMode"),
        ("cudaSetDoubleForHost(0);", "Remove the call"),
    ],
)
def test_a_removed_name_in_a_host_file(project, compiler_name, body, instead):
    headers = toolchains.path("cuda-wheel") / "nvidia/cu13/include"
    assert instead in project.write({"a.cpp": host(body)}).fail("shim", compiler_name, f"-I{headers}", "-c", "a.cpp")


@pytest.mark.parametrize(
    ("text", "instead"),
    [("texture<int, 1> table;", "cudaTextureObject_t"), (kernel("cudaDeviceSynchronize();"), "cudaStreamTailLaunch")],
)
def test_code_for_cuda_11(project, text, instead):
    assert instead in project.write({"a.cu": text}).fail("shim", support.cuda("12.4"), "-c", "a.cu")


def test_a_name_is_not_called_removed_by_a_toolkit_that_has_it(project):
    assert (
        project.write({"a.cu": "namespace cub {}\ncub::Sum sum;"}).fail("shim", support.cuda("12.4"), "-c", "a.cu")
        == ""
    )


def test_what_the_table_says_cuda_13_has_renamed_is_so():
    old, new = (
        "".join(path.read_text() for path in folder.glob("*.h"))
        for folder in (
            toolchains.path("cuda-12.4") / "targets/x86_64-linux/include",
            toolchains.path("cuda-wheel") / "nvidia/cu13/include",
        )
    )
    (row,) = (row for row in tables.read("names")["removed"] if row["gone"] == "13.0" and "renamed" in row)
    declared = [set(re.findall(r"\w+", re.sub(r"(?s)/\*.*?\*/", "", text))) for text in (old, new)]
    assert row["renamed"].keys() <= declared[0] - declared[1]
    assert {*row["renamed"].values()} <= declared[1]


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        (["nvcc"], "a.cu", kernel("*p = FLT_MAX > 0; std::array<int, 2> pair;")),
        (["nvcc"], "a.cu", "#include <thrust/version.h>\nnamespace thrust {}\nauto policy = thrust::device;"),
        (["g++"], "a.cpp", "uint32_t number;"),
        (["gcc"], "a.c", "int number = INT_MAX;"),
        (HIPCC, "a.hip", HIP + "std::mutex lock;"),
        (["nvcc", *TORCH_MACROS], "a.cu", "#include <cuda_fp16.h>\n__global__ void k(__half *p) { *p = *p + *p; }"),
        (
            ["nvcc", *TORCH_MACROS],
            "a.cu",
            "#include <cuda_bf16.h>\n__global__ void k(__nv_bfloat16 *p, float *f) { *f = *p; }",
        ),
        (
            [*HIPCC, "-D__HIP_NO_HALF_OPERATORS__=1", "-D__HIP_NO_HALF_CONVERSIONS__=1"],
            "a.hip",
            HIP + "#include <hip/hip_fp16.h>\n__global__ void k(__half *p) { *p = *p + *p; }",
        ),
        (["nvcc"], "a.cu", "__device__ int other();\n" + kernel("*p = other();")),
        (HIPCC, "a.hip", HIP + "__device__ int other();\n" + kernel("*p = other();")),
        (["nvcc"], "a.cu", "__global__ void child() {}\n" + kernel("child<<<1, 1>>>();")),
        (["nvcc"], "a.cu", "void f() { auto lambda = [] __device__() {}; }"),
        (["nvcc"], "a.cu", "#include <algorithm>\n" + kernel("*p = std::max(*p, 1);")),
        ([*HIPCC, "-std=c++29"], "a.hip", HIP_KERNEL),
    ],
)
def test_the_setting_that_advice_gives_mends_the_compile(project, command, name, text):
    said = project.write({name: text}).fail("shim", *command, "-c", name)
    project.write({"shim.yaml": re.search(r"shim: +((?:rules|standards): .*[\]}])", said)[1]})
    project.run("shim", *command, "-c", name)


@pytest.mark.parametrize(
    ("text", "arch"),
    [
        (kernel("*p = __dp4a(*p, *p, 0);"), 61),
        (kernel("atomicAdd((double *)p, 1.0);"), 60),
        (kernel("*p = __reduce_add_sync(1, *p);"), 80),
        (kernel("using namespace nvcuda;", "mma.h"), 70),
        (kernel("", "cuda/barrier"), 70),
        (kernel("cooperative_groups::this_cluster();", "cooperative_groups.h"), 90),
    ],
)
def test_a_feature_that_needs_a_newer_architecture(project, text, arch):
    words = ["shim", support.cuda("12.4"), "-c", "a.cu"]
    assert f"needs architecture {arch} or later, and this builds for 52" in project.write({"a.cu": text}).fail(*words)
    project.run(*words, f"-arch=sm_{arch}")


def test_a_feature_that_needs_a_newer_amd_gpu(project):
    project.write({"a.hip": HIP + kernel("*p = __builtin_amdgcn_sdot4(*p, *p, 0, false);")})
    assert "needs a GPU with dot1-insts" in project.fail("shim", "hipcc", "--offload-arch=gfx900", "-c", "a.hip")


@pytest.mark.parametrize("compiler_words", [["nvcc"], HIPCC])
@pytest.mark.parametrize(
    ("words", "told"),
    [(["-Imy", "new", "libs"], "'my new libs' was cut at its space"), (["-O2", "fast"], "word fast, after -O2")],
)
def test_a_stray_word(project, compiler_words, words, told):
    project.write({"a.cu": "", "my new libs/a.h": ""})
    assert told in project.fail("shim", *compiler_words, *words, "-c", "a.cu", "-o", "a.o")


def test_a_kernel_in_a_file_that_is_compiled_as_cxx(project):
    assert "-x cu" in project.write({"a.cpp": KERNEL}).fail("shim", "g++", "-c", "a.cpp")


@pytest.mark.parametrize(
    "text",
    [
        "int x = ; // out of memory",
        "std::bad_alloc e;",
        "#error this needs C++17",
        'static_assert(false, "Segmentation fault");',
    ],
)
def test_words_in_the_users_code_bring_no_advice(project, text):
    assert project.write({"a.cpp": text}).fail("shim", "g++", "-std=c++17", "-c", "a.cpp") == ""


@pytest.mark.parametrize(
    ("flags", "env", "told"),
    [
        (["-DTORCH_EXTENSION_NAME=ext"], {}, "MAX_JOBS=2.*TORCH_CUDA_ARCH_LIST"),
        ([], {"PIP_BUILD_TRACKER": "1"}, "MAX_JOBS=2"),
        (["-o", "CMakeFiles/a.o"], {"PIP_BUILD_TRACKER": "1"}, "CMAKE_BUILD_PARALLEL_LEVEL=2.*CMAKE_ARGS"),
        (["-o", "CMakeFiles/a.o"], {}, "--parallel 2.*-DCMAKE_CUDA_ARCHITECTURES"),
        (["-o", "bazel-out/a.o"], {}, "--jobs=2"),
        ([], {"MAKELEVEL": "1"}, "-j for make"),
    ],
)
def test_advice_on_memory_names_the_builds_own_settings(project, flags, env, told):
    project.write({"a.c": "int x;"}).script("bin/as", "kill -9 $$")
    project.first_on_path("bin")
    assert re.search(told, project.fail("shim", "gcc", "-c", "a.c", *flags, env=env), re.S)


@pytest.mark.parametrize(("section", "is_advised"), [(".nv_fatbin", True), (".rodata.table", False)])
def test_a_library_over_2_gib(project, section, is_advised):
    """An alignment of 2 GiB stands for as much code."""
    code = f'.text\nlea far(%rip), %rax\n.section {section},"a"\n.p2align 31\n.quad 0\n.data\nfar: .quad 0\n'
    project.write({"a.s": code}).run("gcc", "-c", "a.s")
    assert ("compress" in project.fail("shim", "gcc", "-shared", "a.o")) == is_advised
