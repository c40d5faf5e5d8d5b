"""A file is in the toolkit, and not where the command looks."""

import re

import pytest

import support
import toolchains
from broken_toolkits import add_library, conda, wheels
from support import HIP_KERNEL, KERNEL

pytestmark = pytest.mark.toolchains

VERSION = '#include <cuda_runtime_api.h>\n#include <cstdio>\nint main() { printf("%d", CUDART_VERSION); }\n'
RUNTIME = 'extern "C" int cudaRuntimeGetVersion(int *);\nint main() { int version; cudaRuntimeGetVersion(&version); }\n'


def calling(function):
    return f'extern "C" int {function}();\nint main() {{ return {function}(); }}\n'


def dynamic_section(project, name="a.out"):
    return project.printed("readelf", "-d", name)


def repaired(project, *words, **options):
    """The plain compiler fails, and the shim shows none of its errors."""
    assert project.attempt(*words, **options).returncode
    done = project.run("shim", *words, **options)
    assert "error" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("compiler_name", ["g++", "clang++-15"])
@pytest.mark.parametrize("named_by", ["-I", "-isystem", "CUDA_HOME", "SHIM_NVCC"])
def test_condas_headers_are_found_under_targets(project, compiler_name, named_by):
    root = toolchains.path("cuda-12.4")
    flags, env = ([f"{named_by}{root}/include"], {}) if named_by[0] == "-" else ([], {named_by: root})
    said = repaired(project.write({"a.cpp": VERSION}), compiler_name, *flags, "a.cpp", env=env)
    assert project.printed("./a.out") == "12040"
    assert f"toolkit-header says: add -isystem {root}/targets/" in said


def test_a_repaired_compile_hits_and_is_plain_again_once_the_header_is_there(project):
    words = ["g++", "-Imine", "-c", "a.cpp", "-o", "a.o"]
    project.write({"a.cpp": VERSION, "mine/other.h": ""})
    assert [project.build(*words) for _ in range(3)] == ["miss", "hit", "hit"]
    project.write({"mine/cuda_runtime_api.h": "#define CUDART_VERSION 77"}).run("shim", *words)
    project.run("g++", "a.o")
    assert project.printed("./a.out") == "77"


def test_a_command_that_works_is_not_given_the_toolkit(project):
    project.write({"a.cpp": "#if __has_include(<cuda_runtime.h>)\n#error\n#endif\n"})
    assert project.run("shim", "g++", f"-I{toolchains.path('cuda-12.4')}/include", "-c", "a.cpp").stderr == ""


def test_an_error_behind_the_repair_is_shown_once(project):
    done = project.write({"a.cpp": VERSION + "int x = ;"}).attempt("shim", "g++", "-c", "a.cpp")
    assert re.findall(r"error: (\w+)", done.stderr) == ["expected"]


def test_a_repair_can_be_turned_off(project):
    project.write({"a.cpp": VERSION, "shim.yaml": "disable: [toolkit-header]"})
    assert "No such file" in project.attempt("shim", "g++", "-c", "a.cpp").stderr


def test_a_command_that_prints_is_not_run_twice(project):
    assert "add -isystem" in project.write({"a.cpp": VERSION}).fail("shim", "g++", "-E", "a.cpp")


def test_a_configure_probe_that_names_no_toolkit_gets_the_plain_answer(project):
    project.write({"conftest.cpp": VERSION, "conftest.cc": RUNTIME})
    assert project.fail("shim", "g++", "-c", "conftest.cpp") == ""
    assert "add" not in project.fail("shim", "g++", "conftest.cc", "-lcudart")


@pytest.mark.parametrize("wanted", ["cupti.h", "-lcupti"])
def test_nothing_is_taken_from_another_toolkit(project, wanted):
    other = wheels(project)
    (other / "include/cupti.h").touch()
    add_library(project, other / "lib/libcupti.so", "cuptiFinalize")
    named = toolchains.path("cuda-12.4")
    text, flags = (f"#include <{wanted}>", ["-c"]) if wanted[0] != "-" else (calling("cuptiFinalize"), [wanted])
    words = ["shim", "g++", f"-I{named}/include", f"-L{named}/lib", "a.cpp", *flags]
    assert "cuda-cupti-dev cuda-version=12.4" in project.write({"a.cpp": text}).fail(*words, env={"CUDA_HOME": other})


def test_a_release_that_is_named_and_absent_is_not_replaced_by_another(project):
    said = project.write({"a.cpp": VERSION}).fail("shim", "g++", "-I/usr/local/cuda-11.1/include", "-c", "a.cpp")
    assert "/usr/local/cuda-11.1/include, which does not exist" in said


@pytest.mark.parametrize(
    "spelling", [["-lcudart"], ["-l", "cudart"], ["-Wl,--no-as-needed,-lcudart"], ["-Xlinker", "-lcudart"]]
)
def test_a_wheel_has_lib_for_lib64_and_only_a_name_with_a_version(project, spelling):
    root = toolchains.path("cuda-wheel") / "nvidia/cu13"
    words = ["g++", "a.cpp", f"-L{root}/lib64", *spelling]
    assert "toolkit-library" in repaired(project.write({"a.cpp": RUNTIME}), *words)
    assert f"[{root}/lib]" in dynamic_section(project)
    assert project.attempt("./a.out").returncode == 0


@pytest.mark.parametrize("flags", [[], ["-cudart=shared"], ["-cudart=none", "-lcudart"], ["-rdc=true"]])
def test_an_nvcc_of_wheels_links(project, flags):
    project.write({"a.cu": KERNEL}).run("shim", support.cuda("wheel"), "a.cu", *flags)
    assert project.printed("./a.out") == "ok"


def test_cmake_identifies_and_links_with_an_nvcc_of_wheels(project):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(t LANGUAGES CUDA)\nadd_executable(app a.cu)\n"
    project.write({"a.cu": KERNEL, "CMakeLists.txt": lists}).env.update(SHIM_NVCC=support.cuda("wheel"))
    project.run("cmake", "-GNinja", "-Bbuild", env={"CUDACXX": "shim-nvcc"})
    project.run("cmake", "--build", "build")
    assert project.printed("build/app") == "ok"


@pytest.mark.parametrize(("library", "soname"), [("cuda", "libcuda.so.1"), ("nvidia-ml", "libnvidia-ml.so.1")])
def test_a_drivers_stub_is_linked_and_is_in_no_run_path(project, library, soname):
    root = conda(project)
    add_library(project, root / f"targets/x86_64-linux/lib/stubs/lib{library}.so", "start", soname)
    project.write({"a.cpp": calling("start")}).run("shim", "g++", "a.cpp", f"-L{root}/lib", f"-l{library}")
    assert soname in dynamic_section(project)
    assert "stubs" not in dynamic_section(project)


def test_a_wheel_beside_the_toolkit_serves_only_its_own_major_version(project):
    root = wheels(project)
    add_library(project, root.parent / "nccl/lib/libnccl.so.2", "ncclGetVersion")
    (record := root.parent.parent / "nvidia_nccl_cu12-2.27.dist-info").mkdir()
    words = ["shim", "g++", "a.cpp", f"-L{root}/lib", "-lnccl"]
    assert "nvidia-nccl-cu13" in project.write({"a.cpp": calling("ncclGetVersion")}).fail(*words)
    record.rename(record.with_name("nvidia_nccl_cu13-2.27.dist-info"))
    project.run(*words)
    assert project.attempt("./a.out").returncode == 7


def test_condas_own_folder_does_not_hide_the_systems_libraries(project):
    root = conda(project)
    add_library(project, root / "lib/libcudnn.so", "cudnnGetVersion")
    (root / "lib/libm.so").write_text("not a library")
    project.write({"a.cpp": calling("cudnnGetVersion")}).run(
        "shim", "g++", "-shared", "-fPIC", "a.cpp", "-lcudnn", "-lm", env={"CUDA_HOME": root}
    )
    assert "libcudnn.so" in dynamic_section(project)


def test_a_link_with_kernels_takes_the_runtime_of_the_toolkit_that_it_names(project):
    root = toolchains.path("cuda-12.4")
    project.write({"a.cu": KERNEL}).run(support.cuda("12.4"), "-c", "a.cu")
    project.run("shim-c++", "a.o", f"-L{root}/lib64", "-lcudart")
    assert "libcudart.so.12" in dynamic_section(project)


@pytest.mark.parametrize("nvcc", ["wheel", "12.4"])
def test_an_nvcc_that_is_reached_by_a_link(project, nvcc):
    (project / "bin").mkdir()
    (project / "bin/nvcc").symlink_to(support.cuda(nvcc))
    repaired(project.write({"a.cu": KERNEL}), project / "bin/nvcc", "a.cu")
    assert project.printed("./a.out") == "ok"


def test_nvtx_is_found_in_its_new_folder_and_needs_no_library(project):
    root = wheels(project)
    project.write({f"{root}/include/nvtx3/nvToolsExt.h": "inline void nvtxMarkA(const char *) {}"})
    project.write({"a.cu": '#include <nvToolsExt.h>\nint main() { nvtxMarkA("here"); }'})
    assert "nvtx3" in repaired(project, root / "bin/nvcc", "a.cu", "-lnvToolsExt")


def test_clang_is_shown_rocms_device_libraries(project):
    words = ["clang++-15", "--offload-arch=gfx906", "--rocm-path=/usr", "-c", "a.hip"]
    repaired(project.write({"a.hip": HIP_KERNEL}), *words)
    assert b"gfx906" in project.read("a.o")


def test_a_host_file_gets_hips_platform(project):
    project.write(
        {
            "a.cpp": "#include <hip/hip_runtime_api.h>\n#include <cstdio>\nint main() { puts(hipGetErrorName(hipSuccess)); }"
        }
    )
    repaired(project, "g++", "a.cpp", "-lamdhip64")
    assert project.printed("./a.out") == "hipSuccess"


def test_a_rocm_header_is_found_under_the_name_that_it_had_before_rocm_6(project):
    project.write(
        {"rocm/.info/version": "6.4.0", "rocm/include/hipblas/hipblas.h": "", "a.cpp": "#include <hipblas.h>"}
    )
    assert "include/hipblas" in repaired(project, "g++", "-Irocm/include", "-c", "a.cpp")


@pytest.mark.parametrize("compiler_name", ["nvcc", "g++"])
def test_a_renamed_function_is_repaired(project, compiler_name):
    root = toolchains.path("cuda-wheel") / "nvidia/cu13"
    project.write({"a.cu": "#include <cuda_runtime.h>\nvoid wait() { cudaThreadSynchronize(); }"})
    words = [root / "bin/nvcc"] if compiler_name == "nvcc" else ["g++", f"-I{root}/include", "-x", "c++"]
    repaired(project, *words, "-c", "a.cu")
    assert b"cudaDeviceSynchronize" in project.read("a.o")


def test_a_projects_own_rule_can_wait_for_an_error(project):
    rule = "rules: [{id: old-c, reason: It is old., error: 'size. undeclared', add: [-Dsize=4]}]"
    project.write({"shim.yaml": rule, "a.c": "int main(void) { return size; }"})
    assert "old-c says: add -Dsize=4" in repaired(project, "gcc", "a.c")
    assert project.attempt("./a.out").returncode == 4
