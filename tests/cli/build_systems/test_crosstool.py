"""The replacements for TensorFlow's and XLA's wrappers, run as Bazel runs them: with no environment."""

import json
import os

import pytest

import support
from samples import SYCL_KERNEL, SYCL_MAIN
from support import KERNEL

pytestmark = pytest.mark.toolchains

BARE = ["env", "-i", "./wrapper"]


def wrapper(project, kind, **env):
    project.run("shim", "crosstool", kind, "-o", "wrapper", env=env)
    return project


def explained(project, *words, env=()):
    return json.loads(project.printed("env", "-i", *env, "./wrapper", "--explain", "--json", *words))


def out(project, *words, **options):
    return explained(project, *words, **options)["commands"][0]["argv"]


def test_cuda_has_the_defaults_and_none_of_the_faults(project):
    checks = "#if !defined(_FORCE_INLINES) || !__PIC__ || !__AVX2__ || !_OPENMP || !__OPTIMIZE_SIZE__ || __cplusplus != 202002\n#error\n#endif\n"
    code = "#include <own.h>\nconstexpr int one() { return 1; }\nvoid f() { [] __device__ { return one(); }; }\nchar text[] = TEXT;\nint forced = FORCED;\n"
    wrapper(project, "cuda").write({"k.cc": checks + code + KERNEL, "own.h": "", "forced.h": "#define FORCED 1"})
    flags = [
        "-O3",
        "-Os",
        "-std=c++20",
        "-mavx2",
        "-include",
        "forced.h",
        "-fopenmp",
        "-fvisibility=hidden",
        '-DTEXT="a (b), c"',
    ]
    project.write({"params": "-x\ncuda\n-nvcc_options=relaxed-constexpr\n-nvcc_options\nftz=true\n-Xcuda-ptxas\n-v\n"})
    command = [*BARE, "@params", *flags, "-MD", "-MF", "k.d", "-MT", "goal", "-c", "-o", "k.o", "k.cc"]
    done = project.run("strace", "-fqq", "-e", "trace=execve", "-e", "status=successful", "-o", "calls", *command)
    assert "registers" in done.stdout + done.stderr and project.read("calls").count(b'/cicc", ') == 1
    assert project.read("k.d").startswith(b"goal") and b"own.h" in project.read("k.d")
    project.run(*command)
    assert project.last("k.o").outcome == "hit"
    project.run(*BARE, "k.o", "-o", "app", "-pass-exit-codes", "--cuda_log")
    assert project.printed("./app") == "ok" and b"a (b), c" in project.read("app")


def test_cudas_private_flags(project):
    words = ["--no-cuda-gpu-arch=sm_75", "--cuda-gpu-arch=sm_75", "--cuda-gpu-arch=sm_80", "--no-cuda-include-ptx=all"]
    words += ["--cuda-include-ptx=sm_90", "--cuda-include-ptx=sm_86", "--no-cuda-include-ptx=sm_86", "-nocudainc"]
    words += ["-Xcuda-fatbinary=--compress-all", "-nvcc_options", "use_fast_math", "--cuda-path=/x"]
    argv = out(wrapper(project, "cuda"), "-x", "cuda", *words, "-c", "k.cc")
    assert [word for word in argv if "gencode" in word] == [
        "-gencode=arch=compute_80,code=sm_80",
        "-gencode=arch=compute_90,code=compute_90",
    ]
    assert {"-Xfatbin", "--compress-all", "--use_fast_math", "-std=c++17", "-static-global-template-stub=false"} <= set(
        argv
    )
    assert out(project, *words, "-O2", "-c", "host.c")[1:] == ["-O2", "-c", "host.c"]
    sources = {
        change["source"].rpartition("flag_rules/")[2].partition(":")[0]
        for change in explained(project, "-xcuda", "-c", "k.cc")["changes"]
    }
    assert "crosstool/cuda.yaml" in sources
    assert "shim: " in project.write({"a.c": ""}).run(*BARE, "--cuda_log", "-c", "a.c").stderr


def test_the_toolchain_and_the_settings_are_fixed_when_it_is_written(project):
    project.write({"shim.yaml": "rules: [{id: a, reason: b, add: [-DRULED]}]"})
    wrapper(project, "cuda", SHIM_NVCC=support.cuda("12.4"), SHIM_CUDA_ARCHS="80")
    (project / "shim.yaml").unlink()
    argv = out(project, "-x", "cuda", "-c", "k.cc", env=[f"PATH={project.env['PATH']}"])
    assert argv[0] == support.cuda("12.4") and {"-DRULED", "-gencode=arch=compute_80,code=sm_80"} <= set(argv)
    assert not any("template-stub" in word for word in argv)
    argv = out(
        project,
        "-x",
        "cuda",
        "-c",
        "k.cc",
        env=[f"NVCC_PATH={support.nvcc()}", "GCC_PATH=/usr/bin/clang-15", "NVCC_VERSION=13"],
    )
    assert argv[:3] == [support.nvcc(), "-ccbin", "/usr/bin/clang++-15"]
    assert project.printed(*BARE, "-dumpversion") == project.printed("gcc", "-dumpversion")


def test_a_tilde_is_the_writers_home_where_there_is_no_home(project):
    settings = "log: ~/calls.log\nremote: {cache: ~/shared}\nlocks: {dir: ~/locks}\n"
    settings += "generate: [{outputs: made.h, inputs: ~/made.in, command: [cp, home/made.in, made.h]}]"
    project.write(
        {"shim.yaml": settings, "home/made.in": "int made;", "home/shared/.keep": "", "a.c": '#include "made.h"'}
    )
    wrapper(project, "cuda", HOME=project / "home", SHIM_LOCK_DIR=None)
    (project / "shim.yaml").unlink()
    project.run(*BARE, "-c", "a.c")
    assert b"made" in project.read("a.o") and b"a.c" in project.read("home/calls.log")
    assert (project / "home/locks").is_dir() and len(os.listdir(project / "home/shared")) > 1


def test_a_wrapper_for_a_missing_toolchain_is_not_written(project):
    assert "SHIM_SYCL" in project.fail("shim", "crosstool", "computecpp", "-o", "wrapper")
    assert "cannot write" in project.fail("shim", "crosstool", "cuda", "-o", ".") and not os.listdir(project.path)


def test_rocm(project):
    host = "#include <hip/hip_runtime_api.h>\nint devices() { int n = 0; (void)hipGetDeviceCount(&n); return n; }"
    wrapper(project, "rocm").write({"k.cc": 'static_assert(__cplusplus == 201703, "");\n' + KERNEL, "host.cc": host})
    flags = [
        "--rocm_log",
        "-hipcc_options=fno-exceptions",
        "-fno-canonical-system-headers",
        "--offload-arch=gfx908",
        "-O3",
    ]
    project.run(*BARE, "-x", "rocm", *flags, "-MD", "-MF", "k.d", "-c", "k.cc", "-o", "k.o")
    project.run(*BARE, *flags, "-c", "host.cc", "-o", "host.o")
    project.run(*BARE, "-pass-exit-codes", "k.o", "host.o", "-o", "app")
    assert project.printed("./app") == "ok" and b"amdhsa--gfx908" in project.read("app")
    assert {"-lhsa-runtime64", "-lrt", "-lstdc++", "-rpath"} <= set(out(project, "host.o"))
    project.run(*BARE, "-x", "rocm", "--genco", "--offload-arch=gfx906", "-c", "k.cc", "-o", "k.hsaco")
    assert project.read("k.hsaco").startswith(b"__CLANG_OFFLOAD_BUNDLE__")
    argv = out(
        project, "-x", "rocm", "-c", "k.cc", env=["AMDGPU_TARGETS=gfx906,gfx90a", 'HIPCC_ENV=A="1;2"; HIPCC_PATH=x;']
    )
    assert argv[-2:] == ["--offload-arch=gfx906", "--offload-arch=gfx90a"]
    assert "gfx900" in " ".join(
        out(project, "-x", "rocm", "-c", "k.cc", env=['HIPCC_ENV=A="1"; SHIM_HIP_ARCHS="gfx900";'])
    )


def test_sycl_kernels_survive_a_link_by_the_host_compiler(project):
    wrapper(project, "sycl", SHIM_SYCL=support.icpx())
    project.write({"kernel.cc": SYCL_KERNEL, "main.cc": SYCL_MAIN, "device.h": "#define FACTOR 4\n"})
    project.run(
        *BARE, "-sycl_compile", "-O2", "-DOFFSET=2", "-MD", "-MF", "kernel.d", "-c", "kernel.cc", "-o", "kernel.o"
    )
    assert project.read("kernel.o").startswith(b"!<arch>")
    assert project.read("kernel.d").startswith(b"kernel.o:") and b"device.h" in project.read("kernel.d")
    project.run(*BARE, "-c", "main.cc", "-o", "main.o")
    link = ["-link_stage", "kernel.o", "main.o", "-o", "app"]
    assert out(project, *link)[0].endswith("gcc")
    project.run(*BARE, *link)
    assert project.printed("./app", env=support.sycl_runtime()) == "42"


def test_computecpp_takes_cxx_sources_only(computecpp):
    project = wrapper(computecpp, "computecpp").write({"b.c": "int b;"})
    device, host = (each["argv"] for each in explained(project, "-mavx2", "-c", "a.cpp")["commands"])
    assert {"-sycl-compress-name", "-no-serial-memop"} <= set(device) - set(host) and "-mavx2" in set(host) - set(
        device
    )
    assert out(project, "-c", "b.c")[1:] == ["-c", "b.c"]
    project.run(*BARE, "-DOFFSET=2", "-c", "a.cpp", "b.c")
    project.run(*BARE, "a.o", "b.o", "-o", "app")
    assert project.attempt("./app").returncode == 42
