"""A package is missing, or parts of two releases are mixed."""

import json
import shlex

import pytest

import support
import toolchains
from broken_toolkits import conda, conda_part, newest_part, swap, wheel_release, wheels
from crosstool_shim.compilers.installation import components, tables
from crosstool_shim.compilers.installation.layout import Installation, Product
from crosstool_shim.util.system import System
from support import HIP_KERNEL, KERNEL

pytestmark = pytest.mark.toolchains
TARGET = "targets/x86_64-linux"


def compiled_by(project, root, text="", *flags, **options):
    return project.write({"a.cu": text + KERNEL}).fail("shim", root / "bin/nvcc", *(flags or ["-c"]), "a.cu", **options)


def doctors_warnings(project, root, **env):
    done = project.attempt(
        "shim", "doctor", "--json", env={"SHIM_NVCC": root, "SHIM_HIPCC": "off", "SHIM_SYCL": "off", **env}
    )
    return "\n".join(
        next(check for check in json.loads(done.stdout)["checks"] if check["name"] == "CUDA")["installation"]
    )


@pytest.mark.parametrize(
    ("without", "text", "flags", "wanted"),
    [
        (["nvvm"], "", [], "nvidia-nvvm=={}.*"),
        (["include/crt"], "", [], "nvidia-cuda-crt=={}.*"),
        (["include/*.h"], "", [], "nvidia-cuda-runtime=={}.*"),
        (["include/nv", "include/cccl"], "#include <cuda_fp16.h>\n", [], "cuda-toolkit[cccl]=={}.*"),
        ([], "#include <cublas_v2.h>\n", [], "cuda-toolkit[cublas]=={}.*"),
        ([], "#include <nvrtc.h>\n", [], "nvidia-cuda-nvrtc=={}.*"),
        ([], "", ["-lcurand"], "cuda-toolkit[curand]=={}.*"),
        ([], "#include <cudnn.h>\n", [], "nvidia-cudnn-cu13"),
    ],
)
def test_a_missing_wheel(project, without, text, flags, wanted):
    command = shlex.split(compiled_by(project, wheels(project, *without), text, *flags).splitlines()[-1])
    assert command[1:3] == ["pip", "install"]
    assert command[-1] == wanted.format(wheel_release())


@pytest.mark.parametrize(
    ("without", "text", "flags", "wanted"),
    [
        ([f"{TARGET}/include/*.h"], "", [], "cuda-cudart-dev"),
        (["nvvm/bin/cicc"], "", [], "cuda-nvvm-tools cuda-nvvm-impl"),
        ([], "#include <cusparse.h>\n", [], "libcusparse-dev"),
        ([], "", ["-lcublas_static"], "libcublas-static"),
        ([], "", ["-lcuda"], "cuda-driver-dev"),
    ],
)
def test_a_missing_conda_package(project, without, text, flags, wanted):
    root = conda(project, *without)
    said = compiled_by(project, root, text, *flags)
    assert said.endswith(f"conda install -p {root} -c conda-forge {wanted} cuda-version=12.4")


def test_a_missing_package_of_a_system_toolkit(project):
    root = conda(project, "conda-meta")
    assert compiled_by(project, root, "#include <cufft.h>\n").endswith("apt-get install libcufft-dev-12-4")


def test_a_library_that_no_wheel_has(project):
    assert "pip has no package" in compiled_by(project, wheels(project), "", "-lcublas_static")


@pytest.mark.parametrize(
    ("text", "flag", "wanted"),
    [
        ("#include <rocsparse/rocsparse.h>\n", "-c", "apt-get install librocsparse-dev"),
        ("", "-lrocrand", "apt-get install librocrand-dev"),
        ("", "-lrocblas", "it is rocblas-dev with apt."),  # Debian 12 has none.
    ],
)
def test_a_missing_package_of_debians_rocm(project, text, flag, wanted):
    said = project.write({"a.hip": text + HIP_KERNEL}).fail("shim", "hipcc", "--offload-arch=gfx906", "a.hip", flag)
    assert said.endswith(wanted)


def test_cudas_header_is_not_offered_to_hip(project):
    said = project.write({"a.hip": "#include <cuda_runtime.h>"}).fail(
        "shim", "hipcc", "--offload-arch=gfx906", "-c", "a.hip"
    )
    assert "hipify" in said


@pytest.mark.parametrize(
    "header", ["cuda_utils.h", "cuda/kernels.h", "cublas_wrapper.h", "thrust/misspelt.h", "stdafx.h"]
)
def test_a_header_of_the_users_own_gets_no_advice(project, header):
    assert project.write({"a.cu": f'#include "{header}"'}).fail("shim", "nvcc", "-c", "a.cu") == ""


@pytest.mark.parametrize("flag", ["-lcurly", "-Wl,-lmine"])
def test_a_library_of_the_users_own_gets_no_advice(project, flag):
    assert project.write({"a.c": "int main(void) {}"}).fail("shim", "gcc", "a.c", flag) == ""


@pytest.mark.parametrize("version", ["12.0", "12.4"])
def test_the_table_names_the_conda_packages_that_have_the_files(version):
    root = toolchains.path(f"cuda-{version}")
    records = {
        record["name"]: record for record in (json.loads(path.read_text()) for path in root.glob("conda-meta/*.json"))
    }

    def files_of(name):
        needed = (each.split()[0] for each in records[name]["depends"])
        return [
            *records[name]["files"],
            *(file for each in needed if each.startswith("cuda") for file in files_of(each)),
        ]

    rows = [row for row in components.of(Product.CUDA, version) if {*row.conda.split()} <= records.keys()]
    assert len(rows) >= 3
    for row in rows:
        held = {
            file.rpartition("/include/")[2] if "/include/" in file else file.rpartition("/")[2]
            for name in row.conda.split()
            for file in files_of(name)
        }
        assert {*row.headers[:1], *row.tools} <= held, row.name


@pytest.mark.matrix
def test_the_table_names_the_wheels_that_have_the_files():
    (packages,) = toolchains.path("torch").glob("lib/python*/site-packages")
    installation = Installation(Product.CUDA, f"{packages}/nvidia/cu13", System())
    rows = [row for row in components.of(Product.CUDA, "13.0") if row.pip.format(major=13) in installation.packages()]
    assert len(rows) >= 10
    for row in rows:
        (record,) = packages.glob(f"{row.pip.format(major=13).replace('-', '_')}-*/RECORD")
        assert f"include/{row.headers[0]}," in record.read_text()
        assert installation.header_folder(row.headers[0])
        assert installation.library(row.libraries[0])


def test_every_row_can_be_installed_somehow():
    assert [row.name for product in tables.read("components") for row in components.of(product) if not row.apt] == []


def test_a_newer_cicc_than_ptxas(project):
    root = wheels(project, of="wheels-13.0")
    swap(root / "nvvm/bin/cicc", newest_part("nvvm/bin/cicc"))
    assert compiled_by(project, root).endswith("pip install 'nvidia-nvvm==13.0.*'")


def test_a_cicc_of_another_release_in_conda(project):
    root = conda(project)
    swap(root / "nvvm/bin/cicc", newest_part("nvvm/bin/cicc"))
    said = compiled_by(project, root, "", "-arch=sm_80", "-c")
    assert f"its cicc from {wheel_release()}" in said
    assert said.endswith("cuda-nvvm-tools cuda-nvvm-impl cuda-version=12.4")
    assert "its cicc from" in doctors_warnings(project, root)


def test_another_toolkits_ptxas_on_path_is_named_and_the_architecture_is_not_blamed(project):
    root, newer = conda(project, "bin/ptxas"), newest_part("bin")
    said = compiled_by(project, root, env={"PATH": f"{newer}:{conda_part('bin')}:{project.env['PATH']}"})
    assert f"Put {conda_part('bin')} before {newer} on PATH" in said
    assert "does not have architecture" not in said


def test_crt_headers_of_another_release(project):
    root = wheels(project, of="wheels-13.0")
    swap(root / "include/crt", newest_part("include/crt"))
    (record,) = root.parent.parent.glob("nvidia_cuda_crt-*")
    record.rename(record.with_name(f"nvidia_cuda_crt-{wheel_release()}.0.dist-info"))
    assert compiled_by(project, root).endswith("pip install 'nvidia-cuda-crt==13.0.*'")
    assert f"nvidia-cuda-crt {wheel_release()}" in doctors_warnings(project, root)


def test_another_toolkits_headers_through_a_variable(project):
    root, other = toolchains.path("wheels-13.0") / "nvidia/cu13", newest_part("")
    said = compiled_by(project, root, "", f"-I{other}/include", "-c", env={"CUDA_HOME": other})
    assert f"the runtime's headers from {wheel_release()}" in said
    assert "CUDA_HOME leads there" in said
    assert f"CUDA_HOME leads to CUDA {wheel_release()}" in doctors_warnings(project, root, CUDA_HOME=other)


def test_mixed_parts_are_not_blamed_for_an_error_in_the_users_code(project):
    root = conda(project)
    swap(root / "bin/ptxas", newest_part("bin/ptxas"))
    assert compiled_by(project, root, "int x = ;\n") == ""


@pytest.mark.parametrize(("newer", "older", "told"), [("wheel", "12.4", "a later CUDA"), ("12.4", "12.0", "CUDA 12.4")])
def test_relocatable_code_of_a_newer_toolkit(project, newer, older, told):
    project.write({"a.cu": KERNEL}).run(support.cuda(newer), "-arch=sm_80", "-rdc=true", "-c", "a.cu")
    said = project.fail("shim", support.cuda(older), "-arch=sm_80", "a.o")
    assert told in said
    assert f"links with CUDA {older}" in said


def test_an_object_of_an_older_toolkit(project):
    project.write({"a.cu": "int main() { cudaDeviceProp all; cudaGetDeviceProperties(&all, 0); }"}).run(
        support.cuda("12.4"), "-c", "a.cu"
    )
    assert "built with CUDA 12" in project.fail("shim", support.cuda("wheel"), "a.o")


def test_doctor_names_a_missing_package_that_its_test_does_not_need(project):
    assert "nvidia-cuda-cccl" in doctors_warnings(project, wheels(project, "include/nv", "include/cccl"))


def test_doctor_finds_nothing_in_a_sound_toolkit(project):
    assert doctors_warnings(project, conda_part("")) == ""


@pytest.mark.parametrize("variable", ["ROCM_PATH", "HIP_CLANG_PATH"])
def test_a_variable_that_leads_nowhere(project, variable):
    project.write({"a.hip": HIP_KERNEL})
    said = project.fail(
        "shim", "hipcc", "--offload-arch=gfx906", "-c", "a.hip", env={variable: project / "gone", "HIP_PLATFORM": "amd"}
    )
    assert f"{variable} is {project / 'gone'}, which does not exist" in said


def test_clang_has_chosen_a_gcc_with_no_cxx_library(project):
    project.write({"usr/lib/gcc/x86_64-linux-gnu/13/crtbegin.o": "", "a.hip": HIP_KERNEL})
    said = project.fail("shim", "hipcc", "--offload-arch=gfx906", f"--gcc-toolchain={project / 'usr'}", "-c", "a.hip")
    assert "apt-get install libstdc++-13-dev" in said


@pytest.mark.parametrize(
    "tool", ["kill -SEGV $$", "echo 'as: error while loading shared libraries: libbfd.so: gone' >&2; exit 127"]
)
def test_an_unknown_fault_of_the_toolchain_gets_one_line(project, tool):
    project.write({"a.c": "int x;"}).script("bin/as", tool)
    project.first_on_path("bin")
    (line,) = project.fail("shim", "gcc", "-c", "a.c").splitlines()
    assert "`shim doctor`" in line


def test_an_unknown_header_that_the_toolkit_wants_gets_one_line(project):
    (line,) = compiled_by(project, conda(project, f"{TARGET}/include/vector_functions.hpp")).splitlines()
    assert "vector_functions.hpp is missing. `shim doctor`" in line


def test_a_successful_build_loads_nothing_of_this(project):
    project.write({"a.cu": KERNEL}).script("python", f'exec {support.BIN}/python -X importtime -m crosstool_shim "$@"')
    project.run("./python", support.cuda("12.4"), "a.cu", "-lcudart")
    imported = project.run("./python", support.cuda("12.4"), "-O1", "a.cu", "-lcudart").stderr
    assert "compilers.link" in imported
    assert [name for name in ("diagnosis", "compilers.installation", "yaml") if name in imported] == []
